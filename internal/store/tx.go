package store

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/callward-dev/callward/internal/plumbing/admit"
	"github.com/callward-dev/callward/wire"
)

// Tx changes one workspace, which it has locked.
type Tx struct {
	Reader
	// Version is the workspace's version, which Bump raises.
	Version int64
	// RunVersion is the newest version that any of its runs had when the transaction began.
	RunVersion int64
	// Durable says that the transaction will survive a power cut, and not only the end of the process.
	Durable bool

	// sender is who asked for the write that is running.
	sender  wire.Sender
	dialect *dialect
	bumped  bool
	// uncheckedKey is the store whose secret key has yet to be confirmed. It is nil once it has been.
	uncheckedKey *Store
	// hasPermits has the answers of HasPermits, by root key.
	hasPermits map[int64]bool
	savedRuns  map[RunKey]bool
	lastEvent  int64
	events     []*EventRow
	// committed, if set, is called after the commit.
	committed func()
}

// headQuery must start after the lock is taken, to see what came before.
const headQuery = "SELECT version, run_version, " + lastEvent + " FROM workspaces WHERE id = $1"

func (tx *Tx) head() []any { return []any{&tx.Version, &tx.RunVersion, &tx.lastEvent} }

// Write runs change in a transaction that survives a power cut. An error undoes all of it.
func (s *Store) Write(ctx context.Context, workspace int64, change func(*Tx) error) error {
	done, err := admit.Turn(ctx)
	if err != nil {
		return err
	}
	g, bumped := s.group(workspace), false
	defer func() { g.endTurn(done, bumped) }()
	// A workspace's writes wait here, so that however many they are, they keep only one
	// connection, or one place in line for it, from other workspaces and from decisions.
	turn := g.writing
	waiting, cancel := context.WithTimeout(ctx, writerTimeout)
	defer cancel()
	select {
	case turn <- struct{}{}:
	case <-waiting.Done():
		return &Failure{Cause: causeBusy, Err: waiting.Err()}
	}
	defer func() { <-turn }()
	return s.transact(ctx, workspace, true, func(tx *Tx) error {
		err := change(tx)
		bumped = tx.bumped
		return err
	})
}

// Bump marks a change that decisions depend on, and returns the version to store with its rows. No
// node can store a decision that was made without it.
func (tx *Tx) Bump() int64 {
	if !tx.bumped {
		tx.Version, tx.bumped = tx.Version+1, true
	}
	return tx.Version
}

// Bumped reports whether Version is one that only this transaction can see yet.
func (tx *Tx) Bumped() bool { return tx.bumped }

// noWorkspace is for a transaction that concerns the whole server.
const noWorkspace = 0

// transact runs body with the workspace locked.
func (s *Store) transact(ctx context.Context, workspace int64, durable bool, body func(*Tx) error) error {
	tx := &Tx{Reader: Reader{Workspace: workspace, counting: &counting{}}, Durable: durable, sender: SenderOf(ctx), dialect: s.db.dialect(), uncheckedKey: s}
	open, err := s.db.begin(ctx, tx)
	if err != nil {
		return failed(err)
	}
	tx.querier = open
	// Any change may seal a value. The few other writes that do ask for themselves.
	if durable && workspace != noWorkspace {
		err = tx.maySeal()
	}
	if err == nil {
		err = tx.run(body)
	}
	if err == nil {
		err = s.stampEvents(tx)
	}
	if err != nil {
		open.rollback()
		return err
	}
	if err := open.commit(tx.events); err != nil {
		return failed(err)
	}
	if tx.committed != nil {
		tx.committed()
	}
	if tx.bumped {
		for _, notify := range s.changed {
			notify(tx.Workspace)
		}
	}
	return nil
}

// maySeal fails if this process's secret key is no longer the database's.
func (tx *Tx) maySeal() error {
	if tx.uncheckedKey == nil {
		return nil
	}
	err := tx.uncheckedKey.confirmKey(tx)
	if err == nil {
		tx.uncheckedKey = nil
	}
	return err
}

// run turns a panic into an error, so that the lock is released and nothing is committed.
func (tx *Tx) run(body func(*Tx) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("store: panic in a transaction: %v\n%s", cause, debug.Stack())
		}
	}()
	if err = body(tx); err == nil {
		err = tx.saveCounts()
	}
	if err == nil && tx.bumped {
		_, err = tx.exec("UPDATE workspaces SET version = $2 WHERE id = $1", tx.Workspace, tx.Version)
	}
	return err
}
