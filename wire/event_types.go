package wire

import "github.com/callward-dev/callward/problem"

// EventTypes returns every type of event that is stored.
func EventTypes() []EventType {
	return []EventType{
		EventDecision,
		EventApprovalCreated, EventApprovalPartlyApproved, "approval_approved", "approval_rejected", "approval_used", "approval_expired", "approval_revoked",
		EventResultRedacted, EventRunTainted,
		"skill_registered", "skill_detected", "skill_listed", "skill_updated", "skill_rescanned", "skill_reviewed", "skill_removed",
		EventSkillDegraded, EventSkillQuarantined, "skill_anomaly",
		"policy_updated", "policy_drafted", "policy_removed", "settings_changed", "key_created", "key_revoked", "session_opened", "console_opened",
		"person_added", "person_changed", "person_deactivated", "person_removed", "person_restored", "group_set", "group_removed",
		"oauth_grant_reused",
		EventConnected, EventDisconnected, EventOAuthClientSet, EventOAuthClientRemoved,
		"publisher_added", "publisher_removed", "upstream_set", "upstream_removed", "webhook_created", "webhook_deleted",
		"webhook_resumed", "workspace_created", "secret_key_rotated", "events_exported", EventKeyRefused, EventSignInRefused,
		EventLogStarted, EventEventsPruned, EventRetentionChanged, EventEventsRedacted,
	}
}

// Validate refuses a type that no event has. As a filter, it would make it seem that nothing happened.
func (t EventType) Validate() error { return problem.OneOf("type", t, EventTypes()...) }
