package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/callward-dev/callward/wire"
)

func TestManyNamesOverManyBlocksAreFoundAsByAScan(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		s := open.node(t)
		workspace, random := newWorkspace(t, s, "a"), rand.New(rand.NewPCG(2, 2)) //nolint:gosec // repeatable
		events := make([]wire.Event, 12*blockSize+10)
		for i := range events {
			events[i] = wire.Event{
				Type: wire.EventDecision, Time: Now(), Verdict: wire.Allow, RunID: fmt.Sprint("run", i/3000),
				Tool: fmt.Sprint("tool", random.IntN(1+random.IntN(3000))), Skill: []string{"", "even"}[1-i/blockSize%2],
			}
			if i/blockSize%5 == 0 && random.IntN(9) == 0 {
				events[i].Verdict = wire.Deny
			}
		}
		// These two have the same CRC-32.
		events[5].Tool, events[6].Tool = "plumless", "buckeroo"
		check(t, appendEvents(s, workspace, events...))
		check(t, s.IndexEvents(t.Context(), workspace))
		queries := []wire.EventQuery{{Tool: "plumless"}, {Verdict: wire.Deny, Skill: "even"}, {Verdict: wire.Audit, Skill: "even"}}
		for range 40 {
			e, other := events[random.IntN(len(events))], events[random.IntN(len(events))]
			queries = append(queries, wire.EventQuery{Tool: e.Tool, Skill: other.Skill}, wire.EventQuery{Tool: e.Tool, Verdict: wire.Deny},
				wire.EventQuery{Type: e.Type, Tool: e.Tool, RunID: e.RunID})
		}
		for _, query := range queries {
			var want []int64
			for i, e := range slices.Backward(events) {
				if cmp.Or(query.Tool, e.Tool) == e.Tool && cmp.Or(query.Skill, e.Skill) == e.Skill &&
					cmp.Or(query.Verdict, e.Verdict) == e.Verdict && cmp.Or(query.RunID, e.RunID) == e.RunID {
					want = append(want, int64(i+1))
				}
			}
			query.Limit = 25
			if got := allEvents(t, s.Read(t.Context(), workspace), query); !slices.Equal(got, want) {
				t.Errorf("%+v: got %v, want %v", query, got, want)
			}
		}
	})
}
