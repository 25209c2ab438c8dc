// Package store keeps Callward's data in SQL. Every query is written once for SQLite and PostgreSQL,
// and every one is confined to the workspace of its Reader or Tx.
//
// A write locks its workspace's row first. Writes to a workspace therefore happen one after another on
// any number of nodes, which is what makes versions, event numbers and spent approvals exact.
package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db      database
	groups  sync.Map // by workspace id: *group
	changed []func(workspace int64)
}

// database is what differs between SQLite and PostgreSQL.
type database interface {
	// reads returns the pool for queries outside a transaction.
	reads() *sql.DB
	// begin opens a write transaction. A durable one survives a power cut; any other survives the process.
	begin(ctx context.Context, durable bool) (transaction, error)
	close() error
}

type querier interface {
	exec(query string, args ...any) (sql.Result, error)
	query(query string, args ...any) (*sql.Rows, error)
}

type transaction interface {
	querier
	// lockSuffix makes a SELECT lock the rows that it reads.
	lockSuffix() string
	insertEvents(rows []*EventRow) error
	// end commits or rolls back, and releases the connection.
	end(commit bool) error
}

// Close closes the database.
func (s *Store) Close() error { return s.db.close() }

// OnChange registers a function that is called after this process commits a new version of a
// workspace. It must not block, and must be registered before the first write.
func (s *Store) OnChange(notify func(workspace int64)) { s.changed = append(s.changed, notify) }

// Reader reads one workspace.
type Reader struct {
	querier
	Workspace int64
}

// Read returns a reader that sees what is committed when each of its queries runs.
func (s *Store) Read(ctx context.Context, workspace int64) *Reader {
	return &Reader{querier: pool{ctx, s.db.reads()}, Workspace: workspace}
}

type pool struct {
	ctx context.Context
	db  *sql.DB
}

func (p pool) exec(string, ...any) (sql.Result, error) {
	return nil, errors.New("store: a write outside a transaction")
}

func (p pool) query(query string, args ...any) (*sql.Rows, error) {
	return p.db.QueryContext(p.ctx, query, args...)
}

// Ready reports whether the database takes writes.
func (s *Store) Ready(ctx context.Context) error {
	return s.transact(ctx, false, func(*Tx) error { return nil })
}
