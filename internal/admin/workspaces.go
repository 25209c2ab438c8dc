package admin

import (
	"context"

	"github.com/callward-dev/callward/internal/auth"
	"github.com/callward-dev/callward/internal/store"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/wire"
)

// DefaultWorkspace is the name of the workspace that the first start creates.
const DefaultWorkspace = "default"

const emptyPolicy = "default_verdict: allow\nshadow_mode: false\nrules: []\n"

// Bootstrap creates the default workspace, its admin key and an agent key, unless another node just has.
func (a *Admin) Bootstrap(ctx context.Context, adminToken, agentToken string) error {
	first := newKey("admin", wire.RoleAdmin, adminToken)
	first.First = true
	_, err := a.createWorkspace(ctx, DefaultWorkspace, first, newKey("local-agent", wire.RoleAgent, agentToken))
	if problem.Is(err, problem.StatusConflict) {
		return nil
	}
	return err
}

func newKey(name string, role wire.Role, token string) *store.Key {
	return &store.Key{Key: wire.Key{KeyRequest: wire.KeyRequest{Name: name, Role: role}, Token: token}}
}

// CreateWorkspace makes a further workspace, with an admin key of its own.
func (a *Admin) CreateWorkspace(ctx context.Context, caller *auth.Caller, request wire.WorkspaceRequest) (wire.Workspace, error) {
	if !caller.First {
		return wire.Workspace{}, problem.New(problem.StatusForbidden, "only the server's first admin key creates workspaces")
	}
	if err := problem.Name("name", request.Name, maxNameBytes); err != nil {
		return wire.Workspace{}, err
	}
	return a.createWorkspace(ctx, request.Name, newKey("admin", wire.RoleAdmin, auth.NewToken()))
}

func (a *Admin) createWorkspace(ctx context.Context, name string, keys ...*store.Key) (wire.Workspace, error) {
	workspace := wire.Workspace{Name: name, Token: keys[0].Token}
	err := a.Store.CreateWorkspace(ctx, name, func(tx *store.Tx) error {
		workspace.ID = tx.Workspace
		system := auth.System(tx.Workspace)
		for _, key := range keys {
			if err := issue(tx, system, key); err != nil {
				return err
			}
		}
		initial := wire.PolicyVersion{Name: wire.DefaultPolicy, UpdatedBy: system.Name, UpdatedAt: store.Now()}
		return tx.AddPolicy(&store.Policy{PolicyVersion: initial, Text: []byte(emptyPolicy)})
	})
	return workspace, err
}
