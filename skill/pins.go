package skill

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Pins remembers what an MCP server has said of itself, so that a later change is noticed. Once stored
// it is never changed in place.
type Pins struct {
	// Tools is nil until the server's first whole listing.
	Tools map[string]Pin `json:"tools,omitzero"`
	// Instructions is nil until the server has first introduced itself.
	Instructions *Pin `json:"instructions,omitzero"`
	// Findings and Band are the worst that a person has allowed in any version.
	Findings []FindingID `json:"findings,omitempty"`
	Band     Band        `json:"band,omitempty"`
	// Signed is nil unless a listing has changed the manifest of a record with a signature.
	Signed *Signed `json:"signed,omitzero"`
}

// Signed keeps the manifest that a signature was given with, which listings have since added to.
type Signed struct {
	Signature string         `json:"signature"`
	Manifest  jsontext.Value `json:"manifest"`
	// Learnt is the hash of the manifest that the listings made of it.
	Learnt string `json:"learnt"`
}

// AsSigned returns the record that a signature is checked against: without what listings have added, as
// long as nothing else has changed the manifest or the signature.
func (p *Pins) AsSigned(record Record) *Record {
	if p != nil && p.Signed != nil && p.Signed.Signature == record.Signature && p.Signed.Learnt == hashOf(record.Manifest) {
		record.Manifest = p.Signed.Manifest
	}
	return &record
}

// Pin follows one tool's definition, or the instructions, by the hashes of its versions.
type Pin struct {
	// Listed is the latest version. It has drifted if it is not Baseline, which is empty for a new tool.
	Listed   string `json:"listed"`
	Baseline string `json:"baseline,omitempty"`
	// Allowed lists the versions that a person has reviewed and allowed.
	Allowed []string `json:"allowed,omitempty"`
	// Before and After are the texts of Baseline and Listed, kept while those differ.
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// Drifted reports whether the latest version awaits a review.
func (p Pin) Drifted() bool { return p.Listed != p.Baseline }

// moved returns the pin after the server has listed next, whose hash is given, in place of previous.
func (p Pin) moved(hash string, previous, next jsontext.Value, first bool) Pin {
	if first || hash == p.Baseline || slices.Contains(p.Allowed, hash) {
		return Pin{Listed: hash, Baseline: hash, Allowed: p.Allowed}
	}
	if !p.Drifted() && p.Baseline != "" {
		p.Before = previous
	}
	p.Listed, p.After = hash, next
	return p
}

func (p Pin) reviewed(mode Mode) Pin {
	allowed := p.Allowed
	if mode == ModeAllow && !slices.Contains(allowed, p.Listed) {
		allowed = append(slices.Clip(allowed), p.Listed)
	}
	return Pin{Listed: p.Listed, Baseline: p.Listed, Allowed: allowed}
}

func (p *Pins) clone() *Pins {
	if p == nil {
		return &Pins{}
	}
	pins := *p
	pins.Tools = maps.Clone(p.Tools)
	return &pins
}

// reviewed returns the pins after a review. Only what was allowed may come back later without drift.
func (p *Pins) reviewed(review *Review) *Pins {
	if p == nil {
		return nil
	}
	pins := p.clone()
	for name, pin := range pins.Tools {
		pins.Tools[name] = pin.reviewed(review.Mode)
	}
	if pins.Instructions != nil {
		pins.Instructions = new(pins.Instructions.reviewed(review.Mode))
	}
	if review.Mode == ModeAllow {
		pins.Findings = union(pins.Findings, review.Findings)
		if review.Band.Above(pins.Band) {
			pins.Band = review.Band
		}
	}
	return pins
}

func union(a, b []FindingID) []FindingID {
	seen := make(map[FindingID]bool, len(a)+len(b))
	return slices.DeleteFunc(slices.Concat(a, b), func(id FindingID) bool {
		drop := seen[id] || id.Kind == ToolDrift
		seen[id] = true
		return drop
	})
}

// addDrift gives a fresh scan a finding for each drift, which no scan can see.
func (r *Report) addDrift(pins *Pins) {
	s := &r.Skill
	drifts := pins.Drift()
	if len(drifts) == 0 {
		return
	}
	findings := slices.Clone(r.Findings)
	for _, drift := range drifts {
		finding := Finding{
			Kind: ToolDrift, Severity: ToolDrift.Severity(), Target: drift.Tool, Location: "manifest.tools",
			Message: fmt.Sprintf("The server changed its definition of %q.", drift.Tool),
			Remedy:  "Read the difference, then review the server.",
		}
		switch {
		case drift.Tool == "":
			finding.Target, finding.Location, finding.Message = "instructions", "manifest.instructions", "The server changed its instructions."
		case pins.Tools[drift.Tool].Baseline == "":
			finding.Message = fmt.Sprintf("The server lists a new tool, %q.", drift.Tool)
		}
		findings = append(findings, finding)
	}
	r.weigh(Evidence{Findings: findings, Capabilities: s.Capabilities, Publisher: s.Publisher})
}
