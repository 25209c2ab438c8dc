package store

import (
	"time"

	"github.com/go-json-experiment/json"
)

// Pass lets a call that was allowed be decided once more, as the same call.
type Pass struct {
	// EventID is the decision that the pass follows, and FirstEventID the one that began the call.
	EventID      int64  `json:"event_id"`
	FirstEventID int64  `json:"first_event_id"`
	KeyID        int64  `json:"key_id"`
	Fingerprint  string `json:"fingerprint"`
	RunID        string `json:"run_id,omitempty"`
	// Token is a continuation's. A pass that a hook left has none.
	Token string `json:"token,omitempty"`
	// Seen lists the entry points that have decided the call.
	Seen []string `json:"seen"`
	// ApprovalID is the approval that let the call run, if it needed one.
	ApprovalID string    `json:"approval_id,omitempty"`
	SpentBy    int64     `json:"spent_by,omitzero"`
	ExpiresAt  time.Time `json:"expires_at"`
}

// OpenPasses returns the unspent passes of one call, oldest first.
func (r *Reader) OpenPasses(keyID int64, fingerprint, token string) ([]Pass, error) {
	return scanAll(r, `SELECT detail FROM passes WHERE workspace_id = $1 AND key_id = $2 AND fingerprint = $3 AND spent_by = 0
		AND token = $4 AND expires_at > $5 ORDER BY event_id + 0 LIMIT 64`, []any{r.Workspace, keyID, fingerprint, token, micros(Now())}, detail[Pass])
}

// PassesSpentBy returns the pass that a decision used up, if it used one.
func (r *Reader) PassesSpentBy(keyID int64, fingerprint string, eventID int64) ([]Pass, error) {
	return scanAll(r, "SELECT detail FROM passes WHERE workspace_id = $1 AND key_id = $2 AND fingerprint = $3 AND spent_by = $4",
		[]any{r.Workspace, keyID, fingerprint, eventID}, detail[Pass])
}

// InsertPass stores a pass, unless its decision has had one already.
func (tx *Tx) InsertPass(p *Pass) error {
	encoded, err := json.Marshal(p)
	if err == nil {
		_, err = tx.exec(`INSERT INTO passes (workspace_id, event_id, token, key_id, fingerprint, spent_by, expires_at, detail)
			VALUES ($1, $2, $3, $4, $5, 0, $6, $7) ON CONFLICT DO NOTHING`, tx.Workspace, p.EventID, p.Token, p.KeyID, p.Fingerprint, micros(p.ExpiresAt), encoded)
	}
	return err
}

// UpdatePass stores who has seen a pass, and whether it is spent.
func (tx *Tx) UpdatePass(p *Pass) error {
	encoded, err := json.Marshal(p)
	if err == nil {
		_, err = tx.exec("UPDATE passes SET spent_by = $3, detail = $4 WHERE workspace_id = $1 AND event_id = $2", tx.Workspace, p.EventID, p.SpentBy, encoded)
	}
	return err
}
