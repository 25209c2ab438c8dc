package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/wire"
)

// testLog is one workspace's log on one node.
type testLog struct {
	*Store
	t         *testing.T
	workspace int64
}

func newTestLog(t *testing.T, open opener) *testLog {
	s := open.node(t)
	return &testLog{s, t, newWorkspace(t, s, "a")}
}

// agedEvents returns count decisions of an age. With lastingEvery, each so many of them is a change instead.
func agedEvents(count int, age time.Duration, lastingEvery int) []wire.Event {
	events := make([]wire.Event, count)
	for i := range events {
		events[i] = wire.Event{
			Type: wire.EventDecision, Time: Now().Add(-age), Verdict: []wire.Verdict{wire.Allow, wire.Deny}[i%2], Actor: wire.Actor{KeyID: 9, Name: "bot"},
			Tool: fmt.Sprint("tool", i%7), RunID: fmt.Sprint("run \"\n\\é", i%3), Arguments: fmt.Appendf(nil, `{"n":%d}`, i),
		}
		if lastingEvery > 0 && i%lastingEvery == lastingEvery-1 {
			events[i] = wire.Event{Type: "skill_updated", Time: events[i].Time, Skill: "notes", Message: fmt.Sprint("Change ", i)}
		}
	}
	return events
}

func (l *testLog) add(events ...wire.Event) {
	l.t.Helper()
	check(l.t, appendEvents(l.Store, l.workspace, events...))
}

func (l *testLog) sign() {
	l.t.Helper()
	check(l.t, l.SignLog(l.t.Context(), l.workspace))
}

func (l *testLog) prune(retention time.Duration) {
	l.t.Helper()
	check(l.t, l.Prune(l.t.Context(), l.workspace, retention))
}

// keep returns options with a new checkpoint.
func (l *testLog) keep() proof.Options {
	l.t.Helper()
	checkpoint, err := l.Checkpoint(l.t.Context(), l.workspace)
	check(l.t, err)
	kept, err := proof.OpenCheckpoints(checkpoint.Text)
	check(l.t, err)
	return proof.Options{Kept: kept}
}

func (l *testLog) key(number int64) int64 { return l.workspace<<eventNumberBits | number }

func (l *testLog) exec(statement string, args ...any) {
	l.t.Helper()
	check(l.t, l.Write(l.t.Context(), l.workspace, func(tx *Tx) error {
		_, err := tx.exec(statement, args...)
		return err
	}))
}

func (l *testLog) count(table string) (rows int) {
	l.t.Helper()
	check(l.t, scanOne(l.Read(l.t.Context(), l.workspace), "SELECT count(*) FROM "+table, nil, &rows))
	return rows
}

func (l *testLog) verify(options proof.Options) proof.Report {
	l.t.Helper()
	reports, err := l.VerifyLogs(l.t.Context(), options)
	check(l.t, err)
	return reports[l.workspace-1]
}

func (l *testLog) export() []byte {
	l.t.Helper()
	var export bytes.Buffer
	check(l.t, l.ExportLog(l.t.Context(), l.workspace, &export))
	return export.Bytes()
}

func verifyFile(t *testing.T, content []byte, options proof.Options) proof.Report {
	t.Helper()
	report, err := proof.VerifyFile(bytes.NewReader(content), options)
	check(t, err)
	return report
}

// expectWhole checks the database, and an export of it.
func (l *testLog) expectWhole(options proof.Options) proof.Report {
	l.t.Helper()
	stored := l.verify(options)
	for _, report := range []proof.Report{stored, verifyFile(l.t, l.export(), options)} {
		if report.Fault != nil || report.Kept != len(options.Kept) {
			l.t.Fatalf("%+v, %+v", report.Fault, report)
		}
	}
	return stored
}

func expectFault(t *testing.T, report proof.Report, event int64, says string) {
	t.Helper()
	if report.Fault == nil || report.Fault.Event != event || !strings.Contains(report.Fault.Message, says) {
		t.Errorf("got %+v, want event %d and %q", report.Fault, event, says)
	}
}

// unbegin makes the database one from before the log.
func (l *testLog) unbegin() {
	for _, statement := range []string{"UPDATE events SET stamp = NULL", "DELETE FROM log_secret"} {
		l.exec(statement)
	}
	l.secret = nil
}

func TestNodesThatWriteSignAndPruneTogetherLeaveAWholeLog(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		nodes := []*Store{l.Store, open.node(t)}
		checkpoints := make([]string, 4)
		var workers sync.WaitGroup
		for i := range checkpoints {
			workers.Go(func() {
				node := nodes[i%2]
				for range 6 {
					err := appendEvents(node, l.workspace, agedEvents(70, 2*time.Hour, 50)...)
					checkpoint, signErr := node.Checkpoint(t.Context(), l.workspace)
					reports, verifyErr := node.VerifyLogs(t.Context(), proof.Options{})
					if err := errors.Join(err, signErr, verifyErr, node.Prune(t.Context(), l.workspace, 0)); err != nil || reports[0].Fault != nil {
						t.Errorf("%v, %+v", err, reports)
						return
					}
					checkpoints[i] += checkpoint.Text
				}
			})
		}
		workers.Wait()
		kept, err := proof.OpenCheckpoints(strings.Join(checkpoints, ""))
		check(t, err)
		if report := l.expectWhole(proof.Options{Kept: kept}); report.Pruned < 1500 {
			t.Errorf("%+v", report)
		}
	})
}

func TestPruningKeepsOldCheckpointsAndProofsAndLeavesLittle(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(3000, 48*time.Hour, 1024)...)
		kept := l.keep()
		l.add(agedEvents(3*blockSize, 48*time.Hour, 5001)...)
		l.add(agedEvents(600, 0, 0)...)
		check(t, l.IndexEvents(t.Context(), l.workspace))
		l.prune(day)
		const old, lasting = 3000 + 3*blockSize, 4
		if report := l.expectWhole(kept); report.Pruned != old-lasting || report.RetentionSeconds != day.Seconds() {
			t.Errorf("%+v", report)
		}
		// A gap ends at each lasting event and kept checkpoint.
		if gaps, nodes := l.count("log_gaps"), l.count("log_nodes WHERE last_event > 8192 AND last_event < 12288"); gaps != lasting+2 || nodes > 0 {
			t.Errorf("%d gaps are left, and %d nodes inside a pruned subtree", gaps, nodes)
		}
		for _, number := range []int64{1024, 2048, 8001, 13002, old + 1, old + 72, old + 73, old + 601} {
			inclusion, err := l.ProveEvent(t.Context(), l.workspace, number)
			check(t, err)
			if report := verifyFile(t, []byte(inclusion.Text), kept); report.Fault != nil || !bytes.HasPrefix(report.Proved, fmt.Appendf(nil, `{"id":"%d"`, number)) {
				t.Errorf("%d: %+v", number, report)
			}
		}
		if _, err := l.ProveEvent(t.Context(), l.workspace, 1025); !problem.Is(err, problem.StatusNotFound) || !strings.Contains(err.Error(), "past the retention") {
			t.Errorf("a pruned event: %v", err)
		}
		expectFault(t, l.verify(proof.Options{Retention: 3 * day}), old, "before the retention")

		l.prune(day)
		if events := allEvents(t, l.Read(t.Context(), l.workspace), wire.EventQuery{Type: wire.EventEventsPruned}); len(events) != 1 {
			t.Errorf("pruning nothing was an event: %v", events)
		}
		l.prune(0)
		l.expectWhole(kept)
	})
}

// leavesOf returns the leaves from which someone who can write to the database would make a gap.
func (l *testLog) leavesOf(first, last int64) (gap proof.Span) {
	check(l.t, l.Read(l.t.Context(), l.workspace).walkLeaves(first, last, func(_ *loggedEvent, leaf proof.Leaf) error {
		if leaf.Number >= first {
			gap.Extend(proof.SpanOf(leaf), nil)
		}
		return nil
	}, func(proof.Span) {}))
	return gap
}

func TestAGapIsNoCoverForAnEventBeforeItsTime(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(20, 48*time.Hour, 0)...)
		l.prune(day)
		// Event 21 is the pruning, and 26 and 31 are old changes.
		l.add(agedEvents(12, 48*time.Hour, 5)...)
		l.add(agedEvents(10, time.Hour, 0)...)
		l.expectWhole(l.keep())
		for _, c := range []struct {
			first, last, named int64
			says               string
		}{
			{36, 36, 36, "no recorded pruning"}, {34, 40, 40, "no recorded pruning"}, {26, 26, 26, "no retention ends"}, {24, 28, 26, "no retention ends"},
		} {
			gap := l.leavesOf(c.first, c.last)
			expectFault(t, l.verifyAfter(proof.Options{}, func(tx *Tx) error { return tx.replaceWithGap(gap, c.first) }), c.named, c.says)
			// Nor can the gap's leaf lie about its time or what is in it.
			gap.Last.Time, gap.Last.LastLasting = 1, 0
			expectFault(t, l.verifyAfter(proof.Options{}, func(tx *Tx) error { return tx.replaceWithGap(gap, c.first) }), 1, "differs from its own checkpoint")
		}
	})
}

func TestPruningTakesNoEventThatWasMadeToLookDue(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		person := &Key{}
		person.Role = wire.RoleAdmin
		check(t, l.Write(t.Context(), l.workspace, func(tx *Tx) error { return tx.InsertKey(person, []byte("hash")) }))
		l.add(wire.Event{Type: "policy_updated", Time: Now().Add(-48 * time.Hour), Actor: wire.Actor{KeyID: person.ID}})
		l.add(agedEvents(1, 0, 0)...)
		l.add(agedEvents(1, 48*time.Hour, 0)...)
		l.sign()
		l.exec("UPDATE api_keys SET role = 'agent'")
		l.exec("UPDATE events SET time = 1 WHERE id = $1", l.key(2))
		l.prune(day)
		if left := allEvents(t, l.Read(t.Context(), l.workspace), wire.EventQuery{}); !slices.Equal(left, []int64{3, 2, 1}) {
			t.Errorf("left: %v", left)
		}
		expectFault(t, l.verify(proof.Options{}), 2, "was changed")
	})
}

// Each damage would make pruning work out wrong leaves, or leave it nothing to compare them with.
func TestPruningLeavesADamagedPartSoThatItCanBeMended(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		for i, damage := range []struct{ table, where, change, says string }{
			{"log_nodes", "workspace_id = %d AND last_event = 512", "DELETE FROM log_nodes", "stored hash of the events 257 to 512"},
			{"log_nodes", "workspace_id = %d AND last_event = 512", "UPDATE log_nodes SET last_lasting = 7", "stored hash of the events 257 to 512"},
			{"events", "id - 600 = CAST(%d AS BIGINT) << 40", "DELETE FROM events", "Event 600 is missing"},
			{"events", "id - 1600 = CAST(%d AS BIGINT) << 40", "DELETE FROM events", "Event 1600 is missing"},
		} {
			s := open.node(t)
			l := &testLog{s, t, newWorkspace(t, s, fmt.Sprint("w", i))}
			l.add(agedEvents(1700, 48*time.Hour, 100)...)
			kept, where := l.keep(), " WHERE "+fmt.Sprintf(damage.where, l.workspace)
			l.exec(fmt.Sprintf("CREATE TABLE saved%d AS SELECT * FROM %s%s", i, damage.table, where))
			l.exec(damage.change + where)
			if fault := l.verify(kept).Fault; fault == nil || !strings.Contains(fault.Message, damage.says) {
				t.Errorf("%s: %+v", damage.change, fault)
			}
			l.prune(day)
			l.exec("DELETE FROM " + damage.table + where)
			l.exec(fmt.Sprintf("INSERT INTO %s SELECT * FROM saved%d", damage.table, i))
			if report := l.expectWhole(kept); report.Pruned < 600 || report.Pruned > 1600 {
				t.Errorf("%s: %+v", damage.change, report)
			}
		}
	})
}

func TestAKeptCheckpointThatPruningWouldPassOverIsShown(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(5, 48*time.Hour, 0)...)
		copied, err := OpenSQLite(t.Context(), t.TempDir()+"/copy.db")
		check(t, err)
		defer copied.Close()
		_, err = l.CopyTo(t.Context(), copied, func() {})
		check(t, errors.Join(err, copied.OpenLog(t.Context(), testBox())))
		kept := l.keep()
		if report := l.verifyAfter(kept, execAll("DELETE FROM log_pins")); report.Unpinned != 1 || l.verify(kept).Unpinned != 0 {
			t.Errorf("%+v", report)
		}
		// A backup from just before the checkpoint keeps it possible to check.
		l.Store = copied
		l.add(agedEvents(5, 48*time.Hour, 0)...)
		l.prune(day)
		l.expectWhole(kept)
	})
}

func TestACopyOfACopyHasAsManyRows(t *testing.T) {
	l, first, second := newTestLog(t, onSQLite(t)), onSQLite(t).node(t), onSQLite(t).node(t)
	l.addAged(3, 0)
	written, err := l.CopyTo(t.Context(), first, func() {})
	check(t, err)
	restored, err := first.CopyTo(t.Context(), second, func() {})
	if err != nil || written != restored {
		t.Errorf("%d rows, and then %d: %v", written, restored, err)
	}
}

func TestSigningVouchesForNothingThatWasDoneToWaitingEvents(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		for name, statement := range map[string]string{
			"changed": "UPDATE events SET verdict = 'audit' WHERE id = $1",
			"removed": "DELETE FROM events WHERE id = $1",
			"forged":  "UPDATE events SET stamp = (SELECT stamp FROM events WHERE id = $1 - 1) WHERE id = $1",
			"moved":   "UPDATE events SET id = id + 1000000000 WHERE id = $1",
		} {
			writer := open.node(t)
			for i, signer := range []*Store{writer, open.node(t)} {
				l := &testLog{writer, t, newWorkspace(t, writer, fmt.Sprint(name, i))}
				l.add(agedEvents(5, 0, 0)...)
				l.exec(statement, l.key(3))
				l.Store = signer
				l.sign()
				expectFault(t, verifyFile(t, l.export(), proof.Options{}), 3, "")
				// The log goes on. A writer may sign what it wrote, and then it is as if the damage had come later.
				l.add(agedEvents(1, 0, 0)...)
				l.sign()
				if signer != writer || !writer.db.dialect().isInProcess {
					_, err := l.ProveEvent(t.Context(), l.workspace, 5)
					check(t, err)
				}
			}
		}
	})
}

func TestEventsWhoseCommitFailedAreNotSigned(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(1, 0, 0)...)
		err := l.Write(t.Context(), l.workspace, func(tx *Tx) error {
			// The event's number is taken, which shows only at the commit.
			_, err := tx.exec("UPDATE events SET id = id + 1")
			return errors.Join(err, tx.Record(wire.Event{Type: "skill_updated"}, nil))
		})
		if err == nil {
			t.Fatal("the commit did not fail")
		}
		check(t, appendEvents(open.node(t), l.workspace, agedEvents(2, 0, 0)...))
		l.expectWhole(l.keep())
	})
}

func TestEventsThatCouldNotBeReadAreNotTakenForRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l, signer := newTestLog(t, open), open.node(t)
		l.add(agedEvents(5, 0, 0)...)
		log, err := signer.log(l.workspace)
		check(t, err)
		check(t, signer.Close())
		next := &signing{log: log}
		if err := next.read(signer.Read(t.Context(), l.workspace), 5); err == nil || len(next.gaps) > 0 {
			t.Fatalf("the read gave the error %v and the gaps %v", err, next.gaps)
		}
	})
}

func TestANodeKeepsTheLargestCheckpointThatItSaw(t *testing.T) {
	var log eventLog
	var group sync.WaitGroup
	for i := range int64(101) {
		group.Go(func() { log.saw(i * 37 % 101) })
	}
	group.Wait()
	if highest := log.highest.Load(); highest != 100 {
		t.Fatalf("it kept %d", highest)
	}
}

func TestSQLiteSignsAnEventAsItWasWritten(t *testing.T) {
	l := newTestLog(t, onSQLite(t))
	l.add(agedEvents(5, 0, 0)...)
	l.exec("CREATE TABLE aside AS SELECT * FROM events WHERE id = $1", l.key(3))
	l.exec("DELETE FROM events WHERE id = $1", l.key(3))
	kept := l.keep()
	expectFault(t, l.verify(kept), 3, "missing")
	l.exec("INSERT INTO events SELECT * FROM aside")
	l.expectWhole(kept)
}

func TestTheLogIsWholeWhicheverNodeWritesAndWhicheverSigns(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l, random := newTestLog(t, open), rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a repeatable order
		nodes := []*Store{l.Store, l.Store, l.Store, open.node(t)}
		for range 150 {
			if l.Store = nodes[random.IntN(len(nodes))]; random.IntN(4) == 0 {
				l.sign()
			} else {
				l.add(agedEvents(1+random.IntN(6), 0, random.IntN(4))...)
			}
		}
		l.Store = nodes[0]
		l.sign()
		l.add(agedEvents(signBatch+3, 0, 1000)...)
		l.expectWhole(l.keep())
	})
}

func TestTheNumberOfASignedEventIsNeverGivenAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(5, 0, 0)...)
		l.sign()
		l.exec("DELETE FROM events WHERE id > $1", l.key(3))
		l.add(agedEvents(2, 0, 0)...)
		expectFault(t, l.verify(proof.Options{}), 4, "Events 4 to 5 are missing")
	})
}

func TestALogThatWasRolledBackFailsItsKeptCheckpoint(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(5, 0, 0)...)
		l.sign()
		earlier, err := l.Read(t.Context(), l.workspace).logHead()
		check(t, err)
		l.add(agedEvents(5, 0, 0)...)
		kept := l.keep()
		l.exec("DELETE FROM events WHERE id > $1", l.key(5))
		l.exec("UPDATE log_heads SET checkpoint = $1, tree = $2", earlier.checkpoint, earlier.tree)
		l.exec("UPDATE workspaces SET signed_event = 5")
		expectFault(t, l.verify(kept), 6, "ends short of the kept checkpoint")
		if status, err := l.LogStatus(t.Context(), l.workspace); err != nil || !strings.Contains(status.Problem, "went back") || l.SignLog(t.Context(), l.workspace) == nil {
			t.Errorf("the node that saw it signs on: %+v, %v", status, err)
		}

		// A node that has the key writes another history.
		l.Store = open.node(t)
		l.add(agedEvents(7, time.Minute, 0)...)
		l.expectWhole(proof.Options{})
		expectFault(t, l.verify(kept), 1, "differs from the kept checkpoint")
		expectFault(t, l.verify(kept), 1, "If the data was restored")
	})
}

func TestEventsFromBeforeTheLogAreTakenInOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.add(agedEvents(1500, 48*time.Hour, 100)...)
		l.unbegin()
		l.exec("DELETE FROM events WHERE type = 'decision' AND id <= $1 OR id = $2", l.key(750), l.key(1203))
		l.exec("UPDATE workspaces SET pruned_event = 750")
		if report := l.verify(proof.Options{}); report.Fault != nil || report.Signed > 0 {
			t.Errorf("before the log: %+v", report)
		}
		check(t, l.BeginLog(t.Context(), testBox()))
		l.add(agedEvents(3, 0, 0)...)
		if report := l.verify(proof.Options{}); report.Fault != nil || report.Unsigned != 1503 {
			t.Errorf("while they wait: %+v, %+v", report.Fault, report)
		}
		kept := l.keep()
		if report := l.expectWhole(kept); report.TakenIn != 1500 || report.Signed != 1504 {
			t.Errorf("%+v", report)
		}
		// Event 1203 was never there, and its gap cannot be stretched.
		expectFault(t, l.verifyAfter(kept, func(tx *Tx) error {
			_, err := tx.exec("DELETE FROM log_gaps WHERE last_event = 1203")
			return errors.Join(err, tx.replaceWithGap(proof.Lost(1201, 1203), 1201))
		}), 1201, "not signed")
		l.prune(day)
		l.expectWhole(kept)
		_, err := l.ProveEvent(t.Context(), l.workspace, 300)
		check(t, err)

		for _, statement := range []string{
			"DELETE FROM log_heads", "DELETE FROM log_gaps", "UPDATE workspaces SET signed_event = 0",
			fmt.Sprintf("UPDATE events SET stamp = NULL, skill_key = 'other' WHERE id = %d", l.key(300)),
		} {
			l.exec(statement)
		}
		l.Store = open.node(t)
		expectFault(t, l.verify(proof.Options{}), 1, "lost their checkpoint")
		l.sign()
		expectFault(t, l.verify(proof.Options{}), 1, "lost their checkpoint")
	})
}

func TestAnUpgradeRaisesNoAlarmAtAnyStep(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		events := agedEvents(blockSize+5, 0, 0)
		events[699].Arguments, events[699].NamedSkill = jsontext.Value(`{"command":"mysql -pTr0ub4dor3x shop"}`), "mysql -pTr0ub4dor3x"
		l.add(events...)
		check(t, l.IndexEvents(t.Context(), l.workspace))
		l.unbegin()
		// The stored counts have these still.
		l.exec("DELETE FROM events WHERE id <= $1", l.key(100))
		check(t, l.BeginLog(t.Context(), testBox()))
		log, err := l.log(l.workspace)
		check(t, err)
		expectQuiet := func(when string) {
			for _, with := range []*eventLog{log, nil} {
				if fault := l.verifyAfterWith(with, proof.Options{}, execAll()).Fault; fault != nil {
					t.Errorf("%s, with the key %v: %+v", when, with != nil, fault)
				}
			}
		}
		expectQuiet("before any is taken in")
		_, err = l.takeIn(t.Context(), l.workspace, log, 0)
		check(t, err)
		half := &signing{log: log}
		check(t, half.read(l.Read(t.Context(), l.workspace), 2000))
		half.checkpoint, err = log.key.Sign(&half.tree)
		check(t, errors.Join(err, l.Write(t.Context(), l.workspace, half.save)))
		expectQuiet("when half are signed")

		kept := l.keep()
		_, err = l.Scrub(t.Context())
		check(t, errors.Join(err, l.IndexEvents(t.Context(), l.workspace)))
		if report := l.expectWhole(kept); report.Redacted != 0 || bytes.Contains(l.export(), []byte("Tr0ub4dor3x")) {
			t.Errorf("a secret was signed: %+v", report)
		}
	})
}

func TestABlockThatWasReadBeforeAScrubIsNotIndexedAfterIt(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		events := agedEvents(blockSize, 0, 0)
		events[5].NamedSkill = "mysql -pTr0ub4dor3x"
		l.add(events...)
		stale, err := l.Read(t.Context(), l.workspace).readBlock(0)
		check(t, err)
		_, err = l.Scrub(t.Context())
		check(t, errors.Join(err, l.Write(t.Context(), l.workspace, stale.save), l.IndexEvents(t.Context(), l.workspace)))
		l.expectWhole(proof.Options{})
	})
}

func TestAScrubIsRecordedAndBlessesNoOtherChange(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		events := agedEvents(blockSize+5, 0, 0)
		for _, number := range []int{3, 700, 701} {
			events[number-1].Arguments = jsontext.Value(`{"command":"mysql -pTr0ub4dor3x shop"}`)
		}
		events[699].NamedSkill = "mysql -pTr0ub4dor3x"
		l.add(events...)
		check(t, l.IndexEvents(t.Context(), l.workspace))
		kept := l.keep()
		changed, err := l.Scrub(t.Context())
		check(t, errors.Join(err, l.IndexEvents(t.Context(), l.workspace)))
		if report := l.expectWhole(l.keep()); changed != 3 || report.Redacted != 3 || bytes.Contains(l.export(), []byte("Tr0ub4dor3x")) {
			t.Errorf("%d changed, %+v", changed, report)
		}
		expectFault(t, l.verify(kept), 3, "--allow-redactions")
		kept.AllowRedactions = true
		l.expectWhole(kept)
		other := bytes.Replace(l.export(), []byte("[REDACTED] shop"), []byte("[REDACTED] shoe"), 1)
		expectFault(t, verifyFile(t, other, kept), 3, "no event records its redaction")

		l.exec("UPDATE events SET detail = $2 WHERE id = $1", l.key(9), []byte(`{"message":"mysql -pTr0ub4dor3x"}`))
		_, err = l.Scrub(t.Context())
		check(t, err)
		expectFault(t, l.verify(kept), 9, "was changed")
	})
}

func TestNoOtherSealedValuePassesForTheLogsKey(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.exec("UPDATE log_secret SET sealed_secret = $1", testBox().Seal([]byte(`{"secret":"a25vd24=","taken_in":{"1":99}}`)))
		if err := l.OpenLog(t.Context(), testBox()); !errors.Is(err, ErrLogSecret) {
			t.Errorf("got %v", err)
		}
	})
}
