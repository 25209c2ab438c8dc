package store

import "time"

// cancellationLifetime is far longer than a held call goes without looking for its cancellation.
const cancellationLifetime = 10 * time.Minute

// Cancel notes that a key has cancelled one of its MCP requests, and forgets old cancellations.
func (tx *Tx) Cancel(keyID int64, request string) error {
	now := Now()
	_, err := tx.exec("DELETE FROM cancellations WHERE workspace_id = $1 AND time < $2", tx.Workspace, micros(now.Add(-cancellationLifetime)))
	if err == nil {
		_, err = tx.exec(`INSERT INTO cancellations (workspace_id, key_id, request, time) VALUES ($1, $2, $3, $4)
			ON CONFLICT (workspace_id, key_id, request) DO UPDATE SET time = excluded.time`, tx.Workspace, keyID, request, micros(now))
	}
	return err
}

// CancelledSince reports whether the key cancelled the request at that time or later.
func (r *Reader) CancelledSince(keyID int64, request string, since time.Time) (bool, error) {
	var count int64
	err := scanOne(r, "SELECT COUNT(*) FROM cancellations WHERE workspace_id = $1 AND key_id = $2 AND request = $3 AND time >= $4",
		[]any{r.Workspace, keyID, request, micros(since)}, &count)
	return count > 0, err
}
