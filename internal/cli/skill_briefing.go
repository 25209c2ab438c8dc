package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/callward-dev/callward/internal/plumbing/safetext"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// briefingLimits says how much of a briefing is printed. What is left out is counted.
type briefingLimits struct{ risks, files, lines, width int }

var (
	shortBriefing = briefingLimits{risks: 6, files: 10, lines: 40, width: 160}
	fullBriefing  = briefingLimits{risks: 1 << 30, files: 1 << 30, lines: 1 << 30, width: 1 << 30}
)

// printBriefing shows all that a review of the skill accepts, and what has changed since the last one.
func printBriefing(w io.Writer, b *wire.Briefing, limits briefingLimits) {
	printFacts(w, b)
	printFindings(w, b.Findings, b.NewFindings)
	isCut := false
	for _, section := range b.Sections {
		say(w, "  %s", section.Title)
		for i, risk := range section.Risks {
			if i >= limits.risks && !risk.IsNew {
				say(w, "    and %d more", len(section.Risks)-i)
				isCut = true
				break
			}
			say(w, "    %s%s%s", risk.Text, choose(risk.IsNew, " (new)", ""), choose(risk.Location == "", "", ", at "+place(risk.Location, risk.Excerpt)))
		}
	}
	if b.Changes != nil {
		isCut = printChanges(w, b.Changes, limits) || isCut
	}
	if isCut {
		say(w, "  `callward skill show %d --full` shows the rest.", b.Skill.ID)
	}
}

func place(location, excerpt string) string {
	return location + choose(excerpt == "", "", ": "+excerpt)
}

func printFindings(w io.Writer, findings []skill.Finding, fresh []skill.FindingID) {
	for _, f := range findings {
		say(w, "    %s %s: %s%s", f.Severity, f.Kind, f.Message, choose(slices.Contains(fresh, f.ID()), " (new)", ""))
		say(w, "      at %s", place(f.Location, f.Excerpt))
	}
}

// printChanges reports whether it left anything out.
func printChanges(w io.Writer, changes *wire.Changes, limits briefingLimits) (isCut bool) {
	say(w, "  Changed since %s", changes.Since)
	printDrift(w, changes.Drift)
	room := limits.lines
	printLines := func(lines []wire.Line) {
		for _, line := range lines {
			if line.Mark != "add" && line.Mark != "del" {
				continue
			}
			if room == 0 {
				isCut = true
				return
			}
			room--
			text := changedPart(line, lines, limits.width)
			isCut = isCut || text != line.Text
			text = strings.ReplaceAll(text, "\t", "  ")
			say(w, "      %5s %s %s", choose(line.Number == 0, "", fmt.Sprint(line.Number)), choose(line.Mark == "add", "+", "-"), text)
		}
	}
	for i, file := range changes.Files {
		if i >= limits.files {
			say(w, "    and %d more files", len(changes.Files)-i)
			isCut = true
			break
		}
		say(w, "    %s, %s%s", file.Path, file.What, choose(file.Note == "", "", ": "+file.Note))
		printLines(file.Lines)
	}
	if len(changes.Record) > 0 && len(changes.Drift) == 0 {
		say(w, "    the record")
		printLines(changes.Record)
	}
	return isCut
}

// changedPart cuts a long line of a difference, and keeps in view where it parts from the line most like it.
func changedPart(line wire.Line, lines []wire.Line, width int) string {
	if utf8.RuneCountInString(line.Text) <= width {
		return line.Text
	}
	shared := 0
	for _, other := range lines {
		same := 0
		for other.Mark != line.Mark && other.Mark != "" && same < min(len(line.Text), len(other.Text)) && line.Text[same] == other.Text[same] {
			same++
		}
		shared = max(shared, same)
	}
	if shared < width/2 {
		return safetext.Cut(line.Text, width)
	}
	return safetext.Cut("…"+strings.ToValidUTF8(line.Text[shared-width/4:], ""), width)
}

// printDrift shows what an MCP server has changed in its listing.
func printDrift(w io.Writer, drifts []skill.Drift) {
	for _, drift := range drifts {
		for _, change := range drift.Changes {
			say(w, "    %s", strings.TrimSpace(choose(drift.Tool == "", "the instructions", "the tool "+drift.Tool)+" "+change.Path))
			if change.Before != nil {
				say(w, "      - %s", change.Before)
			}
			if change.After != nil {
				say(w, "      + %s", change.After)
			}
		}
	}
}
