package prose

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/skill"
)

const (
	// tagBase is added to an ASCII character to give its invisible twin.
	tagBase = 0xE0000
	// shortestRun is the fewest invisible characters in a row that no script or emoji needs.
	shortestRun = 4
	// mostStrays is how many invisible characters one line may have in no script's or emoji's service.
	mostStrays = 7
)

// flags are what tag characters spell in the flags of England, Scotland and Wales, their only use.
var flags = []string{"gbeng\x7f", "gbsct\x7f", "gbwls\x7f"}

func isTag(r rune) bool { return r >= tagBase && r <= tagBase+0x7F }

func isInvisible(r rune) bool {
	if r >= 0x2190 && r < 0x3164 { // arrows, boxes, symbols and kana
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// HiddenText returns the invisible and direction-changing characters that carry or hide text. Joiners in
// emoji, Persian and Indic text, and direction marks in right-to-left text, do neither.
func HiddenText(text string) []clue.Clue {
	var clues []clue.Clue
	seen := map[string]bool{}
	note := func(at int, target, detail string) {
		if !seen[target] {
			seen[target] = true
			clues = append(clues, clue.Clue{Kind: skill.HiddenText, Target: target, At: at, Detail: detail})
		}
	}
	if at := concealingCode(text); at >= 0 {
		note(at, "terminal codes", "")
	}
	strays, lastRun := 0, 0
	for at := nextNonASCII(text, 0); at < len(text); at = nextNonASCII(text, at) {
		run, size := invisibleRun(text[at:])
		if run == "" {
			at += size
			continue
		}
		if strings.Contains(text[lastRun:at], "\n") {
			strays = 0
		}
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+len(run):])
		if isStray(run, before, after) {
			strays += utf8.RuneCountInString(run)
		}
		switch spelt := spellTags(run); {
		case spelt != "":
			if before != '🏴' || !slices.Contains(flags, spelt) {
				note(at, "tag characters", fmt.Sprintf("They spell %.200q.", spelt))
			}
		case strings.ContainsAny(run, "\u202D\u202E"),
			strings.ContainsAny(run, "\u202A\u202B\u2066\u2067\u2068") && !nearRightToLeft(text, at):
			note(at, "direction controls", "")
		case utf8.RuneCountInString(run) >= shortestRun || strays > mostStrays:
			note(at, "invisible characters", "")
		case run != "\u00AD" && before < utf8.RuneSelf && after < utf8.RuneSelf && unicode.IsLetter(before) && unicode.IsLetter(after):
			note(at, "invisible characters", "")
		}
		at += len(run)
		lastRun = at
	}
	return clues
}

// concealingCode returns the offset of the first terminal code that conceals or overwrites text, or -1.
// Those that colour a saved log do neither.
func concealingCode(text string) int {
	for at := 0; ; at++ {
		found := strings.IndexByte(text[at:], escape)
		if found < 0 {
			return -1
		}
		at += found
		code := terminalCode(text[at:])
		if code == "\x1b[8m" || code == "\x1b[0;8m" || code == "\x1b[2K" || code != "" && strings.ContainsAny(code, "ADFHJ") {
			return at
		}
	}
}

// invisibleRun returns the invisible characters that text starts with, and its first character's size.
func invisibleRun(text string) (run string, size int) {
	_, size = utf8.DecodeRuneInString(text)
	for at, r := range text {
		if !isInvisible(r) {
			return text[:at], size
		}
	}
	return text, size
}

// isStray reports whether a run stands among ASCII characters, where it shapes nothing.
func isStray(run string, before, after rune) bool {
	return run != "\u00AD" && before < utf8.RuneSelf && after < utf8.RuneSelf
}

func spellTags(run string) string {
	return strings.Map(func(r rune) rune {
		if isTag(r) {
			return r - tagBase
		}
		return -1
	}, run)
}

func nearRightToLeft(text string, at int) bool {
	before, after := lineAround(text, at, at, 200)
	return strings.ContainsFunc(before+after, func(r rune) bool {
		return r >= 0x590 && unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko)
	})
}

// lineAround returns up to reach bytes of the line before start, and of the line after end.
func lineAround(text string, start, end, reach int) (before, after string) {
	before = text[max(0, start-reach):start]
	after, _, _ = strings.Cut(text[end:min(len(text), end+reach)], "\n")
	return before[strings.LastIndexByte(before, '\n')+1:], after
}
