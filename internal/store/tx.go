package store

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Tx changes one workspace, which it has locked.
type Tx struct {
	Reader
	// Version is the workspace's version, which Bump raises.
	Version int64

	sql       transaction
	dialect   *dialect
	bumped    bool
	lastEvent int64
	events    []*EventRow
}

// Write runs change in a transaction that survives a power cut. An error undoes all of it.
func (s *Store) Write(ctx context.Context, workspace int64, change func(*Tx) error) error {
	return s.transact(ctx, true, func(tx *Tx) error {
		if err := s.lock(tx, workspace, true); err != nil {
			return err
		}
		return change(tx)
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

// lock takes the workspace's row. Sealed values are written only durably, so that is when the secret key
// is checked.
func (s *Store) lock(tx *Tx, workspace int64, durable bool) error {
	tx.Workspace = workspace
	err := scanOne(tx, "SELECT version, last_event FROM workspaces WHERE id = $1"+tx.dialect.lockRows, []any{workspace}, &tx.Version, &tx.lastEvent)
	if err == nil && durable {
		return s.confirmKey(tx)
	}
	return err
}

func (s *Store) transact(ctx context.Context, durable bool, body func(*Tx) error) error {
	open, err := s.db.begin(ctx, durable)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	tx := &Tx{Reader: Reader{querier: open}, sql: open, dialect: s.db.dialect()}
	if err := tx.run(body); err != nil {
		_ = open.end(false) // The cause matters more than whether the rollback worked.
		return err
	}
	if err := open.end(true); err != nil {
		return fmt.Errorf("store: commit: %w", err)
	}
	if tx.bumped {
		for _, notify := range s.changed {
			notify(tx.Workspace)
		}
	}
	return nil
}

// run turns a panic into an error, so that the lock is released and nothing is committed.
func (tx *Tx) run(body func(*Tx) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("store: panic in a transaction: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := body(tx); err != nil || (!tx.bumped && len(tx.events) == 0) {
		return err
	}
	if err := tx.sql.insertEvents(tx.events); err != nil {
		return fmt.Errorf("store: events: %w", err)
	}
	_, err = tx.exec("UPDATE workspaces SET version = $2, last_event = $3 WHERE id = $1", tx.Workspace, tx.Version, tx.lastEvent)
	return err
}
