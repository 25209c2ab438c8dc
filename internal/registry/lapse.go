package registry

import (
	"fmt"
	"slices"

	"github.com/callward-dev/callward/internal/auth"
	"github.com/callward-dev/callward/internal/glob"
	"github.com/callward-dev/callward/internal/store"
	"github.com/callward-dev/callward/skill"
)

// lapseApprovals ends the open approvals of calls that a skill owned or now owns, since the reviewer
// judged them by another version of it.
func lapseApprovals(tx *store.Tx, caller *auth.Caller, s *skill.Skill) error {
	var claimed []string
	if s.Kind == skill.KindMCPServer {
		claimed = s.ToolKeys("*")
	} else if !s.IsPackage() {
		claimed = s.AllowedKeys()
	}
	return tx.ExpireApprovals(func(ref store.ApprovalRef) bool {
		return slices.Contains(ref.Owners, s.ID) || glob.MatchAny(claimed, ref.ToolKey)
	}, nil, caller.Actor(), fmt.Sprintf("The skill %q has changed.", s.Name))
}
