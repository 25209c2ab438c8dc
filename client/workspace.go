package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/callward-dev/callward/wire"
)

// CreateKey returns a new key with its token, which is shown only here.
func (c *Client) CreateKey(ctx context.Context, request wire.KeyRequest) (wire.Key, error) {
	return send[wire.Key](ctx, c, http.MethodPost, workspaceAPI+"/keys", request)
}

// Keys lists the keys in force, without their sessions.
func (c *Client) Keys(ctx context.Context, paging wire.Paging) (wire.Page[wire.Key], error) {
	return list[wire.Key](ctx, c, workspaceAPI+"/keys", paging)
}

// RevokeKey ends a key and all its sessions.
func (c *Client) RevokeKey(ctx context.Context, id int64) error {
	return c.exchange(ctx, http.MethodDelete, workspaceAPI+"/keys/"+strconv.FormatInt(id, 10), nil, nil)
}

// Settings returns the workspace's switches.
func (c *Client) Settings(ctx context.Context) (wire.Settings, error) {
	return send[wire.Settings](ctx, c, http.MethodGet, workspaceAPI+"/settings", nil)
}

// UpdateSettings changes the switches that the update has.
func (c *Client) UpdateSettings(ctx context.Context, update wire.SettingsUpdate) (wire.Settings, error) {
	return send[wire.Settings](ctx, c, http.MethodPut, workspaceAPI+"/settings", update)
}

// CreateWorkspace makes a workspace. Only the server's first admin key may.
func (c *Client) CreateWorkspace(ctx context.Context, name string) (wire.Workspace, error) {
	return send[wire.Workspace](ctx, c, http.MethodPost, "/api/workspaces", wire.WorkspaceRequest{Name: name})
}
