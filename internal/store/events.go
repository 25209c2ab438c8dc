package store

import (
	"cmp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/wire"
)

const (
	// eventNumberBits is the part of an event's key that numbers it within its workspace.
	eventNumberBits = 40
	maxEventNumber  = 1<<eventNumberBits - 1
	eventColumns    = "id, time, type, verdict, tool_key, skill_key, run_id, detail, stamp"
)

// lastEvent is the number of the last event of a workspace, in a query on its row. Keeping it in that
// row would cost every call one more page to write. A signed or pruned event's number is never given out again.
const (
	lastEvent = `coalesce((SELECT max(e.id) FROM events e WHERE e.id > (workspaces.id << 40) + ` + usedEvent + ` AND e.id < (workspaces.id + 1) << 40)
		- (workspaces.id << 40), ` + usedEvent + `)`
	usedEvent = "CASE WHEN signed_event > pruned_event THEN signed_event ELSE pruned_event END"
)

func (r *Reader) eventKey(number int64) int64 {
	return r.Workspace<<eventNumberBits | min(number, maxEventNumber)
}

// EventRow is an event that is ready to be stored, so that encoding it holds no lock.
type EventRow struct {
	key, time int64
	terms     terms
	detail    []byte
	keeping   keeping
	// stamp is set as the transaction commits.
	stamp []byte
}

// EncodeEvent prepares an event for Append. A decision with no steps reads back with five that passed.
func EncodeEvent(event wire.Event) (*EventRow, error) {
	row := &EventRow{time: micros(event.Time), terms: termsOf(event.Type, event.Verdict, event.Tool, event.Skill, event.RunID), keeping: keepingOf(&event)}
	// These have columns of their own, in the same spelling.
	event.Time, event.Type, event.Verdict, event.RunID = time.Time{}, "", "", ""
	var err error
	row.detail, err = json.Marshal(&event)
	return row, err
}

// decode gives a damaged event what its columns say, so that it is seen and holds up none after it.
func (e *storedEvent) decode() (event wire.Event) {
	if json.Unmarshal(e.detail, &event) != nil {
		event = wire.Event{
			Damaged: true, Tool: e.terms[toolField], Skill: e.terms[skillField],
			Message: "This event is damaged, and cannot be read. `callward audit verify` checks the log.",
		}
	}
	event.ID, event.Time = strconv.FormatInt(e.number(), 10), time.UnixMicro(e.time).UTC()
	event.Type, event.Verdict, event.RunID = wire.EventType(e.terms[typeField]), wire.Verdict(e.terms[verdictField]), e.terms[runField]
	if event.Type == wire.EventDecision && event.Steps == nil && !event.Damaged {
		event.Steps = make([]wire.Step, len(wire.StepNames))
		for i, name := range wire.StepNames {
			event.Steps[i] = wire.Step{Name: name, Result: wire.Allow}
		}
	}
	return event
}

// Append adds an event to the transaction and returns its id. Ids count up in the order of commits.
func (tx *Tx) Append(row *EventRow) int64 {
	tx.lastEvent++
	row.key = tx.eventKey(tx.lastEvent)
	tx.events = append(tx.events, row)
	return tx.lastEvent
}

// Record appends the event of a change, at the present time. details, if not nil, is its evidence.
func (tx *Tx) Record(event wire.Event, details any) (err error) {
	event.Time, event.Sender = Now(), tx.sender
	if details != nil {
		if event.Details, err = json.Marshal(details); err != nil {
			return err
		}
	}
	row, err := EncodeEvent(event)
	if err == nil {
		tx.Append(row)
	}
	return err
}

func (r *Reader) events(where *filter, suffix string) ([]wire.Event, error) {
	var events []wire.Event
	err := r.eachStored(where, suffix, true, func(stored *storedEvent) error {
		events = append(events, stored.decode())
		return nil
	})
	return events, err
}

// eventsBetween selects the workspace's events with numbers from first to last.
func (r *Reader) eventsBetween(first, last int64) *filter {
	return (&filter{}).and("id BETWEEN ? AND ?", r.eventKey(first), r.eventKey(last))
}

// Event returns the event with the id.
func (r *Reader) Event(id string) (wire.Event, error) {
	number, err := strconv.ParseUint(id, 10, eventNumberBits)
	if err != nil {
		return wire.Event{}, notFound("event", id)
	}
	events, err := r.eventsNumbered([]int64{int64(number)})
	if err != nil {
		return wire.Event{}, err
	}
	if len(events) == 0 {
		return wire.Event{}, r.noEvent(int64(number))
	}
	return events[0], nil
}

// noEvent says why an event is not stored.
func (r *Reader) noEvent(number int64) error {
	head, err := r.logHead()
	if err != nil || number < 1 || number > head.signed {
		return cmp.Or(err, notFound("event", number))
	}
	gaps := gapCursor{Reader: r, after: number - 1}
	var covering proof.Span
	if err := gaps.visitUpTo(number, func(gap proof.Span) error { covering = gap; return nil }); err != nil {
		return err
	}
	if covering.IsPruned() || covering.IsAbsent() {
		return problem.New(problem.StatusNotFound, "event %d is no longer stored, being past the retention", number)
	}
	return problem.New(problem.StatusNotFound, "event %d is missing, and no pruning accounts for it; `callward audit verify` says more", number)
}

// eventsNumbered returns those of the events that still exist, newest first.
func (r *Reader) eventsNumbered(numbers []int64) ([]wire.Event, error) {
	return r.events(r.numbered(numbers), " ORDER BY id DESC")
}

// numbered selects the workspace's events with the numbers.
func (r *Reader) numbered(numbers []int64) *filter {
	keys := make([]int64, len(numbers))
	for i, number := range numbers {
		keys[i] = r.eventKey(number)
	}
	return among(&filter{}, "id", keys)
}

// EventsAfter returns up to limit events that follow an id, oldest first. With types, only those count.
// Since ids follow the order of commits, a reader that keeps its last id misses none.
func (r *Reader) EventsAfter(id int64, limit int, types ...wire.EventType) ([]wire.Event, error) {
	where := r.eventsBetween(id+1, maxEventNumber)
	if len(types) > 0 {
		among(where, "type", types)
	}
	return r.events(where, " ORDER BY id LIMIT "+strconv.Itoa(limit))
}

// Events lists events, newest first.
func (r *Reader) Events(query wire.EventQuery) (wire.Page[wire.Event], error) {
	p, err := newPager(query.Paging)
	if err != nil {
		return wire.Page[wire.Event]{}, err
	}
	s, err := newSearch(query)
	if err != nil {
		return wire.Page[wire.Event]{}, err
	}
	var events []wire.Event
	s.batch, s.withDetail = p.size+1, true
	s.visit = func(stored *storedEvent) bool {
		events = append(events, stored.decode())
		return len(events) <= p.size
	}
	err = s.run(r, p.before())
	return pageOf(p, events, EventNumber), err
}

// EventNumber returns a stored event's id as a number.
func EventNumber(event *wire.Event) int64 {
	number, _ := strconv.ParseInt(event.ID, 10, 64) // decode wrote it.
	return number
}
