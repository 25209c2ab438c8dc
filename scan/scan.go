// Package scan reviews a skill, MCP server or plugin before it runs. A scan is deterministic, does no
// I/O, runs nothing that it reads, and reports what it could not read.
package scan

import (
	"slices"

	"github.com/callward-dev/callward/scan/internal/code"
	"github.com/callward-dev/callward/skill"
)

// Version is raised whenever a scan's findings can change, so that stored skills are scanned again.
const Version = 14

// Scan validates a record and returns its findings, score and mode. The caller passes what only it can
// know, such as whether a signature is valid, and the scan adds to that.
func Scan(record skill.Record, known skill.Evidence) (skill.Report, error) {
	return (*Cache)(nil).Scan(record, known)
}

// Scan is the function Scan, without the work that an earlier one has done.
func (c *Cache) Scan(record skill.Record, known skill.Evidence) (skill.Report, error) {
	if err := record.Validate(); err != nil {
		return skill.Report{}, err
	}
	record = record.WithDefaults()
	s := newScanner(&record, known)
	s.cache = c
	s.checkScopes()
	if record.Source == skill.SourceRegistry && known.Publisher == "" && known.TrustedOrigin == "" {
		s.report(skill.Unsigned, record.OwnName(), "signature")
	}
	// Files come before the fields that were made from them, so that a finding has its file and line.
	s.readPackage()
	if err := s.checkTools(); err != nil {
		return skill.Report{}, err
	}
	if err := s.readFields(); err != nil {
		return skill.Report{}, err
	}
	s.evidence.Findings = append(s.evidence.Findings, s.found.withCode()...)
	s.finishParts()
	report, err := skill.Assess(record, s.evidence)
	report.CapabilityOrigins = s.origins
	return report, err
}

// A scanner gathers the evidence about one record.
type scanner struct {
	record *skill.Record
	// allowed holds the record's allowed tools as keys.
	allowed  []string
	evidence skill.Evidence
	origins  map[skill.Capability]string
	found    findings
	// spellings holds the first spelling of each tool that crept, by its key.
	spellings map[string]string

	// The rest is for a package.
	layout
	cache *Cache
	code  code.Package
	parts []*part
	// sites holds what it announces.
	sites map[site]bool
	// requested holds the last label of each host that its code reaches. Few other words with a dot end in one.
	requested map[string]bool
	// ownNames are the names of its skills and servers, and ownWords their words and those of its own name.
	ownNames []string
	ownWords map[string]bool
	// work counts the steps towards mostWork.
	work int
}

func newScanner(record *skill.Record, known skill.Evidence) *scanner {
	known.Findings, known.Capabilities = slices.Clone(known.Findings), slices.Clone(known.Capabilities)
	return &scanner{record: record, allowed: record.AllowedKeys(), evidence: known, origins: map[skill.Capability]string{}, spellings: map[string]string{}}
}

func (s *scanner) grant(origin string, capabilities ...skill.Capability) {
	for _, capability := range capabilities {
		if !slices.Contains(s.evidence.Capabilities, capability) {
			s.evidence.Capabilities = append(s.evidence.Capabilities, capability)
			s.origins[capability] = origin
		}
	}
}
