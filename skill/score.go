package skill

import "slices"

// Capability is a power that raises a record's risk.
type Capability string

// The capabilities.
const (
	CapShell   Capability = "shell"
	CapEval    Capability = "eval"
	CapFSWrite Capability = "fs_write"
	CapSecrets Capability = "secrets"
	CapNetwork Capability = "network"
)

var capabilityPoints = []struct {
	capability Capability
	points     int
}{{CapShell, 30}, {CapEval, 30}, {CapFSWrite, 25}, {CapSecrets, 25}, {CapNetwork, 20}}

var findingPoints = []struct {
	kind       FindingKind
	each, most int
}{{ToolCreep, 10, 20}, {PromptInjection, 10, 20}, {NetworkEgress, 5, 15}, {DataScope, 5, 10}, {Unsigned, 15, 15}}

const (
	signedPoints  = -10
	noErrorPoints = -5
)

// ScorePart is one addition to a score, or one deduction.
type ScorePart struct {
	Name   string `json:"name"`
	Points int    `json:"points"`
}

func scoreParts(capabilities []Capability, findings []Finding, signed bool) []ScorePart {
	parts := []ScorePart{}
	for _, row := range capabilityPoints {
		if slices.Contains(capabilities, row.capability) {
			parts = append(parts, ScorePart{string(row.capability), row.points})
		}
	}
	counts := map[FindingKind]int{}
	for _, finding := range findings {
		counts[finding.Kind]++
	}
	for _, row := range findingPoints {
		if count := counts[row.kind]; count > 0 {
			parts = append(parts, ScorePart{string(row.kind), min(count*row.each, row.most)})
		}
	}
	if signed {
		parts = append(parts, ScorePart{"trusted_signature", signedPoints})
	}
	if verdictOf(findings) != VerdictBlocked {
		parts = append(parts, ScorePart{"no_error_findings", noErrorPoints})
	}
	return parts
}

// ClampScore brings a sum of points into the range of a score.
func ClampScore(points int) int { return min(max(points, 0), 100) }

// Band is a named range of scores.
type Band string

// The bands, from low risk to high.
const (
	BandLow      Band = "low"
	BandMedium   Band = "medium"
	BandHigh     Band = "high"
	BandCritical Band = "critical"
)

// BandOf returns the band that a score falls in.
func BandOf(score int) Band {
	switch {
	case score <= 25:
		return BandLow
	case score <= 50:
		return BandMedium
	case score <= 75:
		return BandHigh
	default:
		return BandCritical
	}
}

// Above reports whether b is a riskier band than other.
func (b Band) Above(other Band) bool {
	order := []Band{BandLow, BandMedium, BandHigh, BandCritical}
	return slices.Index(order, b) > slices.Index(order, other)
}
