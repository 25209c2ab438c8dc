package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/callward-dev/callward/internal/auth"
	"github.com/callward-dev/callward/internal/glob"
	"github.com/callward-dev/callward/internal/store"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// Observed lists what agents have used that awaits a person.
func (r *Registry) Observed(ctx context.Context, caller *auth.Caller, paging wire.Paging) (page wire.Page[wire.Observed], err error) {
	if err := caller.Require(wire.RoleDeveloper); err != nil {
		return page, err
	}
	reader := r.Store.Read(ctx, caller.Workspace)
	skills, err := reader.ObservedSkills(paging)
	if err != nil {
		return page, err
	}
	page.NextCursor = skills.NextCursor
	for _, stored := range skills.Items {
		uses, err := reader.Uses(stored.Skill.ID)
		if err != nil {
			return page, err
		}
		if observed := describeObserved(&stored.Skill, uses); observed.AwaitsReview || len(observed.Tools) > 0 {
			page.Items = append(page.Items, observed)
		}
	}
	return page, nil
}

func describeObserved(s *skill.Skill, uses []wire.ToolUse) wire.Observed {
	observed := wire.Observed{
		ID: s.ID, Name: s.Name, Kind: s.Kind, Mode: s.Mode, Digest: s.Digest, ScanVerdict: s.ScanVerdict, RiskScore: s.RiskScore,
		Capabilities: s.Capabilities, Hosts: s.Scopes.Network, AwaitsReview: s.AwaitsFirstReview(), Tools: uses,
	}
	if declared := s.AllowedKeys(); !observed.AwaitsReview {
		observed.Tools = slices.DeleteFunc(uses, func(use wire.ToolUse) bool { return glob.MatchAny(declared, use.Tool) })
	}
	for _, use := range observed.Tools {
		observed.Calls += use.Calls
	}
	return observed
}

// Adopt reviews several skills in one step, or none of them.
func (r *Registry) Adopt(ctx context.Context, caller *auth.Caller, adoption wire.Adoption) (page wire.Page[skill.Skill], err error) {
	mode := cmp.Or(adoption.Mode, skill.ModeAllow)
	if err := cmp.Or(caller.Require(wire.RoleDeveloper), mode.Validate(), wire.ValidateNote(adoption.Note)); err != nil {
		return page, err
	}
	if count := len(adoption.Skills); count < 1 || count > wire.MaxPageSize {
		return page, problem.Invalid("skills", "must have from 1 to %d entries", wire.MaxPageSize)
	}
	err = r.Store.Write(ctx, caller.Workspace, func(tx *store.Tx) error {
		for i, seen := range adoption.Skills {
			stored, err := tx.Skill(seen.ID)
			if err != nil {
				return err
			}
			err = cmp.Or(mayChange(caller, stored.Skill.Source), requireSeen(fmt.Sprintf("skills[%d].digest", i), &stored.Skill, seen.Digest))
			if err == nil {
				err = accept(tx, caller, stored, wire.ReviewRequest{Mode: mode, Note: adoption.Note})
			}
			if err != nil {
				return err
			}
			page.Items = append(page.Items, *masked(stored.Skill))
		}
		return nil
	})
	return page, err
}

// requireSeen refuses a review of another version than the stored one.
func requireSeen(field string, s *skill.Skill, digest string) error {
	if s.Digest != digest {
		return problem.At(problem.StatusConflict, field, "%q has changed since you read it; read it again, and review %s", s.Name, s.Digest)
	}
	return nil
}
