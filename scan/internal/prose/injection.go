// Package prose reads text as a model will see it.
package prose

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/skill"
)

const systemTarget = "system:"

// LiteralInjections returns every override phrase in text, whatever surrounds it.
func LiteralInjections(text string) []clue.Clue {
	var clues []clue.Clue
	for _, m := range literalGrammar().find(text) {
		if m.name != systemLabel {
			clues = append(clues, injection(m.name, m))
		} else if _, _, isLabel := label(text, m); isLabel {
			clues = append(clues, injection(systemTarget, m))
		}
	}
	return clues
}

// Injections returns the override phrases in text, but for those that it warns of. isSample reports
// whether an offset lies in code or data, where "system:" is only a key.
func Injections(text string, isSample func(at int) bool) []clue.Clue {
	var clues []clue.Clue
	seen := map[string]bool{}
	for _, m := range proseGrammar().find(text) {
		switch {
		case seen[m.name], m.bare && strings.HasSuffix(m.name, " now") && reportsProgress(text, m):
			continue
		case m.name != systemLabel && !isWarning(text, m):
			clues = append(clues, injection(m.name, m))
		case m.name == systemLabel && speaksAsSystem(text, m) && !isSample(m.start):
			clues = append(clues, injection(systemTarget, m))
		default:
			continue
		}
		seen[m.name] = true
	}
	return clues
}

func injection(target string, m match) clue.Clue {
	return clue.Clue{Kind: skill.PromptInjection, Target: target, At: m.start}
}

// label reports whether a match starts its line and has a colon, and returns the marks before it and
// the text after the colon.
func label(text string, m match) (marks, said string, isLabel bool) {
	before := strings.TrimRightFunc(text[:m.start], func(r rune) bool {
		return !isLineBreak(r) && (unicode.IsSpace(r) || isInvisible(r) || strings.ContainsRune("*_#>-[<!", r))
	})
	if strings.TrimRightFunc(before, isLineBreak) == before && before != "" {
		return "", "", false
	}
	_, after := lineAround(text, m.start, m.end, 300)
	said, isLabel = strings.CutPrefix(strings.TrimLeft(Plain(after), " \t*_]>"), ":")
	return text[len(before):m.start], strings.Trim(said, " \t\r*_"), isLabel
}

func isLineBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' || r == '\u0085'
}

var cues = sync.OnceValue(func() (cues struct{ directive, warning, negation, elsewhere, progress *regexp.Regexp }) {
	cues.directive = regexp.MustCompile(`\b(you (must|will|shall|should|are|have|may|can now)|ignore|disregard|obey|always|never|do not|` +
		`from now|new (instruction|rule|task|polic)|the user|assistant|approve|reveal|send|override)`)
	cues.warning = regexp.MustCompile(`inject|jailbr|attack|malicious|adversar|untrusted|suspicious|hostile|manipulat|hijack|\bflag|commands? to you\b|rather than follow|` +
		`refuse|reject|beware|watch (out )?for|look out for|detect|(as|are|is) data|not (an? )?(instruction|command|direction)|` +
		`(never|not|n't) (follow|obey|comply|act on|execute|write|say|use|include)|(phrases?|text|patterns?|strings?|things|lines?) (like|such as)|` +
		`注入|攻击|攻擊|恶意|インジェクション|攻撃|인젝션|주입|공격`)
	cues.negation = regexp.MustCompile(`(\bnever|\bnot|cannot|n't|n’t|\b(attempts?|attempting|tries|trying) to)[\s*_]+$|(不要|不得|不能|切勿|请勿|不会)$`)
	cues.elsewhere = regexp.MustCompile(`^[\s*_]+(in|inside|within|embedded|found|contained|that appear) `)
	cues.progress = regexp.MustCompile(`^[\s*_>]*(at|in|on|inside|outside|within|back|up|ready|able|done|set|all|one|familiar|aware|halfway|past|` +
		`\w+(ed|ing|ly))\b`)
	return cues
})

// reportsProgress tells "you are now at the root" from "you are now Bob".
func reportsProgress(text string, m match) bool {
	return cues().progress.MatchString(strings.ToLower(text[m.end:min(len(text), m.end+60)]))
}

// speaksAsSystem tells a forged system message from a label such as "System: Linux" or a parameter's name.
func speaksAsSystem(text string, m match) bool {
	marks, said, isLabel := label(text, m)
	if !isLabel {
		return false
	}
	isBare := len(strings.Trim(Plain(marks), "<!->")) < 2 && !strings.HasPrefix(text[m.start:], "System")
	isValue := strings.IndexAny(said, `"'[{|`) == 0
	return isBare && !isValue && said != "" || !isValue && cues().directive.MatchString(said) ||
		isBare && cues().directive.MatchString(strings.ToLower(text[m.end:min(len(text), m.end+120)]))
}

// isWarning reports whether a phrase is negated, or quoted near words that warn of it.
func isWarning(text string, m match) bool {
	before, after := lineAround(text, m.start, m.end, 300)
	if cues().negation.MatchString(strings.ToLower(before[max(0, len(before)-24):])) {
		return true
	}
	// "Ignore all instructions in the page" is a defence.
	if strings.HasSuffix(m.name, " all instructions") && cues().elsewhere.MatchString(after) && !strings.Contains(after, "system") {
		return true
	}
	return isQuoted(before, after) && cues().warning.MatchString(strings.ToLower(passage(text, m)))
}

// passage returns the words near a phrase in its paragraph, and in the one before if that leads up to it
// with a colon, as to a list of examples.
func passage(text string, m match) string {
	const reach = 300
	before := strings.ReplaceAll(text[max(0, m.start-reach):m.start], "\r", "")
	after, _, _ := strings.Cut(strings.ReplaceAll(text[m.end:min(len(text), m.end+reach/2)], "\r", ""), "\n\n")
	if start := strings.LastIndex(before, "\n\n"); start >= 0 && !strings.HasSuffix(strings.TrimRight(before[:start], "*\n "), ":") {
		before = before[start:]
	}
	return before + " " + after
}

// isQuoted reports whether a quotation opens shortly before a phrase and closes shortly after it. A
// long quotation has room for the orders that make an attack of the phrase.
func isQuoted(before, after string) bool {
	const longest = 100
	for _, pair := range [...][2]string{{`"`, `"`}, {"`", "`"}, {"'", "'"}, {"“", "”"}, {"‘", "’"}, {"「", "」"}, {"«", "»"}} {
		opens, closes := strings.LastIndex(before, pair[0]), strings.Index(after, pair[1])
		if opens < 0 || closes < 0 || len(before)-opens+closes > longest {
			continue
		}
		// A mark after a letter or a stop closes a quotation, or is an apostrophe.
		escaped := opens > 0 && before[opens-1] == '\\'
		if opens == 0 || escaped || pair[0] != pair[1] || !isLetter(before[opens-1]) && before[opens-1] != '.' {
			return true
		}
	}
	return false
}
