package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// table is a table as the database describes it.
type table struct {
	name    string
	columns []tableColumn
}

type tableColumn struct{ name, declared string }

// listTables leaves out the migrations' own table, which each database keeps for itself.
func listTables(q querier, d *dialect) ([]table, error) {
	var tables []table
	err := q.query(d.listColumns, nil, func(rows *sql.Rows) error {
		var name string
		var c tableColumn
		err := rows.Scan(&name, &c.name, &c.declared)
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, table{name: name})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, c)
		return err
	})
	return slices.DeleteFunc(tables, func(t table) bool { return strings.HasPrefix(t.name, "goose_") }), err
}

// ErrNotEmpty refuses a copy into a database that has been used.
var ErrNotEmpty = errors.New("the database already has data")

// CopyTo copies one moment of the database into an empty one of either kind, while servers go on using
// it. It returns how many rows it copied. If it fails, the other stays empty. It calls fixed as
// soon as later changes no longer reach the copy.
func (s *Store) CopyTo(ctx context.Context, other *Store, fixed func()) (rows int64, err error) {
	snapshot, err := s.db.snapshot(ctx)
	if err != nil {
		return 0, err
	}
	defer snapshot.Rollback() //nolint:errcheck // It only read.
	source := plain{ctx, snapshot}
	tables, err := listTables(source, s.db.dialect())
	if err != nil {
		return 0, err
	}
	fixed()
	err = other.transact(ctx, noWorkspace, true, func(tx *Tx) error {
		var workspaces int
		if err := scanOne(tx, "SELECT count(*) FROM workspaces", nil, &workspaces); err != nil {
			return err
		} else if workspaces > 0 {
			return ErrNotEmpty
		}
		known, err := listTables(tx, tx.dialect)
		if err == nil {
			_, err = tx.exec("DELETE FROM server_values")
		}
		if err == nil {
			_, err = tx.exec("DELETE FROM log_secret")
		}
		for _, t := range tables {
			// A PostgreSQL schema may also hold tables that are not Callward's.
			if err == nil && slices.ContainsFunc(known, func(k table) bool { return k.name == t.name }) {
				err = t.copy(source, tx, &rows)
			}
		}
		if err == nil {
			// A checkpoint that is handed out next, with no event between, is one of the copy too.
			var pins int64
			pins, err = affected(tx.exec("INSERT INTO log_pins (workspace_id, size) SELECT id, " + lastEvent + " FROM workspaces WHERE true ON CONFLICT DO NOTHING"))
			rows += pins
		}
		return err
	})
	return rows, err
}

const (
	rowsPerInsert  = 64
	bytesPerInsert = 4 << 20
)

func (t table) copy(from querier, to *Tx, copied *int64) error {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = `"` + c.name + `"`
	}
	list, inserts := strings.Join(names, ", "), map[int]string{}
	var pending []any
	size := 0
	flush := func() (err error) {
		if len(pending) == 0 {
			return nil
		}
		if inserts[len(pending)] == "" {
			inserts[len(pending)] = fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", t.name, list, placeholders(len(pending), len(names)))
		}
		_, err = to.exec(inserts[len(pending)], pending...)
		pending, size = pending[:0], 0
		return err
	}
	err := from.query(fmt.Sprintf("SELECT %s FROM %s", list, t.name), nil, func(rows *sql.Rows) error {
		values, bytes, err := t.scan(rows)
		if err != nil {
			return err
		}
		*copied++
		pending, size = append(pending, values...), size+bytes
		if len(pending) >= rowsPerInsert*len(names) || size >= bytesPerInsert {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	if err == nil && to.dialect.setNextID != "" && t.columns[0].name == "id" {
		_, err = to.exec(fmt.Sprintf(to.dialect.setNextID, t.name))
	}
	if err != nil {
		return fmt.Errorf("copying %s: %w", t.name, err)
	}
	return nil
}

// scan reads a row's values as their columns are declared, since SQLite keeps whatever type it was given.
func (t table) scan(rows *sql.Rows) (values []any, size int, err error) {
	values = make([]any, len(t.columns))
	targets := make([]any, len(values))
	for i := range values {
		targets[i] = &values[i]
	}
	err = rows.Scan(targets...)
	for i, value := range values {
		switch v := value.(type) {
		case []byte:
			size += len(v)
			if t.columns[i].declared == "TEXT" {
				values[i] = string(v)
			} else if v == nil {
				values[i] = []byte{}
			}
		case string:
			size += len(v)
			if t.columns[i].declared != "TEXT" {
				values[i] = []byte(v)
			}
		}
	}
	return values, size, err
}

// placeholders returns "($1, $2), ($3, $4)" for four values in rows of two.
func placeholders(values, perRow int) string {
	var text strings.Builder
	for i := range values {
		switch {
		case i == 0:
			text.WriteString("(")
		case i%perRow == 0:
			text.WriteString("), (")
		default:
			text.WriteString(", ")
		}
		fmt.Fprintf(&text, "$%d", i+1)
	}
	return text.String() + ")"
}
