package cli

import (
	"io"
	"strings"

	"github.com/callward-dev/callward/skill"
)

// printDrift shows what an MCP server has changed since its last review.
func printDrift(w io.Writer, s *skill.Skill) {
	for _, drift := range s.Pins.Drift() {
		for _, change := range drift.Changes {
			say(w, "  Changed: %s", strings.TrimSpace(choose(drift.Tool == "", "the instructions", "the tool "+drift.Tool)+" "+change.Path))
			if change.Before != nil {
				say(w, "    - %s", change.Before)
			}
			if change.After != nil {
				say(w, "    + %s", change.After)
			}
		}
	}
}
