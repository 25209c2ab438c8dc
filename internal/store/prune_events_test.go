package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/callward-dev/callward/wire"
)

func (l *testLog) expectDecisions(want int64) {
	l.t.Helper()
	activity, err := l.Read(l.t.Context(), l.workspace).Activity(wire.ActivityQuery{Days: 7}, 7)
	check(l.t, err)
	var got, denied, stops int64
	for _, period := range activity.Periods {
		got, denied = got+period.Verdicts[wire.Allow]+period.Verdicts[wire.Deny], denied+period.Verdicts[wire.Deny]
	}
	for _, tool := range activity.Tools {
		stops += tool.Count
	}
	if got != want || stops != denied {
		l.t.Fatalf("%d of %d decisions are counted, and %d stops of %d", got, want, stops, denied)
	}
}

func TestEachDecisionCountsOnceWheneverItIsIndexedAndPruned(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l, random := newTestLog(t, open), rand.New(rand.NewPCG(3, 4)) //nolint:gosec // a repeatable order
		var decisions int64
		for range 14 {
			for _, event := range l.addAged(1+random.IntN(2000), random.IntN(2)*700) {
				if event.Type == wire.EventDecision {
					decisions++
				}
			}
			if random.IntN(2) == 0 {
				check(t, l.IndexEvents(t.Context(), l.workspace))
			}
			if random.IntN(2) == 0 {
				l.prune(0)
			}
			l.expectDecisions(decisions)
		}
		l.expectWhole(l.keep())
	})
}

func (l *testLog) addAged(count, lastingEvery int) []wire.Event {
	events := agedEvents(count, 2*day, lastingEvery)
	l.add(events...)
	return events
}

func TestABlockThatWasReadBeforePruningIsNotCountedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.addAged(100, 0)
		l.add(agedEvents(blockSize, 0, 0)...)
		stale, err := l.Read(t.Context(), l.workspace).readBlock(0)
		check(t, err)
		l.prune(day)
		check(t, l.Write(t.Context(), l.workspace, stale.save))
		check(t, l.IndexEvents(t.Context(), l.workspace))
		l.expectDecisions(100 + blockSize)
		l.expectWhole(l.keep())
	})
}

func TestAnEarlierRetentionOutlastsItsPruning(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		for _, retention := range []time.Duration{time.Microsecond, time.Microsecond, 0, 0} {
			l.addAged(3, 0)
			l.prune(retention)
		}
		page, err := l.Read(t.Context(), l.workspace).Events(wire.EventQuery{})
		check(t, err)
		var left []string
		for _, event := range page.Items {
			left = append(left, string(event.Type))
			for _, c := range event.Changes {
				left = append(left, fmt.Sprintf("%s:%s>%s", c.Field, c.Before, c.After))
			}
		}
		if got := strings.Join(left, " "); got != "events_pruned retention_changed retention_seconds:0.000001>0" {
			t.Errorf("left are: %s", got)
		}
		l.expectWhole(l.keep())
	})
}

func TestOnlyAPrunedEventIsSaidToBePastTheRetention(t *testing.T) {
	onBoth(t, func(t *testing.T, open opener) {
		l := newTestLog(t, open)
		l.addAged(20, 5)
		l.prune(day)
		l.exec("DELETE FROM events WHERE id = $1", l.key(10))
		for number, says := range map[int64]string{6: "past the retention", 9: "past the retention", 10: "no pruning accounts", 99: "has no event"} {
			_, readErr := l.Read(t.Context(), l.workspace).Event(fmt.Sprint(number))
			_, proofErr := l.ProveEvent(t.Context(), l.workspace, number)
			if !strings.Contains(fmt.Sprint(readErr), says) || !strings.Contains(fmt.Sprint(proofErr), says) {
				t.Errorf("event %d: %v; %v", number, readErr, proofErr)
			}
		}
	})
}
