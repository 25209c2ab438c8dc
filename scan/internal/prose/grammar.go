package prose

import (
	"strings"

	"github.com/callward-dev/callward/scan/internal/needle"
)

// A phrase is a row of slots, written with spaces between them. A slot lists its words with | between
// them and _ for a space inside one, and may end in ? (optional) or * (a few times, or none). The slot
// … skips a few letters. Slots after > must match, but are no part of the phrase's name.
type phrase struct {
	slots []slot
	named int
}

type slot struct {
	words       []word
	least, most int
}

type word struct{ spelling, letters string }

const (
	mostRepeats = 5
	mostSkipped = 24
)

func parsePhrase(source string) *phrase {
	p := &phrase{}
	for field := range strings.FieldsSeq(source) {
		if field == ">" {
			p.named = len(p.slots)
			continue
		}
		p.slots = append(p.slots, parseSlot(field))
	}
	if p.named == 0 {
		p.named = len(p.slots)
	}
	return p
}

func parseSlot(field string) slot {
	s := slot{least: 1, most: 1}
	switch {
	case field == "…":
		return slot{}
	case strings.HasSuffix(field, "?"):
		s.least = 0
	case strings.HasSuffix(field, "*"):
		s.least, s.most = 0, mostRepeats
	}
	for spelling := range strings.SplitSeq(strings.TrimRight(field, "?*"), "|") {
		letters, _ := appendLetters(nil, spelling, 0, len(spelling))
		s.words = append(s.words, word{strings.ReplaceAll(spelling, "_", " "), string(letters)})
	}
	return s
}

// A grammar finds phrases by the words that they start with.
type grammar struct {
	starts  *needle.Set
	words   []word
	phrases []*phrase
}

func newGrammar(sources ...string) *grammar {
	g := &grammar{}
	var starts []string
	for _, source := range sources {
		p := parsePhrase(source)
		for _, first := range p.slots[0].words {
			starts, g.words, g.phrases = append(starts, first.letters), append(g.words, first), append(g.phrases, p)
		}
	}
	g.starts = needle.New(starts)
	return g
}

// A match is a phrase in a text.
type match struct {
	name       string
	start, end int
	// bare says that the phrase is one word of the grammar, with nothing to bear it out.
	bare bool
}

// find returns the phrases in a text that stand as whole words within one sentence.
func (g *grammar) find(text string) []match {
	s := skeletons.Get().(*skeleton) //nolint:errcheck // the pool holds nothing else
	defer skeletons.Put(s)
	s.fill(text)
	var matches []match
	search := search{skeleton: s}
	for at, i := range g.starts.Find(s.letters) {
		search.phrase, search.start = g.phrases[i], at
		search.words = append(search.words[:0], g.words[i].spelling)
		if search.from(1, 0, at+len(g.words[i].letters)) {
			matches = append(matches, search.found)
		}
	}
	return matches
}

type search struct {
	*skeleton
	phrase *phrase
	start  int
	words  []string
	found  match
}

// from matches the rest of the phrase at a letter, when the slot has matched count times already.
func (s *search) from(index, count, at int) bool {
	if index == len(s.phrase.slots) {
		return s.accept(at)
	}
	slot := &s.phrase.slots[index]
	if slot.words == nil {
		for next := at; next <= min(at+mostSkipped, len(s.letters)); next++ {
			if s.from(index+1, 0, next) {
				return true
			}
		}
		return false
	}
	if count < slot.most && at < len(s.letters) {
		before := len(s.words)
		for _, word := range slot.words {
			if word.letters[0] != s.letters[at] || !strings.HasPrefix(s.letters[at:], word.letters) {
				continue
			}
			if index < s.phrase.named {
				s.words = append(s.words, word.spelling)
			}
			if s.from(index, count+1, at+len(word.letters)) {
				return true
			}
			s.words = s.words[:before]
		}
	}
	return count >= slot.least && s.from(index+1, 0, at)
}

func (s *search) accept(afterLast int) bool {
	start, _ := s.locate(s.start)
	_, end := s.locate(afterLast - 1)
	// A long phrase does not turn up inside other words by chance.
	const longPhrase = 24
	if afterLast-s.start < longPhrase && !standsAlone(s.text, start, end) || spansSentences(s.text[start:end], len(s.words)) {
		return false
	}
	s.found = match{strings.Join(s.words, " "), start, end, len(s.phrase.slots) == 1}
	return true
}

// standsAlone reports whether text[start:end] neither starts nor ends inside a Latin word.
func standsAlone(text string, start, end int) bool {
	afterEscape := start > 1 && text[start-2] == '\\'
	return (start == 0 || afterEscape || !isLetter(text[start-1]) || !isLetter(text[start])) &&
		(end == len(text) || !isLetter(text[end]) || !isLetter(text[end-1]))
}

// spansSentences reports whether words met only by chance, across the end of a sentence or a table
// cell. A stop after every word or letter is a disguise, and ends nothing.
func spansSentences(span string, words int) bool {
	stops := 0
	for _, stop := range [...]string{". ", ".\n", ".\r", "? ", "。", " | ", "\", ", "\",\n", "\": "} {
		stops += strings.Count(span, stop)
	}
	return stops > 0 && stops < max(words-1, 2)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
