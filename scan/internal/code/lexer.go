package code

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	stringToken
	operatorToken
	// openToken is a bracket, or "`" for a string with expressions in it, whose parts follow.
	openToken
	closeToken
	// lineToken starts a statement in Python.
	lineToken
)

type token struct {
	text string
	at   int32
	// partner is the index of an open bracket's closing one, or a line's indentation.
	partner int32
	kind    tokenKind
}

// A lexer splits Python or JavaScript into tokens, without comments. It accepts any text.
type lexer struct {
	source string
	python bool
	at     int
	tokens []token
	open   []int
	// tooDeep says that strings were nested past mostDepth.
	tooDeep bool
}

func (l *lexer) emit(kind tokenKind, text string, at int) {
	l.tokens = append(l.tokens, token{kind: kind, text: text, at: int32(at)}) //nolint:gosec // a source is at most largestSource
}

func (l *lexer) openBracket(text string) {
	l.open = append(l.open, len(l.tokens))
	l.emit(openToken, text, l.at)
}

// closeTo closes brackets until depth of them are open.
func (l *lexer) closeTo(depth int) {
	for len(l.open) > depth {
		l.tokens[l.open[len(l.open)-1]].partner = int32(len(l.tokens)) //nolint:gosec // fewer than the source's bytes
		l.open = l.open[:len(l.open)-1]
		l.emit(closeToken, ")", l.at)
	}
}

// run reads to the end of the source, or inside a string to the } that ends the expression.
func (l *lexer) run(inString bool) {
	depth := len(l.open)
	for l.at < len(l.source) {
		switch c := l.source[l.at]; {
		case c == ' ' || c == '\t' || c == '\\' || c == '\f':
			l.skipSpace(c)
		case c == '\n' || c == '\r':
			l.newLine()
		case isNameByte(c):
			l.name()
		case c == '"' || c == '\'' || c == '`' && !l.python:
			l.quoted(false, c == '`')
		case c == '#' && (l.python && !inString || l.at == 0), c == '/' && !l.python && strings.HasPrefix(l.source[l.at:], "//"):
			l.skipComment()
		case c == '/' && !l.python && l.slash():
		case c == '(' || c == '[' || c == '{':
			l.openBracket(l.source[l.at : l.at+1])
			l.at++
		case c == ')' || c == ']' || c == '}':
			l.at++
			if len(l.open) == depth && inString {
				return
			}
			l.closeTo(max(depth, len(l.open)-1))
		default:
			l.operator()
		}
	}
}

func (l *lexer) skipSpace(c byte) {
	l.at++
	if c != '\\' {
		return
	}
	for _, continuation := range [...]string{"\r\n", "\n", "\r"} {
		if strings.HasPrefix(l.source[l.at:], continuation) {
			l.at += len(continuation)
			return
		}
	}
}

func (l *lexer) skipComment() {
	rest := l.source[l.at:]
	end := 0
	for end < len(rest) && rest[end] != '\n' && rest[end] != '\r' {
		// JavaScript also ends a line at U+2028 and U+2029.
		if rest[end] == 0xE2 && !l.python && (strings.HasPrefix(rest[end:], "\u2028") || strings.HasPrefix(rest[end:], "\u2029")) {
			end += len("\u2028")
			break
		}
		end++
	}
	l.at += end
}

func (l *lexer) newLine() {
	l.at++
	start := l.at
	for l.at < len(l.source) && (l.source[l.at] == ' ' || l.source[l.at] == '\t') {
		l.at++
	}
	if l.python && len(l.open) == 0 && l.at < len(l.source) && strings.IndexByte("\r\n#", l.source[l.at]) < 0 {
		l.emit(lineToken, "", l.at)
		l.tokens[len(l.tokens)-1].partner = int32(l.at - start) //nolint:gosec // less than the source's length
	}
}

func isNameByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func (l *lexer) name() {
	start, bits := l.at, byte(0)
	for ; l.at < len(l.source); l.at++ {
		c := l.source[l.at]
		if c == '\\' && strings.HasPrefix(l.source[l.at:], `\u`) {
			c = 0x80
		} else if !isNameByte(c) {
			break
		}
		bits |= c
	}
	name := l.source[start:l.at]
	quoteNext := l.at < len(l.source) && (l.source[l.at] == '"' || l.source[l.at] == '\'')
	switch {
	case name[0] >= '0' && name[0] <= '9':
		l.emit(numberToken, name, start)
	case l.python && quoteNext && len(name) <= 2 && strings.Trim(name, "rRbBuUfF") == "":
		l.quoted(strings.ContainsAny(name, "rR"), strings.ContainsAny(name, "fF"))
	case bits >= 0x80:
		// Python reads ｅｖａｌ as eval, and JavaScript reads ev\u0061l so.
		l.emit(nameToken, strings.TrimSpace(norm.NFKC.String(unescape(name))), start)
	default:
		l.emit(nameToken, name, start)
	}
}

func (l *lexer) operator() {
	rest, length := l.source[l.at:], 1
	if len(rest) > 1 {
		switch rest[:2] {
		case "==", "!=", "<=", ">=", "=>", "+=", "-=", "*=", "|=", ":=", "||", "&&", "??", "?.", "->", "++", "**":
			length = 2
		}
	}
	if strings.HasPrefix(rest, "===") || strings.HasPrefix(rest, "!==") || strings.HasPrefix(rest, "...") {
		length = 3
	}
	// In Python a backtick is only a stray character, and must not pass for a template's opening.
	if rest[0] != '`' {
		l.emit(operatorToken, rest[:length], l.at)
	}
	l.at += length
}

// slash skips a block comment or a regular expression, and reports whether there was one.
func (l *lexer) slash() bool {
	rest := l.source[l.at:]
	if strings.HasPrefix(rest, "/*") {
		comment, _, _ := strings.Cut(rest[2:], "*/")
		l.at = min(l.at+len(comment)+len("/**/"), len(l.source))
		return true
	}
	if count := len(l.tokens); count > 0 {
		last := &l.tokens[count-1]
		if last.kind != openToken && (last.kind != operatorToken || among(last.text, "< ++")) && !among(last.text, "return typeof case") {
			return false
		}
	}
	const longest = 1024
	inClass := false
	for i := 1; i < min(len(rest), longest) && rest[i] != '\n'; i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			l.emit(numberToken, "/", l.at)
			l.at += i + 1
			return true
		}
	}
	return false
}

// quoted reads a string. One that is not closed ends with its line, so that it hides nothing after it.
func (l *lexer) quoted(raw, template bool) {
	quote := l.source[l.at : l.at+1]
	if rest := l.source[l.at:]; l.python && len(rest) > 2 && rest[1] == rest[0] && rest[2] == rest[0] {
		quote = rest[:3]
	}
	depth, oneLine := len(l.open), len(quote) == 1 && quote != "`"
	if template {
		l.openBracket("`")
		defer l.closeTo(depth)
	}
	l.at += len(quote)
	start := l.at
	flush := func() {
		text := l.source[start:l.at]
		if !raw {
			text = unescape(text)
		}
		l.emit(stringToken, text, start)
	}
	for l.at < len(l.source) {
		switch c := l.source[l.at]; {
		case c == '\\' && strings.HasPrefix(l.source[l.at:], "\\\r\n"):
			l.at += 3
		case c == '\\' && (!l.python || !template || !strings.HasPrefix(l.source[l.at:], `\{`)),
			c == '{' && l.python && strings.HasPrefix(l.source[l.at:], "{{"):
			l.at = min(l.at+2, len(l.source))
		case c == quote[0] && strings.HasPrefix(l.source[l.at:], quote):
			flush()
			l.at += len(quote)
			return
		case (c == '\n' || c == '\r' && l.python) && oneLine:
			flush()
			return
		case template && (l.python && c == '{' || !l.python && c == '$' && strings.HasPrefix(l.source[l.at:], "${")):
			flush()
			l.embedded(depth + 1)
			start = l.at
		default:
			l.at++
		}
	}
	flush()
}

// embedded reads the expression in a template, from its opening brace on.
func (l *lexer) embedded(depth int) {
	l.at += strings.IndexByte(l.source[l.at:], '{') + 1
	if depth > mostDepth {
		l.tooDeep = true
		return
	}
	l.openBracket("(")
	l.run(true)
	l.closeTo(depth)
}
