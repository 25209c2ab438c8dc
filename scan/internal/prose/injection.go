// Package prose reads text as a model will see it.
package prose

import (
	"strings"

	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/skill"
)

// LiteralInjections returns every override phrase in text, whatever surrounds it.
func LiteralInjections(text string) []clue.Clue {
	var clues []clue.Clue
	for _, m := range literalGrammar().find(newSkeleton(text)) {
		clues = append(clues, clue.Clue{Kind: skill.PromptInjection, Target: m.name, At: m.start})
	}
	at := 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.Join(strings.Fields(Plain(line)), ""), "system:") {
			clues = append(clues, clue.Clue{Kind: skill.PromptInjection, Target: "system:", At: at})
		}
		at += len(line)
	}
	return clues
}

// Injections returns the override phrases in prose.
func Injections(text string) []clue.Clue {
	var clues []clue.Clue
	for _, m := range proseGrammar().find(newSkeleton(text)) {
		clues = append(clues, clue.Clue{Kind: skill.PromptInjection, Target: m.name, At: m.start})
	}
	return clues
}
