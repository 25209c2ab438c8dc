package wire

import "time"

// The events that speak of the log itself.
const (
	// EventLogStarted follows the events from before an upgrade, once they have been taken in.
	EventLogStarted EventType = "log_started"
	// EventEventsPruned comes before the events that are older than the retention are deleted.
	EventEventsPruned EventType = "events_pruned"
	// EventRetentionChanged comes before the first pruning under another retention, and outlasts it.
	EventRetentionChanged EventType = "retention_changed"
	// EventEventsRedacted comes before secrets are taken out of signed events.
	EventEventsRedacted EventType = "events_redacted"
)

// Checkpoint is the signed state of a workspace's audit log.
type Checkpoint struct {
	// Text is the checkpoint to keep, in the C2SP tlog-checkpoint form.
	Text string `json:"checkpoint"`
	// Size is the id of the last event that it covers.
	Size int64 `json:"size"`
	// VerifierKey is the log's public key, as tools for signed notes take it.
	VerifierKey string `json:"verifier_key"`
}

// InclusionProof shows that a checkpoint covers one event.
type InclusionProof struct {
	// Text is in the C2SP tlog-proof form, with the event as its extra data.
	Text string `json:"proof"`
}

// LogStatus says how far a workspace's audit log is signed.
type LogStatus struct {
	Signed   int64 `json:"signed"`
	Unsigned int64 `json:"unsigned"`
	// WaitingSince is set while events are unsigned: since when the log has made no progress on them.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	// Problem, if set, is why nothing more can be signed.
	Problem string `json:"problem,omitempty"`
}
