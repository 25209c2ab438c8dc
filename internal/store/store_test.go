package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/callward-dev/callward/internal/store/seal"
	"github.com/callward-dev/callward/internal/testing/pgtest"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// opener opens one database, as often as a test has nodes.
type opener func() (*Store, error)

// onBoth runs a test on SQLite and on PostgreSQL.
func onBoth(t *testing.T, test func(t *testing.T, open opener)) {
	t.Run("sqlite", func(t *testing.T) { test(t, onSQLite(t)) })
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.Database(t)
		test(t, func() (*Store, error) { return OpenPostgres(t.Context(), url) })
	})
}

func onSQLite(t *testing.T) opener {
	path := filepath.Join(t.TempDir(), "a b?.db")
	return func() (*Store, error) { return OpenSQLite(t.Context(), path) }
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (open opener) node(t *testing.T) *Store {
	t.Helper()
	s, err := open()
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	check(t, s.BeginLog(t.Context(), testBox()))
	return s
}

var testBox = sync.OnceValue(func() *seal.Box {
	box, _ := seal.New(seal.NewKey()) // A new key is well formed.
	return box
})

func newWorkspace(t *testing.T, s *Store, name string) (id int64) {
	t.Helper()
	check(t, s.CreateWorkspace(t.Context(), name, func(tx *Tx) error { id = tx.Workspace; return nil }))
	return id
}

func appendEvents(s *Store, workspace int64, events ...wire.Event) error {
	return s.Submit(workspace, &Job{Run: func(tx *Tx) error {
		for _, event := range events {
			row, err := EncodeEvent(event)
			if err != nil {
				return err
			}
			tx.Append(row)
		}
		return nil
	}})
}

// allEvents pages through a query, and returns the ids.
func allEvents(t *testing.T, r *Reader, query wire.EventQuery) (ids []int64) {
	t.Helper()
	for {
		page, err := r.Events(query)
		check(t, err)
		for i := range page.Items {
			ids = append(ids, EventNumber(&page.Items[i]))
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			return ids
		}
	}
}

func TestEventsFromSeveralNodesAreNumberedWithoutGaps(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		nodes := []*Store{open.node(t), open.node(t)}
		workspace, other := newWorkspace(t, nodes[0], "a"), newWorkspace(t, nodes[1], "b")
		var writers sync.WaitGroup
		for i := range 16 {
			writers.Go(func() {
				for range 10 {
					if err := appendEvents(nodes[i%2], workspace, wire.Event{Type: wire.EventDecision, Time: Now()}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		ids := allEvents(t, nodes[0].Read(t.Context(), workspace), wire.EventQuery{})
		if len(ids) != 160 || ids[0] != 160 || ids[159] != 1 {
			t.Errorf("ids %v", ids)
		}
		if ids := allEvents(t, nodes[0].Read(t.Context(), other), wire.EventQuery{}); len(ids) > 0 {
			t.Errorf("another workspace sees %v", ids)
		}
	})
}

func TestAFailedWriteLeavesNothingAndHoldsNoLock(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		workspace := newWorkspace(t, s, "a")
		for _, fail := range []func(*Tx) error{
			func(*Tx) error { return errors.New("no") },
			func(*Tx) error { panic("no") },
			func(tx *Tx) error { _, err := tx.exec("UPDATE nothing SET a = 1"); return err },
		} {
			change := func(tx *Tx) error {
				return errors.Join(tx.SaveSettings(wire.Settings{Baseline: true}), tx.Record(wire.Event{Type: "x"}, nil), fail(tx))
			}
			if s.Write(t.Context(), workspace, change) == nil || s.Submit(workspace, &Job{Run: change}) == nil {
				t.Error("a failure was not reported")
			}
		}
		head, err := s.Read(t.Context(), workspace).Head()
		check(t, errors.Join(err, s.Ready(t.Context())))
		if head != (Head{Name: "a"}) {
			t.Errorf("%+v", head)
		}
	})
}

func TestIndexedAndPrunedEventsAreFoundAsByAScan(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		workspace, random := newWorkspace(t, s, "a"), rand.New(rand.NewPCG(1, 1)) //nolint:gosec // repeatable
		const old = blockSize + 700
		events := make([]wire.Event, 2*blockSize+300)
		for i := range events {
			events[i] = wire.Event{
				Type: wire.EventDecision, Time: Now(), Verdict: []wire.Verdict{wire.Allow, wire.Allow, wire.Deny}[random.IntN(3)],
				Tool: fmt.Sprint("Tool", random.IntN(40)), Skill: fmt.Sprint("Skill", random.IntN(5)), RunID: fmt.Sprint(i / 900),
			}
			if i%500 == 0 {
				events[i].Type, events[i].Verdict = "skill_updated", ""
			}
			if i < old {
				events[i].Time = Now().Add(-48 * time.Hour)
			}
		}
		check(t, appendEvents(s, workspace, events...))
		compare := func(stage string, gone func(i int) bool) {
			for _, query := range []wire.EventQuery{
				{Type: "skill_updated"}, {Tool: "TOOL7"}, {Tool: "tool7", Verdict: wire.Deny, Skill: "skill1"}, {RunID: "4", Verdict: wire.Deny}, {RunID: "0"}, {Tool: "none"},
			} {
				var want []int64
				for i, e := range slices.Backward(events) {
					matches := func(wanted, actual string) bool { return wanted == "" || strings.EqualFold(wanted, actual) }
					if !gone(i) && matches(string(query.Type), string(e.Type)) && matches(string(query.Verdict), string(e.Verdict)) &&
						matches(query.Tool, e.Tool) && matches(query.Skill, e.Skill) && matches(query.RunID, e.RunID) {
						want = append(want, int64(i+1))
					}
				}
				query.Limit = 37
				if got := allEvents(t, s.Read(t.Context(), workspace), query); !slices.Equal(got, want) {
					t.Errorf("%s, %+v: got %d events, want %d", stage, query, len(got), len(want))
				}
			}
		}
		compare("unindexed", func(int) bool { return false })
		check(t, s.IndexEvents(t.Context(), workspace))
		if indexed, _, _ := s.Read(t.Context(), workspace).indexedBlocks(); indexed != 2 {
			t.Fatalf("%d blocks are indexed", indexed)
		}
		compare("indexed", func(int) bool { return false })
		check(t, s.Prune(t.Context(), workspace, 24*time.Hour))
		compare("pruned", func(i int) bool { return i < old && events[i].Type == wire.EventDecision })
		var left int
		check(t, scanOne(s.Read(t.Context(), 0), "SELECT count(*) FROM event_terms WHERE block = 0 AND term = '1=deny'", nil, &left))
		if left != 0 {
			t.Error("the index still has a term of pruned events")
		}
	})
}

func TestPruningDropsOnlyWhatIsOver(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		workspace := newWorkspace(t, s, "a")
		check(t, s.Write(t.Context(), workspace, func(tx *Tx) (err error) {
			for i, expiry := range []time.Time{{}, Now().Add(time.Hour), Now().Add(-time.Minute), Now().Add(-2 * time.Hour)} {
				err = errors.Join(err, tx.InsertKey(&Key{Key: wire.Key{ExpiresAt: expiry}}, []byte{byte(i)}))
			}
			return errors.Join(err, tx.InsertKey(&Key{Key: wire.Key{ParentID: 1, ExpiresAt: Now().Add(-time.Minute)}}, []byte("session")))
		}))
		check(t, s.Prune(t.Context(), workspace, time.Hour))
		if ids, err := scanAll(s.Read(t.Context(), 0), "SELECT id FROM api_keys ORDER BY id", nil, column[int64]); !slices.Equal(ids, []int64{1, 2, 3}) {
			t.Errorf("keys %v, %v", ids, err)
		}
	})
}

func TestSkillsKeepTheirFilesAndFreeTheirNames(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		workspace := newWorkspace(t, s, "a")
		files := []skill.File{skill.NewFile("empty", nil), skill.NewFile("binary", []byte{0, 0xff})}
		save := func(name string) (*Skill, error) {
			stored := &Skill{}
			stored.Skill.Record = skill.Record{Name: name, Files: files}
			return stored, s.Write(t.Context(), workspace, func(tx *Tx) error { return tx.SaveSkill(stored, &stored.Skill) })
		}
		first, err := save("Über_100%")
		check(t, err)
		if _, err := save("üBER_100%"); !problem.Is(err, problem.StatusConflict) {
			t.Errorf("a taken name: %v", err)
		}
		_, err = save("über-1000")
		check(t, err)
		reader := s.Read(t.Context(), workspace)
		if page, err := reader.SkillSummaries(wire.SkillQuery{Search: "R_100%"}); err != nil || len(page.Items) != 1 {
			t.Errorf("search: %v, %v", page, err)
		}
		for _, file := range files {
			if content, err := reader.FileContent(file.SHA256); err != nil || !slices.Equal(content, file.Content) {
				t.Errorf("%s: %q, %v", file.Path, content, err)
			}
		}
		check(t, s.Write(t.Context(), workspace, func(tx *Tx) error { return tx.DeleteSkill(first.Skill.ID) }))
		_, err = save("über_100%")
		check(t, err)
		if changed, err := reader.SkillsSince(2); err != nil || len(changed) != 2 {
			t.Errorf("changes: %v, %v", changed, err)
		}
	})
}

func TestHoldsPastAPoolsSizeDisplaceTheOldest(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		var displaced []string
		check(t, s.Write(t.Context(), newWorkspace(t, s, "a"), func(tx *Tx) error {
			for i, pool := range []int64{1, -1, -1, -1, -1, 1} {
				approval := &Approval{Approval: wire.Approval{ID: fmt.Sprint(i), State: wire.Pending, ExpiresAt: Now().Add(time.Hour)}}
				old, err := tx.InsertApproval(approval, Hold{Pool: pool, PoolSize: 2})
				if err != nil {
					return err
				}
				for _, a := range old {
					displaced = append(displaced, a.ID)
				}
			}
			return nil
		}))
		if !slices.Equal(displaced, []string{"1", "2"}) {
			t.Errorf("displaced %v", displaced)
		}
	})
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	url := pgtest.Database(t)
	var nodes sync.WaitGroup
	for range 3 {
		nodes.Go(func() {
			s, err := OpenPostgres(t.Context(), url)
			if err == nil {
				err = errors.Join(s.UseKey(t.Context(), "key"), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
}

func TestANewerSchemaIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		check(t, open.node(t).transact(t.Context(), noWorkspace, true, func(tx *Tx) error {
			_, err := tx.exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
			return err
		}))
		if _, err := open(); err == nil || !strings.Contains(err.Error(), "Upgrade Callward") {
			t.Errorf("got %v", err)
		}
	})
}

func TestANodeWithARotatedKeyChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		stale, rotating := open.node(t), open.node(t)
		workspace, stored := newWorkspace(t, stale, "a"), &Skill{SealedHeaders: []byte("old")}
		save := func(tx *Tx) error { return tx.SaveSkill(stored, &stored.Skill) }
		check(t, errors.Join(stale.UseKey(t.Context(), "old"), stale.Write(t.Context(), workspace, save)))
		if _, err := rotating.RotateKey(t.Context(), "lost", func([]byte) ([]byte, error) { return nil, errors.New("no") }); err == nil {
			t.Error("a value that could not be opened was passed over")
		}
		count, err := rotating.RotateKey(t.Context(), "new", func(sealed []byte) ([]byte, error) { return append(sealed, "-new"...), nil })
		check(t, err)
		if !errors.Is(stale.Write(t.Context(), workspace, save), ErrOtherKey) || !errors.Is(stale.Ready(t.Context()), ErrOtherKey) {
			t.Error("the node with the old key carries on")
		}
		sealed := []byte("old")
		for what, write := range map[string]func(*Tx) error{
			"a call's arguments": func(tx *Tx) error {
				return tx.AwaitResult(&Result{EventID: 1, SealedArguments: sealed}, wire.ResultUse{})
			},
			"a result": func(tx *Tx) error {
				_, err := tx.SaveResult(&Result{EventID: 1, SealedValue: sealed})
				return err
			},
			"a note": func(tx *Tx) error { return tx.PutNote(NoteID{Kind: NoteResult}, sealed, Now().Add(time.Hour)) },
		} {
			if err := stale.Submit(workspace, &Job{Run: write}); !errors.Is(err, ErrOtherKey) {
				t.Errorf("sealing %s with the old key: %v", what, err)
			}
		}
		// The other value is the audit log's secret.
		if found, err := rotating.Read(t.Context(), workspace).Skill(stored.Skill.ID); err != nil || count != 2 || string(found.SealedHeaders) != "old-new" {
			t.Errorf("%d values, %+v, %v", count, found, err)
		}
	})
}

func TestRevocationsOfFormat1OutlastTheRetention(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		ann, old := wire.Actor{KeyID: 1, Name: "ann"}, Now().Add(-48*time.Hour)
		for name, drop := range map[string]func(workspace int64) error{
			"pruning": func(workspace int64) error { return s.Prune(t.Context(), workspace, time.Hour) },
			"migrating": func(workspace int64) error {
				return s.Write(t.Context(), workspace, func(tx *Tx) error {
					_, err := tx.exec("UPDATE workspaces SET pruned_event = 3 WHERE id = $1", workspace)
					return errors.Join(err, dropPassedExpiries(tx))
				})
			},
		} {
			workspace := newWorkspace(t, s, name)
			check(t, appendEvents(s, workspace,
				wire.Event{Type: "approval_expired", Time: old, Message: "Its time ran out."},
				wire.Event{Type: "approval_expired", Time: old, Actor: ann, Message: "ann revoked it."},
				wire.Event{Type: "approval_expired", Time: old, Actor: wire.Actor{KeyID: 2, Name: "bot"}, Message: "9 newer holds of the same key took its place."},
				wire.Event{Type: "approval_expired", Time: Now(), Message: "Its time ran out."},
			))
			check(t, drop(workspace))
			if left := allEvents(t, s.Read(t.Context(), workspace), wire.EventQuery{Type: "approval_expired"}); !slices.Equal(left, []int64{4, 2}) {
				t.Errorf("%s left the events %v", name, left)
			}
		}
	})
}

func TestAScrubReachesQueuedMessagesAndEndsOnlyWhenFinished(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s, ctx := open.node(t), t.Context()
		workspace := newWorkspace(t, s, "a")
		check(t, s.Write(ctx, workspace, func(tx *Tx) error {
			hook := &Webhook{Sealed: []byte("sealed")}
			if err := tx.InsertWebhook(hook); err != nil {
				return err
			}
			return tx.QueueDeliveries(hook, 1, []Delivery{{EventID: 1, Body: []byte(`{"data":{"message":"Held: mysql -pTr0ub4dor3x shop"}}`)}}, Now())
		}))
		_, err := s.Scrub(ctx)
		check(t, err)
		var body []byte
		check(t, scanOne(s.Read(ctx, workspace), "SELECT body FROM webhook_deliveries", nil, &body))
		if string(body) != `{"data":{"message":"Held: mysql -p[REDACTED] shop"}}` {
			t.Errorf("the message is %s", body)
		}
		before, beforeErr := s.NeedsScrub(ctx)
		check(t, s.FinishScrub(ctx))
		after, afterErr := s.NeedsScrub(ctx)
		check(t, errors.Join(beforeErr, afterErr))
		if !before || after {
			t.Errorf("a scrub is needed before it is finished: %t, and after: %t", before, after)
		}
	})
}
