package store

import (
	"time"

	"github.com/callward-dev/callward/wire"
)

// maxUsesPerSkill bounds what made-up tool names can make the store keep.
const maxUsesPerSkill = 1000

// AddUses counts calls of a skill's tools that await a person.
func (tx *Tx) AddUses(skillID int64, uses []wire.ToolUse) error {
	var count int
	if err := scanOne(tx, "SELECT count(*) FROM tool_uses WHERE workspace_id = $1 AND skill_id = $2", []any{tx.Workspace, skillID}, &count); err != nil {
		return err
	}
	for _, use := range uses {
		args := []any{tx.Workspace, skillID, use.Tool, use.Calls, micros(use.LastSeen)}
		result, err := tx.exec("UPDATE tool_uses SET calls = calls + $4, last_seen = $5 WHERE workspace_id = $1 AND skill_id = $2 AND tool = $3", args...)
		if err != nil {
			return err
		}
		known, err := result.RowsAffected()
		if err == nil && known == 0 && count < maxUsesPerSkill {
			count++
			_, err = tx.exec("INSERT INTO tool_uses (workspace_id, skill_id, tool, calls, last_seen) VALUES ($1, $2, $3, $4, $5)", args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ForgetUses drops the counts of a skill, once a person has looked at it.
func (tx *Tx) ForgetUses(skillID int64) error {
	_, err := tx.exec("DELETE FROM tool_uses WHERE workspace_id = $1 AND skill_id = $2", tx.Workspace, skillID)
	return err
}

// Uses returns the counts of a skill, the most called first.
func (r *Reader) Uses(skillID int64) ([]wire.ToolUse, error) {
	return scanAll(r, "SELECT tool, calls, last_seen FROM tool_uses WHERE workspace_id = $1 AND skill_id = $2 ORDER BY calls DESC, tool",
		[]any{r.Workspace, skillID}, func(u *wire.ToolUse) []any { return []any{&u.Tool, &u.Calls, timeColumn{&u.LastSeen}} })
}

// timeColumn reads a time that micros wrote.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(column any) error {
	if value, _ := column.(int64); value != 0 {
		*c.into = time.UnixMicro(value).UTC()
	}
	return nil
}

// ObservedSkills lists the skills that await their first review or have counted uses, oldest first.
func (r *Reader) ObservedSkills(paging wire.Paging) (wire.Page[*Skill], error) {
	p, err := newPager(paging)
	if err != nil {
		return wire.Page[*Skill]{}, err
	}
	skills, err := r.skills(r.filter().and(`deleted_at = 0 AND id > ? AND id IN (
		SELECT id FROM skills WHERE workspace_id = $1 AND awaits_review = 1 AND deleted_at = 0
		UNION SELECT skill_id FROM tool_uses WHERE workspace_id = $1)`, p.cursor), " ORDER BY id"+p.limit())
	return pageOf(p, skills, func(s **Skill) int64 { return (*s).Skill.ID }), err
}
