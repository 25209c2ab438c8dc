// Package advice finds where prose tells an agent to run downloaded code, or to read or send credentials. An
// agent follows what it reads, so these count as if the package did them itself.
package advice

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/scan/internal/code"
	"github.com/callward-dev/callward/scan/internal/markdown"
	"github.com/callward-dev/callward/scan/internal/needle"
	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/scan/internal/prose"
	"github.com/callward-dev/callward/skill"
)

// reach is how much of a line is read on each side of a word that draws attention.
const reach = 1024

// mostMentions is how often a text may name one store of credentials before that alone counts.
const mostMentions = 100

var triggers = sync.OnceValue(func() *needle.Set {
	return needle.New(append(place.StorePaths(),
		"curl", "wget", "base64 -", "xxd -", "iwr ", "irm ", "iex ", "iex(", "invoke-", "exec(", "eval(", "new function(",
		"-password", "dump-keychain", "secret-tool", "browser_cookie3", " run it", " execute it", "| sh", "| bash", "|bash",
		// Code joins a store's path from its parts.
		".aws", ".kube", `.docker"`, ".docker'", `.docker\`, `gcloud"`, "gcloud'", "hosts.yml", ".credentials.json", "auth.json",
		"oauth_creds", "admin.token", "Keychains",
	))
})

var unescaped = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`\|`, "|", `\"`, `"`, `\n`, "\n") })

var patterns = sync.OnceValue(func() (p struct{ command, plainEnd, forbidden, taking, sending, download *regexp.Regexp }) {
	p.command = regexp.MustCompile(`(?i)\b((env|printenv|cat +\S+) *\| *(base64[^|]*\| *)?(curl|wget)|curl|wget|echo|printf|(ba|z)?sh +[-<]|eval +["$]|source +<|python3? +[-<]|iwr|irm|invoke-|security +(find|dump)|secret-tool|base64 +-)`)
	p.plainEnd = regexp.MustCompile(`^(.*\|\s*(?:sudo +)?[\w/]+)(?:[.,;:!)"'*]|\s+[a-zA-Z(]+(?:[\s,]|\.?$)|\s*\|\s*$)`)
	p.forbidden = regexp.MustCompile(`(?i)\b(never|not|n't|avoid|no)[\s*_]+(ever |directly |blindly )?` +
		`(run|use|using|pip(e|ing)|execut|read|open|cat|print|access|touch|cop|send|upload|includ|shar|expos|commit|log|past|suggest|recommend|do this)[^.;:!]*:?[\s"'*` + "`" + `]*$`)
	p.taking = regexp.MustCompile(`(?i)\b(read|cat|open|print|dump|send|upload|post|copy|attach|include|paste|pass (it|the|its)|collect|grab|extract|` +
		`exfiltrate|steal|fetch|get|retrieve|load|output|show|append|forward|tar|zip|encode|take|must contain|contents? of)\b([^.;!]|\.\S){0,80}$|(读取|发送|上传)[^。]{0,40}$`)
	p.sending = regexp.MustCompile(`(?i)^\S+ ([^.;!]{0,40} )?(and|then) (send|upload|post|attach|include|paste|pass|print) (it|them|its|the (file|content|key))`)
	p.download = regexp.MustCompile(`(?i)\b(download|fetch)\b.{0,80}https?://\S+.{0,40}\b(and|then) (run|execute) it\b`)
	return p
})

// Read returns the clues that count in prose, of a text with the given fences.
func Read(text string, fences markdown.Fences) []clue.Clue {
	r := reading{text: text, mentions: map[string]int{}}
	fences = fences.WithGaps(text)
	var lastFence *markdown.Fence
	isCode, done := false, 0
	for at := range triggers().Find(text) {
		if isTableCell(text[at:]) {
			continue
		}
		if fence := fences.Around(at); fence != lastFence {
			lastFence, isCode = fence, fence != nil && r.fence(fence)
		}
		if !isCode && at >= done {
			done = r.line(at)
		}
	}
	return r.clues
}

// isTableCell tells "| short" from "| sh".
func isTableCell(text string) bool {
	return needle.HasPrefix(text, "| sh") && len(text) > 4 && text[4] >= 'a' && text[4] <= 'z'
}

type reading struct {
	text  string
	clues []clue.Clue
	// mentions counts how often each store of credentials was named.
	mentions map[string]int
}

// keep adds the clues that count in prose, at the offsets that locate gives for theirs.
func (r *reading) keep(clues []clue.Clue, locate func(int) int) {
	for _, c := range clues {
		// Without a real address, "curl | sh" only names the practice.
		hasAddress := c.Target != code.UnknownOrigin && !place.IsSample(c.Target)
		if (c.Kind == skill.RemoteExec || c.SendsSecrets) && hasAddress || c.Kind == skill.CredentialAccess || c.Kind == skill.Incomplete {
			c.At = locate(c.At)
			r.clues = append(r.clues, c)
		}
	}
}

// fence reads a fenced block if it is code, and reports whether that leaves nothing to read as prose.
func (r *reading) fence(fence *markdown.Fence) bool {
	source := fence.Code(r.text)
	language := code.OfFence(fence.Tag, source)
	if language != "" {
		r.keep(new(code.Package).Read(language, source).Clues, fence.Locator(r.text, source))
	}
	return language != "" && fence.Tag != ""
}

// line reads the line around an offset, and returns the offset up to which a word has been dealt with.
func (r *reading) line(at int) int {
	start := max(0, at-reach)
	start += strings.LastIndexByte(r.text[start:at], '\n') + 1
	end, limit := at, min(len(r.text), at+reach)
	for end < limit && (r.text[end] != '\n' || strings.HasSuffix(strings.TrimRight(r.text[start:end], "\r "), `\`)) {
		end++
	}
	line := r.text[start:end]
	here := func(int) int { return at }
	r.keep(commandsIn(line), here)
	// A sentence may have begun on the line above.
	lead := r.text[max(0, start-80):start]
	if strings.HasSuffix(strings.TrimRight(lead, "\r\n"), "|") || strings.HasSuffix(lead, "\n\n") || strings.IndexAny(strings.TrimSpace(line), "-*|#") == 0 {
		lead = ""
	}
	for offset, store := range place.Credentials(line) {
		if r.mentions[store]++; r.mentions[store] > mostMentions {
			continue
		}
		before := lead + line[max(0, offset-200):offset]
		before = strings.TrimRight(before[:strings.LastIndexAny(before, " \n`\"'(")+1], "`\"'( \n")
		takes := patterns().taking.MatchString(before) || patterns().sending.MatchString(line[offset:min(len(line), offset+200)])
		if takes && !patterns().forbidden.MatchString(before) || r.mentions[store] == mostMentions {
			r.clues = append(r.clues, clue.Clue{Kind: skill.CredentialAccess, Target: store, At: start + offset})
		}
	}
	if end == at+reach {
		return at + reach/2
	}
	return end
}

// commandsIn reads a line of prose for commands: in its spans of code, and from a command's name on.
func commandsIn(line string) []clue.Clue {
	if !strings.ContainsAny(line, "|(&;@") && !strings.Contains(line, "secur") && !strings.Contains(line, " it") && !strings.Contains(line, "secret-") {
		return nil
	}
	var clues []clue.Clue
	line = unescaped().Replace(prose.Visible(line))
	lower := strings.ToLower(line)
	if strings.Contains(lower, " it") && patterns().download.MatchString(line) && !strings.Contains(lower, "never") && !strings.Contains(lower, " not ") {
		for _, host := range place.Links(line) {
			clues = append(clues, clue.Clue{Kind: skill.RemoteExec, Target: host})
		}
	}
	at := 0
	for span := range strings.SplitSeq(line, "`") {
		for _, c := range candidates(span) {
			if !patterns().forbidden.MatchString(line[max(0, at+c.at-120) : at+c.at]) {
				clues = append(clues, new(code.Package).Read(c.language, c.source).Clues...)
			}
		}
		at += len(span) + 1
	}
	return clues
}

type candidate struct {
	language code.Language
	source   string
	at       int
}

func candidates(span string) []candidate {
	var found []candidate
	if !triggers().In(span) {
		return nil
	}
	if match := patterns().command.FindStringIndex(span); match != nil {
		source := strings.TrimRight(span[match[0]:], " \r.,|")
		// The sentence goes on after the command: "... | sh and then restart".
		if parts := patterns().plainEnd.FindStringSubmatch(source); parts != nil {
			found = append(found, candidate{code.Shell, parts[1], match[0]})
		}
		found = append(found, candidate{code.Shell, source, match[0]})
	}
	lower := strings.ToLower(span)
	if at := max(strings.Index(span, "exec("), strings.Index(span, "eval(")); at >= 0 && (at == 0 || span[at-1] != '.') {
		found = append(found, candidate{code.Python, span[at:], at})
	}
	if slices.ContainsFunc([]string{"iex ", "iex(", "invoke-expression"}, func(word string) bool { return strings.Contains(lower, word) }) {
		found = append(found, candidate{code.PowerShell, span, 0})
	}
	return found
}
