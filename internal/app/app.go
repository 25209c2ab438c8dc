// Package app puts a Callward server together, runs it and shuts it down.
package app

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/callward-dev/callward/internal/admin"
	"github.com/callward-dev/callward/internal/egress"
	"github.com/callward-dev/callward/internal/gate"
	"github.com/callward-dev/callward/internal/local"
	"github.com/callward-dev/callward/internal/registry"
	"github.com/callward-dev/callward/internal/server"
	"github.com/callward-dev/callward/internal/store"
	"github.com/callward-dev/callward/internal/watch"
)

// shutdownGrace is how long requests in flight get to finish.
const shutdownGrace = 5 * time.Second

// Config says how to run a server.
type Config struct {
	Listen string
	Folder local.Folder
	// PublicURL is the address in links. It defaults to the one that the server listens on.
	PublicURL string
	// AdminToken and SecretKey, if empty, are made at the first start and kept in the folder.
	AdminToken, SecretKey string
	ApprovalTTL           time.Duration
}

// App is a running server.
type App struct {
	server.Services
	// LocalURL is the address by which this machine reaches the server.
	LocalURL string

	http       *http.Server
	failed     chan error
	stop       context.CancelFunc
	background sync.WaitGroup
	withdraw   func()
}

// Start opens the data, and serves until Close.
func Start(ctx context.Context, config Config) (*App, error) {
	if err := config.Folder.Create(); err != nil {
		return nil, err
	}
	// Listening comes first, so that a second server on the same port stops before it touches the data.
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	a := &App{LocalURL: local.URLOf("http", address), failed: make(chan error, 1)}
	a.URL, a.Loopback = cmp.Or(config.PublicURL, a.LocalURL), address.IP.IsLoopback()
	if err := a.open(ctx, config); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	a.stop = stop
	a.Background = func(work func(context.Context)) { a.background.Go(func() { work(running) }) }
	a.http = &http.Server{Handler: server.New(a.Services), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	a.Background(a.Gate.Run)
	a.Background(a.Watcher.Run)
	a.Background(a.keepHouse)
	go func() { a.failed <- a.http.Serve(listener) }()
	if a.withdraw, err = config.Folder.Announce(localServer(a.LocalURL)); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *App) open(ctx context.Context, config Config) (err error) {
	if a.Box, err = secretBox(config); err != nil {
		return err
	}
	if a.Store, err = store.OpenSQLite(ctx, config.Folder.Path(databaseFile)); err != nil {
		return err
	}
	a.Gate = gate.New(gate.Config{Store: a.Store, Box: a.Box, ApprovalTTL: cmp.Or(config.ApprovalTTL, gate.DefaultApprovalTTL), DataDir: string(config.Folder)})
	a.Registry = &registry.Registry{Store: a.Store, Box: a.Box}
	a.Admin = &admin.Admin{Store: a.Store, Box: a.Box, Gate: a.Gate}
	a.Watcher = watch.New(a.Gate, a.Registry)
	a.Egress = egress.New(a.Loopback)
	if err := a.bootstrap(ctx, config); err != nil {
		return errors.Join(err, a.Store.Close())
	}
	return nil
}

// Wait returns when ctx ends, or with an error if the server stops by itself.
func (a *App) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-a.failed:
		return err
	}
}

// Close lets requests in flight finish, and closes the data.
func (a *App) Close() error {
	a.stop()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	err := a.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		// What is left are streams, which would never end by themselves.
		err = a.http.Close()
	}
	a.background.Wait()
	a.Egress.Close()
	err = errors.Join(err, a.Store.Close())
	if a.withdraw != nil {
		a.withdraw()
	}
	return err
}
