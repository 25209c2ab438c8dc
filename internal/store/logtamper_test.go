package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/internal/testing/seeded"
	"github.com/callward-dev/callward/wire"
)

// verifyAfter checks the log as a change leaves it, and undoes the change.
func (l *testLog) verifyAfter(options proof.Options, change func(*Tx) error) proof.Report {
	l.t.Helper()
	log, err := l.log(l.workspace)
	check(l.t, err)
	return l.verifyAfterWith(log, options, change)
}

func (l *testLog) verifyAfterWith(log *eventLog, options proof.Options, change func(*Tx) error) (report proof.Report) {
	l.t.Helper()
	undo := errors.New("undo")
	err := l.Write(l.t.Context(), l.workspace, func(tx *Tx) (err error) {
		if err = change(tx); err == nil {
			report, err = (&Reader{querier: &oneAtATime{querier: tx.querier}, Workspace: l.workspace}).verifyLog(log, options)
		}
		if err != nil {
			return err
		}
		return undo
	})
	if !errors.Is(err, undo) {
		l.t.Fatal(err)
	}
	return report
}

func execAll(all ...string) func(*Tx) error {
	return func(tx *Tx) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			_, err = tx.exec(all[i])
		}
		return err
	}
}

// usedLog has events from before the log, gaps, lasting events among them, and an indexed block. It
// returns the numbers of its events, and a checkpoint of all.
func usedLog(t *testing.T, open opener) (l *testLog, stored []int64, kept proof.Options) {
	l = newTestLog(t, open)
	l.add(agedEvents(60, 48*time.Hour, 6)...)
	l.unbegin()
	l.exec("DELETE FROM events WHERE id = $1", l.key(2))
	check(t, l.BeginLog(t.Context(), testBox()))
	l.add(agedEvents(blockSize-160, 48*time.Hour, 200)...)
	l.add(agedEvents(200, 0, 20)...)
	check(t, l.IndexEvents(t.Context(), l.workspace))
	l.prune(day)
	kept = l.keep()
	l.expectWhole(kept)
	stored = allEvents(t, l.Read(t.Context(), l.workspace), wire.EventQuery{})
	slices.Reverse(stored)
	return l, stored, kept
}

// rollBackTo cuts the log off after an event, and signs what is left.
func (l *testLog) rollBackTo(log *eventLog, size int64) func(*Tx) error {
	shorter := &signing{log: log, from: l.verify(proof.Options{}).Signed}
	err := l.Read(l.t.Context(), l.workspace).walkLeaves(1, size, func(_ *loggedEvent, leaf proof.Leaf) error {
		shorter.tree.Extend(proof.SpanOf(leaf), nil)
		return nil
	}, func(gap proof.Span) { shorter.tree.Extend(gap, nil) })
	check(l.t, err)
	shorter.checkpoint, err = log.key.Sign(&shorter.tree)
	check(l.t, err)
	cut := execAll(fmt.Sprintf("DELETE FROM events WHERE id > %d", l.key(size)), fmt.Sprint("DELETE FROM log_gaps WHERE last_event > ", size))
	return func(tx *Tx) error { return errors.Join(cut(tx), shorter.save(tx)) }
}

const copiedColumns = "time, type, verdict, tool_key, skill_key, run_id, detail, stamp"

func TestVerifyNamesAnyEventThatWasTamperedWith(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l, stored, kept := usedLog(t, open)
		log, err := l.log(l.workspace)
		check(t, err)
		signed := stored[len(stored)-1]
		// These are not signed yet.
		l.add(agedEvents(10, 0, 0)...)
		for i := range int64(10) {
			stored = append(stored, signed+1+i)
		}
		last := stored[len(stored)-1]
		seeded.Check(t, func(t *rapid.T) {
			place := rapid.IntRange(0, len(stored)-2).Draw(t, "place")
			if rapid.Bool().Draw(t, "from the end") {
				place = len(stored) - 2 - place
			}
			named := stored[place]
			key, later := l.key(named), l.key(rapid.SampledFrom(stored[place+1:]).Draw(t, "later"))
			e := l.Read(l.t.Context(), l.workspace).readLog(named, named).events[0]
			update := func(set string, value any) func(*Tx) error {
				return func(tx *Tx) error {
					_, err := tx.exec("UPDATE events SET "+set+" WHERE id = $1", key, value)
					return err
				}
			}
			flip := func(stored []byte) []byte {
				stored[rapid.IntRange(0, len(stored)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
				return stored
			}
			copyTo := func(to int64) string {
				return fmt.Sprintf("INSERT INTO events SELECT %d, %s FROM events WHERE id = %d", to, copiedColumns, key)
			}
			move := func(from, to int64) string { return fmt.Sprintf("UPDATE events SET id = %d WHERE id = %d", to, from) }
			var change func(*Tx) error
			needsKey, options := named > signed, proof.Options{}
			switch rapid.SampledFrom([]string{"detail", "column", "time", "stamp", "rehash", "remove", "swap", "insert", "fill a gap", "append", "cut", "roll back"}).Draw(t, "tampering") {
			case "detail":
				change = update("detail = $2", flip(e.detail))
			case "column":
				column := rapid.SampledFrom(termColumns[:]).Draw(t, "column")
				change = update(fmt.Sprintf("%s = %[1]s || $2", column), rapid.StringMatching(`[ a"\\\n]{1,3}`).Draw(t, "suffix"))
			case "time":
				change = update("time = time + $2", rapid.Int64Range(-1e15, 1e15).Filter(func(n int64) bool { return n != 0 }).Draw(t, "shift"))
			case "stamp":
				change, needsKey = update("stamp = $2", flip(e.storedStamp)), true
			case "rehash":
				e.terms[verdictField] = "audit"
				e.stamp.Digest = proof.Digest(e.appendRecord(nil))
				e.stamp.Current = e.stamp.Digest
				change, needsKey = update("verdict = 'audit', stamp = $2", e.stamp.Bytes()), true
			case "remove":
				change = execAll(fmt.Sprintf("DELETE FROM events WHERE id = %d", key))
			case "swap":
				change = execAll(move(key, -1), move(later, key), move(-1, later))
			case "insert":
				// The events from there on make room.
				change = execAll(fmt.Sprintf("UPDATE events SET id = -id - 1 WHERE id >= %d", key), "UPDATE events SET id = -id WHERE id < 0",
					fmt.Sprintf("INSERT INTO events SELECT %d, %s FROM events WHERE id = %d", key, copiedColumns, later+1))
			case "fill a gap":
				named = rapid.Int64Range(0, blockSize-200).Filter(func(n int64) bool { return !slices.Contains(stored, n) }).Draw(t, "free")
				change = execAll(copyTo(l.key(named)))
			case "append":
				named = last + rapid.Int64Range(1, 1000).Draw(t, "distance")
				change = execAll(copyTo(l.key(named)))
			case "cut":
				named = min(named, signed)
				change = execAll(fmt.Sprintf("DELETE FROM events WHERE id >= %d", l.key(named)))
			case "roll back":
				// With the key, the shorter log gets a checkpoint that is as good as any.
				named, options = min(max(named, stored[1]), signed), kept
				change = l.rollBackTo(log, named-1)
			}
			with := log
			if !needsKey && rapid.Bool().Draw(t, "without the key") {
				with = nil
			}
			if rapid.Bool().Draw(t, "with a kept checkpoint") {
				options = kept
			}
			if fault := l.verifyAfterWith(with, options, change).Fault; fault == nil || fault.Event != named {
				t.Fatalf("got %+v, want event %d", fault, named)
			}
		})
		l.expectWhole(kept)
	})
}

func TestVerifyNamesAnyEventThatWasTamperedWithInAnExport(t *testing.T) {
	path := t.TempDir() + "/callward.db"
	l, stored, _ := usedLog(t, func() (*Store, error) { return OpenSQLite(t.Context(), path) })
	export := bytes.SplitAfter(l.export(), []byte("\n"))
	seeded.Check(t, func(t *rapid.T) {
		lines, named := slices.Clone(export), rapid.SampledFrom(stored[:len(stored)-1]).Draw(t, "event")
		at := slices.IndexFunc(lines, func(line []byte) bool { return bytes.Contains(line, fmt.Appendf(nil, `"event":{"id":"%d"`, named)) })
		// The last element is empty.
		later := rapid.IntRange(at+1, len(lines)-2).Draw(t, "later")
		switch rapid.SampledFrom([]string{"change", "remove", "swap", "repeat", "cut"}).Draw(t, "tampering") {
		case "change":
			lines[at] = slices.Clone(lines[at])
			id := bytes.Index(lines[at], []byte(`","time"`))
			lines[at][rapid.IntRange(id, len(lines[at])-2).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		case "remove":
			lines = slices.Delete(lines, at, at+1)
		case "swap":
			lines[at], lines[later] = lines[later], lines[at]
		case "repeat":
			lines = slices.Insert(lines, later, lines[at])
		case "cut":
			lines = append(lines[:at], lines[at][:rapid.IntRange(0, len(lines[at])-2).Draw(t, "bytes")])
		}
		report, err := proof.VerifyFile(bytes.NewReader(bytes.Join(lines, nil)), proof.Options{})
		if err != nil || report.Fault == nil || report.Fault.Event != named {
			t.Fatalf("got %+v, %v, want event %d", report.Fault, err, named)
		}
	})
}

func TestVerifyNoticesWhatWouldMisleadAReader(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l, _, _ := usedLog(t, open)
		// Without pruning, the counts are exact.
		s := open.node(t)
		unpruned := &testLog{s, t, newWorkspace(t, s, "b")}
		unpruned.add(agedEvents(blockSize, 0, 0)...)
		check(t, s.IndexEvents(t.Context(), unpruned.workspace))
		expectFault(t, unpruned.verifyAfter(proof.Options{}, execAll("UPDATE workspaces SET counted_blocks = 0")), 0, "stored counts")

		const firstYoung = blockSize - 99
		type misleading struct {
			statement string
			event     int64
			says      string
		}
		cases := []misleading{
			{"DELETE FROM event_terms WHERE term = '1=deny'", firstYoung + 1, "missing from the index"},
			{"UPDATE event_terms SET offsets = substr(offsets, 2) WHERE term = '0=skill_updated'", 6, "missing from the index"},
			{"UPDATE event_blocks SET last_time = first_time", 1, "search by time"},
			{"DELETE FROM event_blocks", 1, "search by time"},
			{"UPDATE workspaces SET indexed_blocks = 2", blockSize, "index"},
			{"UPDATE workspaces SET indexed_blocks = -1", 0, "other blocks"},
			{"DELETE FROM activity", 0, "stored counts"},
			{"DELETE FROM log_gaps WHERE last_event = 5", 3, "Events 3 to 5 are missing"},
			{"UPDATE log_heads SET checkpoint = tree", 0, "checkpoint was changed"},
			{"UPDATE log_heads SET tree = checkpoint", 0, "checkpoint was changed"},
			{"UPDATE workspaces SET signed_event = 1", 0, "checkpoint was changed"},
			{"DELETE FROM log_heads", 0, "checkpoint was removed"},
			{"UPDATE log_nodes SET hash = substr(hash, 2) WHERE last_event = 4096", 0, "stored hash"},
		}
		if l.db.dialect() == &sqliteDialect {
			cases = append(cases, misleading{"UPDATE events SET type = CAST(type AS BLOB) WHERE type = 'decision'", firstYoung, "was changed"})
		}
		for _, c := range cases {
			t.Log(c.statement)
			expectFault(t, l.verifyAfter(proof.Options{}, execAll(c.statement)), c.event, c.says)
		}
	})
}
