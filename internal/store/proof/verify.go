package proof

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/callward-dev/callward/wire"
)

// clockSlack is how far a server's clock may be ahead of the one that checks its log.
const clockSlack = time.Hour

// Options say what a log is held to, besides its own checkpoint.
type Options struct {
	// Kept are checkpoints that were kept elsewhere.
	Kept []Checkpoint
	// Retention, if set, is the youngest that a pruned event may be.
	Retention time.Duration
	// AllowRedactions accepts that events under a kept checkpoint were redacted after it.
	AllowRedactions bool
}

// Fault is something that is wrong with a log.
type Fault struct {
	// Event is the first that it concerns, or 0 for the log as a whole.
	Event   int64  `json:"event"`
	Message string `json:"message"`
}

// Report is the outcome of checking one log.
type Report struct {
	Workspace string `json:"workspace,omitempty"`
	Origin    string `json:"origin"`
	// Signed is the size of the log's own checkpoint, and Unsigned counts the events after it.
	Signed   int64 `json:"signed"`
	Unsigned int64 `json:"unsigned"`
	// Kept counts the checkpoints from elsewhere that the log agrees with.
	Kept int `json:"kept_checkpoints"`
	// Unpinned counts those of them that the data does not know to be kept, so that pruning may pass over them.
	Unpinned int `json:"unpinned_checkpoints,omitzero"`
	// TakenIn is the last event from before the log began.
	TakenIn  int64 `json:"taken_in"`
	Redacted int64 `json:"redacted"`
	Pruned   int64 `json:"pruned"`
	// NewestPruned is the time of the newest pruned event, and RetentionSeconds what allowed that.
	NewestPruned     time.Time `json:"newest_pruned,omitzero"`
	RetentionSeconds float64   `json:"retention_seconds,omitzero"`
	// Proved is the record of the one event that an inclusion proof is for.
	Proved jsontext.Value `json:"proved,omitzero"`
	// Fault is the one that concerns the earliest event, and Faults counts all.
	Fault  *Fault `json:"fault,omitempty"`
	Faults int64  `json:"faults"`
}

// Fail adds a fault.
func (r *Report) Fail(event int64, format string, args ...any) {
	r.Faults++
	// A fault that names an event tells more than one of the whole log.
	if r.Fault == nil || event > 0 && (event < r.Fault.Event || r.Fault.Event == 0) {
		r.Fault = &Fault{event, fmt.Sprintf(format, args...)}
	}
}

// Verifier checks one log, whose events and gaps it is given in order. It remembers nothing of an
// event unless that was redacted.
type Verifier struct {
	Report
	// OnNode, if set, gets each node that signing had come to know, with the leaf before the addition that completed it.
	OnNode  func(node Node, last Leaf)
	options Options
	// due are the checkpoints that the tree has not reached, smallest first.
	due []dueCheckpoint
	// tree is not extended once a leaf is unknown.
	tree Span
	// seen is the last event that was given, and proved the size of the last checkpoint that matched.
	seen, proved int64
	// redacted has the digests that no events_redacted event has allowed yet.
	redacted map[int64]Hash
	// newestGap is the pruned leaf with the latest time, and prunedBefore what the log's events allow.
	newestGap    Leaf
	prunedBefore time.Time
	// began is when events from before the log were taken in. It lies ahead while some still wait.
	began time.Time
}

type dueCheckpoint struct {
	Checkpoint
	isKept bool
}

// NewVerifier begins the check of the log that has signed own. It heeds the kept checkpoints of that log.
func NewVerifier(own Checkpoint, options Options) *Verifier {
	v := &Verifier{Report: Report{Origin: own.Origin, Signed: own.Size}, options: options, redacted: map[int64]Hash{}}
	v.options.Kept = slices.DeleteFunc(slices.Clone(options.Kept), func(c Checkpoint) bool { return c.Origin != own.Origin })
	for _, c := range v.options.Kept {
		v.due = append(v.due, dueCheckpoint{c, true})
	}
	if own.Size > 0 {
		v.due = append(v.due, dueCheckpoint{own, false})
	}
	slices.SortStableFunc(v.due, func(a, b dueCheckpoint) int { return cmp.Compare(a.Size, b.Size) })
	v.compareRoots()
	return v
}

// Event checks the next event.
func (v *Verifier) Event(e *Event) {
	isWhole := Digest(e.Record) == e.Stamp.Current
	// Nothing vouches for its id, so it does not show that those before it are missing.
	if !isWhole && e.Number > max(v.Signed, v.seen+1) {
		v.Fail(e.Number, "Event %d was added or changed.", e.Number)
		return
	}
	if !v.follows(e.Number, e.Number) {
		return
	}
	switch {
	case !isWhole:
		v.Fail(e.Number, "Event %d was changed.", e.Number)
	case e.Stamp.Current != e.Stamp.Digest:
		v.redacted[e.Number] = e.Stamp.Current
		v.Redacted++
	}
	if isWhole {
		v.heed(e)
	}
	v.extend(SpanOf(e.Stamp.Leaf(e.Number, e.Time, v.tree.Last.LastLasting)))
}

// follows reports whether some events are new, and names those that are missing before them.
func (v *Verifier) follows(first, last int64) bool {
	if first <= v.seen {
		v.Fail(first, "Event %d stands where the log has no place for it.", first)
		return false
	}
	if first > v.seen+1 {
		v.Fail(v.seen+1, "%s missing.", eventsAre(v.seen+1, first-1))
	}
	v.seen = last
	if last > v.Signed {
		v.Unsigned++
	}
	return true
}

// Skip passes over the events from before the log, up to a number, that wait to be taken in.
func (v *Verifier) Skip(last int64) {
	if v.seen >= v.Signed && last > v.seen {
		v.Unsigned += last - v.seen
		v.seen, v.began = last, latestTime()
	}
}

// latestTime is the latest that an honest server's clock can show.
func latestTime() time.Time { return time.Now().Add(clockSlack) }

func eventsAre(first, last int64) string {
	if first == last {
		return fmt.Sprintf("Event %d is", first)
	}
	return fmt.Sprintf("Events %d to %d are", first, last)
}

// heed takes note of the events that speak of the log itself. Only signed ones allow anything.
func (v *Verifier) heed(e *Event) {
	switch {
	case e.Type == wire.EventLogStarted:
		takenIn := detailsOf[Beginning](e).TakenIn
		if v.TakenIn > 0 || takenIn > v.Signed {
			v.Fail(1, "The events up to %d lost their checkpoint after they were taken in, and may have been changed.", takenIn)
		}
		v.TakenIn, v.began = takenIn, time.UnixMicro(e.Time)
	case e.Number > v.Signed:
	case e.Type == wire.EventEventsPruned:
		// A pruning that is dated ahead allows no more than one of now.
		when := min(e.Time, latestTime().UnixMicro())
		retention := max(detailsOf[Pruning](e).RetentionSeconds, 0)
		if before := time.UnixMicro(when - int64(retention*1e6)); before.After(v.prunedBefore) {
			v.prunedBefore, v.RetentionSeconds = before, retention
		}
	case e.Type == wire.EventEventsRedacted:
		for _, allowed := range detailsOf[Redaction](e).Events {
			if digest, waits := v.redacted[allowed.Number]; waits && digest == allowed.Digest {
				delete(v.redacted, allowed.Number)
				v.checkRedaction(allowed.Number, e.Number)
			}
		}
	}
}

// checkRedaction refuses one that came after a kept checkpoint, since the key alone vouches for it.
func (v *Verifier) checkRedaction(event, by int64) {
	between := func(c Checkpoint) bool { return event <= c.Size && c.Size < by }
	if !v.options.AllowRedactions && slices.ContainsFunc(v.options.Kept, between) {
		v.Fail(event, "Event %d was changed after the kept checkpoint, by the redaction that event %d records. "+
			"If an upgrade explains that, add --allow-redactions.", event, by)
	}
}

// Gap checks the next run of events that are not stored.
func (v *Verifier) Gap(gap Span) {
	first, last := gap.First, gap.Last.Number
	if !gap.IsWellFormed() {
		v.Fail(v.seen+1, "The record of the events that were pruned after event %d was changed.", v.seen)
		return
	}
	if !v.follows(first, last) {
		return
	}
	switch {
	case last > v.Signed:
		v.Fail(max(first, v.Signed+1), "%s missing.", eventsAre(max(first, v.Signed+1), last))
	case gap.IsPruned():
		v.Pruned += last - first + 1
		if v.newestGap.Number == 0 || gap.Last.Time >= v.newestGap.Time {
			v.newestGap = gap.Last
		}
	case gap.IsAbsent():
		v.began = latestTime()
	case gap.Last.Digest == Hash{}:
		v.Fail(first, "%s not signed, having been removed, changed or forged first.", eventsAre(first, last))
	default:
		v.Fail(gap.Last.LastLasting, "Event %d is missing, and is of a kind that no retention ends.", gap.Last.LastLasting)
	}
	v.extend(gap)
}

func (v *Verifier) extend(next Span) {
	last := v.tree.Last
	if next.First != last.Number+1 {
		return
	}
	v.tree.Extend(next, func(node Node) {
		if v.OnNode != nil && node.End < v.Signed {
			v.OnNode(node, last)
		}
	})
	v.compareRoots()
}

func (v *Verifier) compareRoots() {
	for ; len(v.due) > 0 && v.due[0].Size <= v.tree.Size(); v.due = v.due[1:] {
		c := v.due[0]
		switch {
		case c.Size < v.tree.Size():
			v.Fail(c.Size, "Event %d is missing, with its hash, so the checkpoint that ends with it cannot be checked.", c.Size)
		case c.Root == v.tree.Root():
			v.proved = c.Size
			if c.isKept {
				v.Kept++
			}
		case v.Faults == 0:
			v.Fail(min(v.proved+1, c.Size), "The log differs from %s: one of the events %d to %d was changed, and its hash with it.%s",
				c.name(), min(v.proved+1, c.Size), c.Size, c.ifRestored())
		}
	}
}

func (c dueCheckpoint) name() string {
	if c.isKept {
		return "the kept checkpoint"
	}
	return "its own checkpoint"
}

// ifRestored gives the innocent cause of a log that differs from a kept checkpoint.
func (c dueCheckpoint) ifRestored() string {
	if !c.isKept {
		return ""
	}
	return " If the data was restored from a backup of fewer events, later ones have taken their ids."
}

// CompleteSince returns a time from which the log has every event that there was.
func (v *Verifier) CompleteSince() time.Time {
	if v.began.After(v.prunedBefore) {
		return v.began
	}
	return v.prunedBefore
}

// Finish makes the checks that need the whole log.
func (v *Verifier) Finish() {
	if len(v.due) > 0 {
		if c := v.due[len(v.due)-1]; c.Size > v.seen {
			v.Fail(v.seen+1, "%s missing: the log ends short of %s.%s", eventsAre(v.seen+1, c.Size), c.name(), v.ifOlder())
		} else if v.Faults == 0 {
			v.Fail(v.tree.Size()+1, "Event %d has lost its hash, though %s covers it.", v.tree.Size()+1, c.name())
		}
	}
	for event := range v.redacted {
		v.Fail(event, "Event %d was changed, and no event records its redaction.", event)
	}
	if v.Pruned == 0 {
		return
	}
	event := v.newestGap.Number
	v.NewestPruned = time.UnixMicro(v.newestGap.Time).UTC()
	when := v.NewestPruned.Format(time.RFC3339)
	switch {
	// Any other fault may be the loss of the event that allowed the pruning.
	case !v.NewestPruned.Before(v.prunedBefore) && v.Faults == 0:
		v.Fail(event, "Event %d, of %s, is missing, and no recorded pruning reaches it.", event, when)
	case v.options.Retention > 0 && time.Since(v.NewestPruned) < v.options.Retention:
		v.Fail(event, "Event %d, of %s, was pruned before the retention that you gave was over. It is the newest of %d that were pruned.", event, when, v.Pruned)
	}
}

// ifOlder gives the innocent cause of a log that is whole, and shorter than a kept checkpoint.
func (v *Verifier) ifOlder() string {
	if v.seen < v.Signed {
		return ""
	}
	return fmt.Sprintf(" If this is an export or a backup from before that, leave out the checkpoints of more than %d events. Of the others, %d agree.", v.seen, v.Kept)
}

// Unmatched returns a report for each log that has a kept checkpoint and is not among those checked.
func Unmatched(checked []Report, kept []Checkpoint) (missing []Report) {
	for _, c := range kept {
		isIts := func(r Report) bool { return r.Origin == c.Origin }
		if !slices.ContainsFunc(checked, isIts) && !slices.ContainsFunc(missing, isIts) {
			report := Report{Origin: c.Origin}
			report.Fail(1, "The log of the kept checkpoint is not here, from event 1 on: it was replaced, or the checkpoint is another workspace's.")
			missing = append(missing, report)
		}
	}
	return missing
}
