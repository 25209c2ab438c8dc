package app

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/callward-dev/callward/internal/auth"
	"github.com/callward-dev/callward/internal/local"
	"github.com/callward-dev/callward/internal/seal"
)

const (
	databaseFile  = "callward.db"
	secretKeyFile = "secret.key"
)

func localServer(url string) local.Server { return local.Server{URL: url, PID: os.Getpid()} }

// keptOrMade returns the text of a file in the folder, which it makes if there is none.
func keptOrMade(folder local.Folder, name string, create func() string) (string, error) {
	text, err := folder.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		text = create()
		err = folder.Save(name, text)
	}
	return text, err
}

func secretBox(config Config) (box *seal.Box, err error) {
	key := config.SecretKey
	if key == "" {
		if key, err = keptOrMade(config.Folder, secretKeyFile, seal.NewKey); err != nil {
			return nil, err
		}
	}
	return seal.New(key)
}

// bootstrap gives a new database its workspace, its admin key, and the key of this machine's agents.
func (a *App) bootstrap(ctx context.Context, config Config) error {
	workspaces, err := a.Store.Workspaces(ctx)
	if err != nil || len(workspaces) > 0 {
		return err
	}
	// The tokens are saved before they are used, so that a crash in between locks nobody out.
	adminToken := config.AdminToken
	if adminToken == "" {
		if adminToken, err = keptOrMade(config.Folder, local.AdminTokenFile, auth.NewToken); err != nil {
			return err
		}
	}
	agentToken, err := keptOrMade(config.Folder, local.AgentTokenFile, auth.NewToken)
	if err != nil {
		return err
	}
	return a.Admin.Bootstrap(ctx, adminToken, agentToken)
}
