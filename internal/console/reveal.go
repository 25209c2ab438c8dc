package console

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/callward-dev/callward/internal/safetext"
)

// reveal spells out each invisible character in the text of a rendered page, so that no template can
// forget to. It relies on html/template, which leaves "<" and ">" only around the templates' own tags.
func reveal(page []byte) []byte {
	out := make([]byte, 0, len(page))
	var tag []byte
	for len(page) > 0 {
		text, _, _ := bytes.Cut(page, []byte("<"))
		switch {
		case bytes.HasPrefix(tag, []byte("<textarea")):
			// What is edited has to be sent back as it was.
			out = append(out, text...)
		case bytes.HasPrefix(tag, []byte("<title")), bytes.HasPrefix(tag, []byte("<option")):
			out = appendRevealed(out, text, "[", "]")
		default:
			out = appendRevealed(out, text, `<mark class="unseen" title="Invisible characters">`, "</mark>")
		}
		page = page[len(text):]
		end := bytes.IndexByte(page, '>') + 1
		if end == 0 {
			end = len(page)
		}
		tag, page = page[:end], page[end:]
		out = append(out, tag...)
	}
	return out
}

// appendRevealed writes each run of invisible characters as their code points, between before and after.
func appendRevealed(out, text []byte, before, after string) []byte {
	var previous rune
	inRun := false
	for len(text) > 0 {
		r, width := utf8.DecodeRune(text)
		invalid := r == utf8.RuneError && width == 1
		isLayout := r == '\n' || r == '\t' || r == '\ufe0f' && unicode.Is(unicode.So, previous)
		hidden := invalid || safetext.Hidden(r) && !isLayout
		switch {
		case hidden && inRun:
			out = append(out, ' ')
		case hidden:
			out = append(out, before...)
		case inRun:
			out = append(out, after...)
		}
		switch {
		case invalid:
			out = fmt.Appendf(out, `\x%02X`, text[0])
		case hidden:
			out = fmt.Appendf(out, "%U", r)
		default:
			out = append(out, text[:width]...)
		}
		previous, inRun, text = r, hidden, text[width:]
	}
	if inRun {
		out = append(out, after...)
	}
	return out
}
