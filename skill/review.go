package skill

import (
	"slices"
	"time"
)

// Review is a person's choice of a mode, with what they saw when they made it.
type Review struct {
	By       string      `json:"by"`
	Time     time.Time   `json:"time"`
	Mode     Mode        `json:"mode"`
	Digest   string      `json:"digest"`
	Band     Band        `json:"band"`
	Findings []FindingID `json:"findings"`
	Note     string      `json:"note,omitempty"`
}

// Accept records a person's review, which is the only way to loosen a mode. The reviewed version is
// the one to differ from afterwards, so drift findings end here.
func (r *Report) Accept(mode Mode, by, note string, now time.Time) {
	s := &r.Skill
	review := &Review{By: by, Time: now, Mode: mode, Digest: s.Digest, Band: s.RiskBand, Note: note}
	for _, finding := range r.Findings {
		review.Findings = append(review.Findings, finding.ID())
	}
	s.Review, s.Reviewed, s.Mode, s.ModeSetBy, s.Reputation = review, true, mode, SetByPerson, 0
	s.Pins = s.Pins.reviewed(review)
	kept := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Kind == ToolDrift })
	r.weigh(Evidence{Findings: kept, Capabilities: s.Capabilities, Publisher: s.Publisher})
}

// Follow makes a fresh scan the successor of a stored skill. The mode stays while the review covers
// what was scanned, and otherwise can only tighten.
func (r *Report) Follow(stored *Skill) {
	s := &r.Skill
	s.Pins = stored.Pins
	r.addDrift(stored.Pins)
	s.ID, s.CreatedAt, s.Review = stored.ID, stored.CreatedAt, stored.Review
	s.Mode, s.ModeSetBy = stored.Mode, stored.ModeSetBy
	s.Reviewed = stored.Review.covers(r)
	s.SetReputation(stored.Reputation)
	s.deriveMode()
	if !s.Reviewed {
		s.Tighten(s.DerivedMode, SetByScan)
	}
}

// Tighten sets the mode if it is stricter than the present one.
func (s *Skill) Tighten(mode Mode, by Setter) {
	if mode.StricterThan(s.Mode) {
		s.Mode, s.ModeSetBy = mode, by
	}
}

func (review *Review) covers(report *Report) bool {
	return review != nil && review.Digest == report.Skill.Digest && review.Foresaw(report)
}

// Foresaw reports whether a scan has no finding that the review did not, and no higher band.
func (review *Review) Foresaw(report *Report) bool {
	if report.Skill.RiskBand.Above(review.Band) {
		return false
	}
	seen := make(map[FindingID]bool, len(review.Findings))
	for _, id := range review.Findings {
		seen[id] = true
	}
	return !slices.ContainsFunc(report.Findings, func(f Finding) bool { return !seen[f.ID()] })
}
