package store

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/wire"
)

const (
	// activityDays is how long the counts of decisions are kept.
	activityDays = 30
	// namesKept bounds a period's row, however many tools and skills were stopped in it.
	namesKept = 64
	// mostPeriods is about how many periods a long time is cut into.
	mostPeriods = 92
	day         = 24 * time.Hour
)

// tally counts the decisions of one period.
type tally struct {
	Verdicts map[wire.Verdict]int64 `json:"verdicts"`
	Tools    map[string]int64       `json:"tools"`
	Skills   map[string]int64       `json:"skills"`
	Cut      bool                   `json:"cut,omitzero"`
}

func newTally() *tally {
	return &tally{Verdicts: map[wire.Verdict]int64{}, Tools: map[string]int64{}, Skills: map[string]int64{}}
}

func (t *tally) add(other *tally) {
	addCounts(t.Verdicts, other.Verdicts)
	addCounts(t.Tools, other.Tools)
	addCounts(t.Skills, other.Skills)
	t.Cut = t.Cut || other.Cut
}

func addCounts[K comparable](to, from map[K]int64) {
	for key, count := range from {
		to[key] += count
	}
}

func (t *tally) dropRarest() {
	for _, counts := range []map[string]int64{t.Tools, t.Skills} {
		if len(counts) > namesKept {
			t.Cut = true
			for _, rare := range ranked(counts)[namesKept:] {
				delete(counts, rare.Name)
			}
		}
	}
}

func ranked(counts map[string]int64) []wire.Stops {
	stops := make([]wire.Stops, 0, len(counts))
	for name, count := range counts {
		stops = append(stops, wire.Stops{Name: name, Count: count})
	}
	slices.SortFunc(stops, func(a, b wire.Stops) int {
		if a.Count != b.Count {
			return cmp.Compare(b.Count, a.Count)
		}
		return cmp.Compare(a.Name, b.Name)
	})
	return stops
}

// tallies holds periods of one length, by their start.
type tallies map[int64]*tally

func startOf(when int64, length time.Duration) int64 { return when - when%length.Microseconds() }

func (periods tallies) at(when int64, length time.Duration) *tally {
	start := startOf(when, length)
	t := periods[start]
	if t == nil {
		t = newTally()
		periods[start] = t
	}
	return t
}

// count adds an event, if it is a decision, to periods of an hour.
func (periods tallies) count(e *storedEvent) {
	if e.terms[typeField] != string(wire.EventDecision) {
		return
	}
	t, verdict := periods.at(e.time, time.Hour), wire.Verdict(e.terms[verdictField])
	t.Verdicts[verdict]++
	if verdict.Runs() {
		return
	}
	t.Tools[e.terms[toolField]]++
	if name := e.terms[skillField]; name != "" {
		t.Skills[name]++
	}
}

// add counts the hours into periods of the length.
func (periods tallies) add(hours tallies, length time.Duration) tallies {
	for start, t := range hours {
		periods.at(start, length).add(t)
	}
	return periods
}

// saveActivity adds a block's decisions to the stored hours and days, unless they were counted before.
func (tx *Tx) saveActivity(block int64, hours tallies) error {
	result, err := tx.exec("UPDATE workspaces SET counted_blocks = $2 WHERE id = $1 AND counted_blocks < $2", tx.Workspace, block+1)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed == 0 {
		return err
	}
	return tx.addActivity(hours)
}

// countEarly counts those of some events whose block is not counted yet, since they are about to be pruned.
func (tx *Tx) countEarly(first, last int64) error {
	var counted int64
	err := scanOne(tx, "SELECT counted_blocks FROM workspaces WHERE id = $1", []any{tx.Workspace}, &counted)
	if err != nil || last < counted*blockSize {
		return err
	}
	hours, err := tx.countHours(tx.eventsBetween(max(first, counted*blockSize), last))
	if err != nil {
		return err
	}
	return tx.addActivity(hours)
}

func (r *Reader) countHours(where *filter) (tallies, error) {
	hours := tallies{}
	return hours, r.eachStored(where, "", false, func(e *storedEvent) error {
		hours.count(e)
		return nil
	})
}

func (tx *Tx) addActivity(hours tallies) error {
	for _, length := range []time.Duration{time.Hour, day} {
		for start, t := range (tallies{}).add(hours, length) {
			if err := tx.addToPeriod(length, start, t); err != nil {
				return err
			}
		}
		_, err := tx.exec("DELETE FROM activity WHERE workspace_id = $1 AND length = $2 AND start < $3",
			tx.Workspace, length.Microseconds(), micros(Now().Add(-activityDays*length)))
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) addToPeriod(length time.Duration, start int64, t *tally) error {
	args := []any{tx.Workspace, length.Microseconds(), start}
	var stored tally
	err := scanOne(tx, "SELECT detail FROM activity WHERE workspace_id = $1 AND length = $2 AND start = $3", args, jsonColumn{&stored})
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	t.add(&stored)
	t.dropRarest()
	encoded, err := json.Marshal(t)
	if err == nil {
		_, err = tx.exec(`INSERT INTO activity (workspace_id, length, start, detail) VALUES ($1, $2, $3, $4)
			ON CONFLICT (workspace_id, length, start) DO UPDATE SET detail = excluded.detail`, append(args, encoded)...)
	}
	return err
}

// Activity sums up the decisions that a query matches, with the most stopped tools and skills.
func (r *Reader) Activity(query wire.ActivityQuery, most int) (wire.Activity, error) {
	if query.Since == "" && query.Until == "" {
		query.Days = cmp.Or(query.Days, 1)
	}
	s, err := newSearch(query)
	if err != nil {
		return wire.Activity{}, err
	}
	end := cmp.Or(s.until, Now())
	if s.since.IsZero() {
		s.since = end.Add(-day)
	}
	length := time.Hour
	if span := end.Sub(s.since); span > 2*day || query.Days > 1 {
		length = (1 + span/(mostPeriods*day)) * day
	}
	periods, err := r.countDecisions(s, query, length)
	if err != nil {
		return wire.Activity{}, err
	}
	activity, total := wire.Activity{PeriodSeconds: int64(length.Seconds())}, newTally()
	for start := startOf(micros(s.since), length); start < micros(end); start += length.Microseconds() {
		t := periods.at(start, length)
		total.add(t)
		activity.Periods = append(activity.Periods, wire.Period{Start: time.UnixMicro(start).UTC(), Verdicts: t.Verdicts})
	}
	activity.Tools, activity.Skills = ranked(total.Tools)[:min(most, len(total.Tools))], ranked(total.Skills)[:min(most, len(total.Skills))]
	activity.AtLeast = total.Cut
	return activity, nil
}

// countDecisions reads the stored counts where they answer the query, and otherwise each event that matches.
func (r *Reader) countDecisions(s *search, query wire.ActivityQuery, length time.Duration) (tallies, error) {
	if query.Days > 0 && s.until.IsZero() && (!s.hasTerms() || s.wanted == [fieldCount]string{typeField: string(wire.EventDecision)}) {
		return r.periodsSince(micros(s.since), length)
	}
	hours := tallies{}
	s.batch = 512
	s.visit = func(e *storedEvent) bool {
		hours.count(e)
		return true
	}
	err := s.run(r, maxEventNumber)
	return tallies{}.add(hours, length), err
}

// periodsSince reads the stored counts, and adds the events that are not indexed yet.
func (r *Reader) periodsSince(first int64, length time.Duration) (tallies, error) {
	// One statement reads the counts and how far they reach, so that no block counts twice or not at all.
	periods, counted := tallies{}, int64(0)
	err := r.query(`SELECT w.counted_blocks, a.start, a.detail FROM workspaces w
		LEFT JOIN activity a ON a.workspace_id = w.id AND a.length = $2 AND a.start >= $3 WHERE w.id = $1`,
		[]any{r.Workspace, length.Microseconds(), first}, func(rows *sql.Rows) error {
			var start sql.NullInt64
			var encoded []byte
			if err := rows.Scan(&counted, &start, &encoded); err != nil || !start.Valid {
				return err
			}
			return json.Unmarshal(encoded, periods.at(start.Int64, length))
		})
	if err != nil {
		return nil, err
	}
	hours, err := r.countHours(r.eventsBetween(counted*blockSize, maxEventNumber).and("time >= ?", first))
	return periods.add(hours, length), err
}

// PendingCount returns how many calls wait for a person, counting no further than most.
func (r *Reader) PendingCount(most int) (count int, err error) {
	err = scanOne(r, "SELECT count(*) FROM (SELECT 1 FROM approvals WHERE workspace_id = $1 AND state = 'pending' AND expires_at > $2 LIMIT $3) AS waiting",
		[]any{r.Workspace, micros(Now()), most}, &count)
	return count, err
}

// PendingAround returns the waiting calls that were held just after and just before an approval. Each may be nil.
func (r *Reader) PendingAround(approval *Approval) (newer, older *Approval, err error) {
	nearest := func(side, order string) (*Approval, error) {
		where := r.filter().and("state = 'pending' AND expires_at + 0 > ? AND id "+side+" ?", micros(Now()), approval.Number)
		found, err := r.approvals(where, " ORDER BY id "+order+" LIMIT 1")
		if len(found) == 0 {
			return nil, err
		}
		return found[0], err
	}
	if newer, err = nearest(">", "ASC"); err == nil {
		older, err = nearest("<", "DESC")
	}
	return newer, older, err
}
