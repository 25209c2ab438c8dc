package gate

import (
	"math"
	"slices"
	"time"

	"github.com/callward-dev/callward/firewall"
	"github.com/callward-dev/callward/internal/store"
	"github.com/callward-dev/callward/policy"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// remember keeps what later calls need to know of one that runs.
func (e *evaluation) remember(tx *store.Tx) error {
	if !e.decision.Verdict.Runs() {
		return nil
	}
	if loaded := e.loadsAfter(); loaded != nil {
		if err := tx.SaveLoads(store.RunLoads{Run: e.run(), Loaded: loaded}); err != nil {
			return err
		}
	}
	if e.pass != nil {
		return e.usePass(tx)
	}
	counted := e.view.Snapshot.Watches(e.call.Key)
	if counted {
		if err := tx.CountCall(e.run(), e.call.Key, store.Now(), e.eventID); err != nil {
			return err
		}
	}
	if counted || e.approved {
		return e.leavePass(tx)
	}
	return nil
}

// loadsAfter returns the skills that the run will have loaded after this call, or nil if that is no news.
func (e *evaluation) loadsAfter() []firewall.Loaded {
	if len(e.call.Loads) == 0 {
		return nil
	}
	before := e.view.loadedBy(e)
	after := slices.Clone(before)
	for _, load := range e.call.Loads {
		load.Skill = skill.Fold(load.Skill)
		next := firewall.Loaded{Load: load, Approved: e.approved && e.decision.NeedsApproval(load)}
		if at := slices.IndexFunc(after, func(l firewall.Loaded) bool { return l.Load == load }); at < 0 {
			after = append(after, next)
		} else if next.Approved {
			after[at] = next
		}
	}
	if slices.Equal(before, after) {
		return nil
	}
	return after
}

// unapprovedLoads returns the loads that a person would be approving with the call.
func (e *evaluation) unapprovedLoads() []wire.Load {
	return slices.DeleteFunc(slices.Clone(e.call.Loads), func(load wire.Load) bool { return !e.decision.NeedsApproval(load) })
}

// historyProbe notices that a condition counts earlier calls. Its answer is never acted on.
type historyProbe struct{ asked bool }

func (p *historyProbe) Count(string, bool, time.Duration) (int, error) {
	p.asked = true
	return 0, nil
}

// storedHistory counts earlier calls. Under the workspace's lock, its counts are exact.
type storedHistory struct {
	reader *store.Reader
	run    store.Run
	// pass, if the call was decided before, keeps it from counting against itself.
	pass *store.Pass
	err  error
}

func (h *storedHistory) Count(toolGlob string, wholeKey bool, window time.Duration) (int, error) {
	run, before := h.run, int64(math.MaxInt64)
	if wholeKey {
		run.Name = ""
	}
	if window == 0 {
		window = policy.MaxWindow
	}
	if h.pass != nil {
		before = h.pass.FirstEventID
	}
	count, err := h.reader.CallCount(run, toolGlob, time.Now().Add(-window), before)
	if err != nil {
		h.err = err
	}
	return count, err
}
