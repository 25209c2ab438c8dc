// Package store keeps Callward's data in SQL. Every query is written once for SQLite and PostgreSQL,
// and every one is confined to the workspace of its Reader or Tx.
//
// A write locks its workspace's row first. Writes to a workspace therefore happen one after another on
// any number of nodes, which is what makes versions, event numbers and spent approvals exact.
package store

import (
	"context"
	"database/sql"
	"sync"

	"github.com/pressly/goose/v3"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db       database
	groups   sync.Map // by workspace id: *group
	changed  []func(workspace int64)
	refusals refusals
	// databaseID, once set, is the id that the database must keep.
	databaseID string
	lastCheck  lastCheck
	// keyID, once set, names the secret key that this process seals with.
	keyID string
	// secret, once set, has the keys of the audit log.
	secret *logSecret
}

// database is what differs between SQLite and PostgreSQL.
type database interface {
	dialect() *dialect
	// reader returns a querier for use outside a transaction.
	reader(ctx context.Context) querier
	// begin opens a write transaction, locks tx's workspace, and runs headQuery into tx.head().
	begin(ctx context.Context, tx *Tx) (transaction, error)
	// snapshot opens a transaction that reads one moment, for as long as it takes, and holds up no write.
	snapshot(ctx context.Context) (*sql.Tx, error)
	// flush returns once what was committed has reached the disk, where commits do not wait for that.
	flush() error
	// expect makes every later write fail if the database is no longer the one with this id.
	expect(id string)
	// inspect reads all that is stored, as far as the database has a way to, and reports damage.
	inspect(ctx context.Context) error
	compact(ctx context.Context) error
	close() error
}

// dialect is how one database spells what the queries cannot share.
type dialect struct {
	goose goose.Dialect
	// types are pairs of a placeholder in the migrations and what stands for it.
	types []string
	// lockRows makes a SELECT lock the rows that it reads, and rowRef is a table's hidden key.
	lockRows, rowRef string
	// listColumns selects the table, name and declared type of every column, in order.
	listColumns string
	// setNextID takes a table's name, and makes its next id follow its highest.
	setNextID string
	// awaitDisk, if there is one, makes the commit wait for the disk whatever the settings.
	awaitDisk string
	// isInProcess says that only tampering takes back a commit while this process lives. A database server may
	// crash, and give the numbers of its last events to others.
	isInProcess bool
}

// maxSnapshots is how many long reads may run at once. They have connections of their own, so that
// they keep none from calls.
const maxSnapshots = 4

type querier interface {
	exec(query string, args ...any) (sql.Result, error)
	// query calls visit on each row.
	query(query string, args []any, visit func(*sql.Rows) error) error
}

type transaction interface {
	querier
	// commit stores the events and commits. Like rollback, it releases the connection whatever happens.
	commit(events []*EventRow) error
	rollback()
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
	// counting is nil outside a transaction.
	counting *counting
}

// Read returns a reader that sees what is committed when each of its queries runs.
func (s *Store) Read(ctx context.Context, workspace int64) *Reader {
	return &Reader{querier: s.db.reader(ctx), Workspace: workspace}
}

// handle is a pool, a connection or a transaction of database/sql.
type handle interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// plain runs queries on a handle.
type plain struct {
	ctx context.Context
	on  handle
}

func (p plain) exec(query string, args ...any) (sql.Result, error) {
	result, err := p.on.ExecContext(p.ctx, query, args...)
	return result, failed(err)
}

func (p plain) query(query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := p.on.QueryContext(p.ctx, query, args...)
	return visitRows(rows, err, visit)
}

func visitRows(rows *sql.Rows, err error, visit func(*sql.Rows) error) error {
	if err != nil {
		return failed(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return failed(rows.Err())
}
