package store

import (
	"slices"

	"github.com/callward-dev/callward/wire"
)

// routineEvents come with calls and sign-ins, whoever makes them.
var routineEvents = []wire.EventType{
	wire.EventDecision, wire.EventApprovalCreated, "approval_used",
	"session_opened", "console_opened", "skill_detected", "skill_listed", "skill_anomaly", wire.EventResultRedacted, wire.EventRunTainted,
	wire.EventKeyRefused, wire.EventSignInRefused,
	// A later pruning allows all that an earlier one did.
	wire.EventEventsPruned,
}

// keeping is what an event itself says about whether it outlasts the retention.
type keeping struct {
	lasts bool
	// ifPerson, if set, is a key. The event lasts unless that is an agent's or a session.
	ifPerson int64
}

func keepingOf(event *wire.Event) keeping {
	switch {
	case slices.Contains(routineEvents, event.Type):
		return keeping{}
	case event.Type == "approval_expired":
		return keeping{lasts: isFormerRevocation(event)}
	}
	return keeping{lasts: event.Actor.KeyID == 0, ifPerson: event.Actor.KeyID}
}

func (e *storedEvent) keeping() keeping {
	if slices.Contains(routineEvents, wire.EventType(e.terms[typeField])) {
		return keeping{}
	}
	event := e.decode()
	if event.Damaged {
		return keeping{lasts: true}
	}
	return keepingOf(&event)
}

// isLasting is settled once, into the event's stamp. No later change to a key can make it prunable.
func (r *Reader) isLasting(k keeping) (bool, error) {
	if k.ifPerson == 0 {
		return k.lasts, nil
	}
	var people int
	err := scanOne(r, "SELECT count(*) FROM api_keys WHERE workspace_id = $1 AND id = $2 AND parent_id = 0 AND role <> 'agent'", []any{r.Workspace, k.ifPerson}, &people)
	return people > 0, err
}
