package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
)

const (
	writerTimeout    = 5 * time.Second
	rowsPerStatement = 16
	pageBytes        = 4096
	checkpointBytes  = 2 << 20
	// compactBytes is the size up to which rewriting the file keeps calls waiting for about a second.
	compactBytes = 64 << 20
)

// sqlite has one connection that writes, since SQLite has one writer anyway, and a pool that reads.
type sqlite struct {
	readers, writers, snapshots *sql.DB
	flusher
	reads         statements
	files         *fileWatch
	checkpointing sync.Mutex
	// free holds the writer while nobody uses it. Its waiters are served in order.
	free chan *sqliteWriter
}

type sqliteWriter struct {
	statements
	db      *sqlite
	conn    *sql.Conn
	durable bool
	// tx is the transaction in progress.
	tx *Tx
	// unsaved is roughly how many bytes the log has gained since the last checkpoint.
	unsaved int
}

var sqliteDialect = dialect{
	goose:       goose.DialectSQLite3,
	isInProcess: true,
	types: []string{
		"{{identity}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{row_key}}", "INTEGER PRIMARY KEY",
		"{{clustered}}", " WITHOUT ROWID", "BYTEA", "BLOB",
	},
	// BEGIN IMMEDIATE has locked the whole database, and AUTOINCREMENT follows the highest id by itself.
	rowRef: "rowid",
	listColumns: `SELECT t.name, c.name, c.type FROM sqlite_schema t JOIN pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid`,
}

// OpenSQLite opens the database in a file, creating and migrating it as needed. Two processes must not
// open it at the same moment, since both would find a migration to be due.
func OpenSQLite(ctx context.Context, path string, options ...OpenOption) (*Store, error) {
	db, err := openSQLite(ctx, path, options)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	return &Store{db: db}, nil
}

func openSQLite(ctx context.Context, path string, options []OpenOption) (*sqlite, error) {
	// SQLite would create the file, and its log, readable by all.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	db := &sqlite{free: make(chan *sqliteWriter, 1)}
	var readersErr, snapshotsErr error
	// On macOS only fullfsync gets past the drive's own cache. Elsewhere it does nothing.
	db.writers, err = openPool(path, 2, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "secure_delete(1)",
		"wal_autocheckpoint(4000)", "journal_size_limit(67108864)")
	db.readers, readersErr = openPool(path, max(4, runtime.GOMAXPROCS(0)), "query_only(1)")
	db.snapshots, snapshotsErr = openPool(path, maxSnapshots, "query_only(1)")
	if err := errors.Join(err, readersErr, snapshotsErr); err != nil {
		return nil, err
	}
	db.snapshots.SetMaxIdleConns(0)
	writer := &sqliteWriter{db: db, durable: true}
	err = migrate(ctx, db.writers, &sqliteDialect, options)
	if err == nil {
		db.files, err = watchFiles(path)
	}
	if err == nil {
		writer.conn, err = db.writers.Conn(ctx)
	}
	if err == nil {
		db.wal, err = os.OpenFile(db.files.paths[1], os.O_RDWR, 0)
	}
	if err != nil {
		if causeOf(err) == causeDamaged {
			err = failed(err)
		}
		return nil, errors.Join(err, db.snapshots.Close(), db.readers.Close(), db.writers.Close())
	}
	db.reads.on, writer.on = db.readers, writer.conn
	db.reads.files, writer.files = db.files, db.files
	db.free <- writer
	return db, nil
}

func openPool(path string, size int, pragmas ...string) (*sql.DB, error) {
	// With mode=rw, a later connection does not make a deleted file anew.
	options := url.Values{"mode": {"rw"}, "_pragma": append([]string{"busy_timeout(3000)"}, pragmas...)}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err == nil {
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
	}
	return db, err
}

func (db *sqlite) dialect() *dialect { return &sqliteDialect }

func (db *sqlite) reader(context.Context) querier { return &db.reads }

func (db *sqlite) snapshot(ctx context.Context) (*sql.Tx, error) {
	return db.snapshots.BeginTx(ctx, nil)
}

func (db *sqlite) expect(id string) { db.files.expect(id) }

func (db *sqlite) inspect(ctx context.Context) error {
	return inspectFile(ctx, db.files.paths[0], "integrity_check", contents{})
}

func (db *sqlite) compact(ctx context.Context) error {
	writer, err := db.takeWriter(ctx)
	if err != nil {
		return err
	}
	defer func() { db.free <- writer }()
	var pages int
	if err := scanOne(writer, "SELECT page_count FROM pragma_page_count", nil, &pages); err != nil {
		return err
	}
	statements := "PRAGMA wal_checkpoint(TRUNCATE)"
	if pages*pageBytes <= compactBytes {
		statements = "VACUUM; " + statements
	}
	_, err = writer.conn.ExecContext(ctx, statements)
	return failed(err)
}

func (db *sqlite) begin(ctx context.Context, tx *Tx) (transaction, error) {
	writer, err := db.takeWriter(ctx)
	if err != nil {
		return nil, err
	}
	writer.tx = tx
	if err := db.files.check(); err != nil {
		db.free <- writer
		return nil, err
	}
	err = writer.setDurable(tx.Durable || db.hasFailed.Load())
	if err == nil {
		_, err = writer.exec("BEGIN IMMEDIATE")
	}
	if err == nil && tx.Workspace != noWorkspace {
		err = scanOne(writer, headQuery, []any{tx.Workspace}, tx.head()...)
	}
	if err != nil {
		writer.rollback()
		return nil, err
	}
	return writer, nil
}

func (db *sqlite) takeWriter(ctx context.Context) (writer *sqliteWriter, err error) {
	select {
	case writer = <-db.free:
	default:
		// Only a wait pays for a timer.
		ctx, cancel := context.WithTimeout(ctx, writerTimeout)
		defer cancel()
		select {
		case writer = <-db.free:
		case <-ctx.Done():
			return nil, &Failure{Cause: causeBusy, Err: ctx.Err()}
		}
	}
	if writer == nil {
		return nil, &Failure{Cause: "the database is closed"}
	}
	return writer, nil
}

func (db *sqlite) close() error {
	writer := <-db.free
	if writer == nil {
		return nil
	}
	close(db.free)
	db.checkpointing.Lock()
	db.files.close()
	return errors.Join(db.flusher.close(), db.snapshots.Close(), db.reads.close(), db.readers.Close(), writer.close(), writer.conn.Close(), db.writers.Close())
}

func (w *sqliteWriter) setDurable(durable bool) error {
	if durable == w.durable {
		return nil
	}
	pragma := "PRAGMA synchronous = NORMAL"
	if durable {
		pragma = "PRAGMA synchronous = FULL"
	}
	// A pragma takes effect when it is prepared, so it cannot be kept like the other statements.
	_, err := w.conn.ExecContext(context.Background(), pragma)
	if err == nil {
		w.durable = durable
	}
	return err
}

// insertEvents has a statement for each count of rows up to rowsPerStatement.
func (w *sqliteWriter) insertEvents(rows []*EventRow) error {
	for batch := range slices.Chunk(rows, rowsPerStatement) {
		args := make([]any, 0, 9*len(batch))
		for _, row := range batch {
			args = append(args, row.key, row.time, row.terms[0], row.terms[1], row.terms[2], row.terms[3], row.terms[4], row.detail, row.stamp)
			w.unsaved += len(row.detail)
		}
		if _, err := w.exec(eventInserts()[len(batch)-1], args...); err != nil {
			return err
		}
	}
	w.unsaved += pageBytes
	if w.unsaved > checkpointBytes {
		w.unsaved = 0
		w.db.checkpoint()
	}
	return nil
}

var eventInserts = sync.OnceValue(func() (inserts [rowsPerStatement]string) {
	const row = "(?, ?, ?, ?, ?, ?, ?, ?, ?)"
	for i := range inserts {
		inserts[i] = "INSERT INTO events (" + eventColumns + ") VALUES " + row + strings.Repeat(", "+row, i)
	}
	return inserts
})

// checkpoint starts to move the log into the database. The writer does that too once the log is long,
// and every call waits for it; this leaves it little to do.
func (db *sqlite) checkpoint() {
	if db.checkpointing.TryLock() {
		db.files.checkpoints.Add(1)
		go func() {
			defer db.checkpointing.Unlock()
			defer db.files.checkpoints.Add(-1)
			defer db.files.wrote(nil)
			_, _ = db.writers.Exec("PRAGMA wal_checkpoint(PASSIVE)") // What fails here, the writer does later.
		}()
	}
}

func (w *sqliteWriter) commit(events []*EventRow) error {
	err := w.insertEvents(events)
	if err == nil {
		_, err = w.exec("COMMIT")
	}
	if err != nil {
		// A failed commit may leave the transaction open.
		w.rollback()
		return err
	}
	w.files.wrote(w.tx)
	if !w.tx.Durable {
		w.db.flushSoon()
	}
	w.db.free <- w
	return nil
}

func (w *sqliteWriter) rollback() {
	_, _ = w.conn.ExecContext(context.Background(), "ROLLBACK") // It fails only if there is nothing to undo.
	w.db.free <- w
}
