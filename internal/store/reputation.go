package store

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/wire"
)

// Mark is a change to a skill's reputation.
type Mark struct {
	wire.ReputationMark
	// Subject is what the mark is for, and Run who caused it. Both limit how often marks count.
	Subject, Run string
}

// Reputation reads only a skill's reputation.
func (r *Reader) Reputation(skillID int64) (reputation int, err error) {
	err = scanOne(r, "SELECT reputation FROM skills WHERE workspace_id = $1 AND id = $2 AND deleted_at = 0", []any{r.Workspace, skillID}, &reputation)
	return reputation, orNotFound(err, "skill", skillID)
}

// AddMark stores a mark and the reputation that it leaves. Decisions do not depend on either.
func (tx *Tx) AddMark(skillID int64, mark Mark) error {
	encoded, err := json.Marshal(mark.ReputationMark)
	if err == nil {
		_, err = tx.exec("INSERT INTO reputation_marks (workspace_id, skill_id, time, subject, run, points, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)",
			tx.Workspace, skillID, micros(mark.Time), mark.Subject, mark.Run, mark.Points, encoded)
	}
	if err == nil {
		_, err = tx.exec("UPDATE skills SET reputation = $3 WHERE workspace_id = $1 AND id = $2", tx.Workspace, skillID, mark.Reputation)
	}
	return err
}

// MarksSince returns how many marks since a time had the subject, and how many points the run added.
func (r *Reader) MarksSince(skillID int64, since time.Time, subject, run string) (ofSubject, pointsOfRun int, err error) {
	err = scanOne(r, `SELECT count(CASE WHEN subject = $4 THEN 1 END), coalesce(sum(CASE WHEN run = $5 THEN points END), 0)
		FROM reputation_marks WHERE workspace_id = $1 AND skill_id = $2 AND time > $3`,
		[]any{r.Workspace, skillID, micros(since), subject, run}, &ofSubject, &pointsOfRun)
	return ofSubject, pointsOfRun, err
}

// Marks lists a skill's reputation history, newest first.
func (r *Reader) Marks(skillID int64, paging wire.Paging) (wire.Page[wire.ReputationMark], error) {
	p, err := newPager(paging)
	if err != nil {
		return wire.Page[wire.ReputationMark]{}, err
	}
	var ids []int64
	marks, err := scanAll(r, "SELECT detail, id FROM reputation_marks WHERE workspace_id = $1 AND skill_id = $2 AND id < $3 ORDER BY id DESC"+p.limit(),
		[]any{r.Workspace, skillID, p.before()}, func(m *wire.ReputationMark) []any {
			ids = append(ids, 0)
			return []any{jsonColumn{m}, &ids[len(ids)-1]}
		})
	return pageOf(p, marks, func(*wire.ReputationMark) int64 { return ids[p.size-1] }), err
}
