package code

import (
	"strconv"
	"strings"
	"sync"
)

// A script reads Python or JavaScript. The two are read alike, as brackets of expressions with a few
// keywords, so no text is a syntax error. A variable may hold anything assigned to it in its function.
type script struct {
	*reader
	python bool
	source string
	tokens []token
	next   int
	depth  int
	scopes []scope
	// indent is that of the Python line being read.
	indent int32
	// naming is the name that a function being assigned takes.
	naming string
	// callback is what a function is given when it is an argument of a call, as in urls.forEach(u => ...).
	callback value
	// learnt holds notable values that outlive a pass: attributes (".url"), the arguments of functions
	// ("get(0", "get(url") and their results ("get()").
	learnt  map[string]value
	changed bool
	// starred holds the modules of "from module import *".
	starred []string
	// defined holds the functions and classes of the file.
	defined map[string]definition
	// globals holds the names that some Python function declares as global.
	globals map[string]bool
	// modules holds the names of the imported modules.
	modules map[string]bool
}

type scope struct {
	function  string
	variables map[string]value
	// indent is that of a Python function's first line.
	indent int32
}

type definition uint8

const (
	undefined definition = iota
	plainFunction
	constructor
)

// definitions lists the names that may be the file's own functions and classes.
func definitions(tokens []token) map[string]definition {
	defined := map[string]definition{}
	for i := 1; i+2 < len(tokens); i++ {
		before, t, after := &tokens[i-1], &tokens[i], &tokens[i+1]
		switch {
		case t.kind != nameToken:
		case before.is("class"):
			defined[t.text] = constructor
		case before.is("def") || before.is("function"),
			after.is("(") && (tokens[after.partner+1].is("{") || tokens[after.partner+1].is(":") && !before.is(".")),
			after.is("=") && (tokens[i+2].is("(") || tokens[i+2].is("async") || tokens[i+2].is("lambda") || tokens[i+2].is("function") || tokens[min(i+3, len(tokens)-1)].is("=>")):
			defined[t.text] = plainFunction
		}
	}
	return defined
}

// mostPasses bounds how many calls deep an argument is followed towards the top of a file.
const mostPasses = 5

var tokenBuffers = sync.Pool{New: func() any { return new([]token) }}

func readScript(r *reader, source string, python bool) {
	buffer := tokenBuffers.Get().(*[]token) //nolint:errcheck // the pool holds nothing else
	l := lexer{source: source, python: python, tokens: (*buffer)[:0]}
	l.run(false)
	l.closeTo(0)
	l.emit(endToken, "", len(source))
	if l.tooDeep {
		r.giveUp()
	}
	s := script{reader: r, python: python, source: source, tokens: l.tokens, learnt: map[string]value{}, modules: map[string]bool{}, globals: map[string]bool{}, defined: definitions(l.tokens), changed: true}
	if r.shares == nil {
		r.shares = map[string]bool{}
	}
	s.scopes = []scope{{variables: map[string]value{}, indent: -1}}
	for pass := 0; pass < mostPasses && s.changed; pass++ {
		s.next, s.changed, s.scopes = 0, false, s.scopes[:1]
		s.statements(len(s.tokens) - 1)
	}
	clear(l.tokens)
	*buffer = l.tokens
	tokenBuffers.Put(buffer)
}

func (s *script) peek(ahead int) *token { return &s.tokens[min(s.next+ahead, len(s.tokens)-1)] }

// is reports whether the token is a given operator, keyword or open bracket.
func (t *token) is(text string) bool { return t.text == text && t.kind != stringToken }

func (s *script) accept(text string) bool {
	found := s.tokens[s.next].is(text)
	if found {
		s.next++
	}
	return found
}

// skip passes over one token, or a whole bracket.
func (s *script) skip() {
	if t := s.peek(0); t.kind == openToken {
		s.next = int(t.partner)
	}
	s.next = min(s.next+1, len(s.tokens)-1)
}

func (s *script) statements(end int) {
	for s.next < end && s.spend(1) {
		start := s.next
		s.statement()
		s.next = max(s.next, start+1)
	}
}

// statement reads a statement or an entry of a bracket, and reports whether it has a value.
func (s *script) statement() (result value, hasValue bool) {
	t := s.peek(0)
	switch t.kind {
	case lineToken:
		for s.scopes[len(s.scopes)-1].indent >= t.partner {
			s.scopes = s.scopes[:len(s.scopes)-1]
		}
		s.indent = t.partner
		return value{}, false
	case operatorToken:
		if !among(t.text, "... * ** - !") {
			return value{}, false
		}
	case nameToken:
		if s.python && s.startsTargets() {
			s.declaration()
			return value{}, false
		}
		if s.keyword(t.text) {
			return value{}, false
		}
	}
	return s.expression(), true
}

// keyword reads the statement that word starts, and reports whether it does start one.
func (s *script) keyword(word string) bool {
	switch word {
	case "import", "from":
		if s.peek(1).is("(") || s.peek(1).is(".") && !s.python || word == "from" && !s.python {
			return false
		}
		s.imports()
	case "def":
		s.next++
		s.function(s.peek(0).text, true)
	case "const", "let", "var":
		if s.python {
			return false
		}
		s.next++
		s.declaration()
	case "global", "nonlocal":
		if !s.python {
			return false
		}
		for s.next++; s.peek(0).kind == nameToken; s.accept(",") {
			s.globals[s.peek(0).text] = true
			s.next++
		}
	case "return", "yield":
		s.next++
		s.learn(s.scopes[len(s.scopes)-1].function+"()", s.expression())
	case "for":
		s.next++
		if s.python {
			s.declaration()
		}
	case "if", "elif", "else", "while", "with", "switch", "catch", "try", "except", "export", "default", "async", "raise", "throw", "assert":
		if s.next++; !s.python && s.peek(0).is("(") && word != "async" && word != "default" {
			s.bracket()
		}
	default:
		return false
	}
	return true
}

// declaration reads "a = x", "a: Type = x", "{a, b: c} = x", "a, b in x" and "a of x".
func (s *script) declaration() {
	start := s.next
	for t := s.peek(0); !s.endsTargets(t); t = s.peek(0) {
		if s.skip(); !s.python {
			break
		}
	}
	end := s.next
	s.skipType()
	var assigned value
	isLoop := s.accept("in") || s.accept("of")
	if isLoop || s.accept("=") {
		s.naming = s.tokens[start].text
		assigned = s.expression()
	}
	if s.python && !isLoop && s.peek(0).is(",") {
		items := []item{{value: assigned}}
		for s.accept(",") {
			items = append(items, item{value: s.expression()})
		}
		assigned = collection(items)
	}
	if isLoop {
		assigned.items = nil
	}
	byKey := s.tokens[start].is("{")
	position, byPosition := 0, end > start+1 && !byKey && len(assigned.items) > 0
	for i := start; i < end; i++ {
		if t := &s.tokens[i]; t.kind != nameToken || s.tokens[i+1].is(":") && byKey {
			continue
		} else if byPosition {
			s.declare(t.text, arguments(assigned.items).get(position))
			position++
		} else if !byKey {
			s.declare(t.text, assigned)
		} else if s.tokens[i-1].is(":") {
			s.declare(t.text, s.member(assigned, s.tokens[i-2].text))
		} else {
			s.declare(t.text, s.member(assigned, t.text))
		}
	}
}

func (s *script) endsTargets(t *token) bool {
	return t.kind == endToken || t.kind == closeToken || t.kind == lineToken || t.is("in") || t.is("=")
}

// startsTargets reports whether a Python line starts with "a, b =".
func (s *script) startsTargets() bool {
	if s.next > 0 && s.tokens[s.next-1].kind != lineToken {
		return false
	}
	ahead := 0
	for s.peek(ahead).kind == nameToken && s.peek(ahead+1).is(",") {
		ahead += 2
	}
	return ahead > 0 && s.peek(ahead+1).is("=")
}

// skipType passes over a type annotation, up to what follows it.
func (s *script) skipType() {
	if !s.peek(0).is(":") {
		return
	}
	const longest = 24
	start := s.next
	for range longest {
		s.skip()
		t := s.peek(0)
		if t.is("=") || t.is("=>") || t.is("{") && s.next > start+1 {
			return
		}
		if s.endsTargets(t) || t.is(";") || t.is("(") {
			break
		}
	}
	s.next = start
}

// function reads a definition from its name or its parameters on.
func (s *script) function(name string, named bool) {
	if named {
		s.skip()
	}
	if len(s.scopes) > mostDepth {
		s.giveUp()
		s.skip()
		return
	}
	if name == "constructor" {
		name = "__init__"
	}
	s.scopes = append(s.scopes, scope{function: name, variables: map[string]value{}, indent: s.indent})
	if s.peek(0).is("(") {
		s.parameters(name, int(s.peek(0).partner))
	} else if s.peek(0).kind == nameToken {
		s.parameter(name, 0, s.peek(0).text)
		s.next++
	}
	if s.python {
		return
	}
	s.skipType()
	s.accept("=>")
	if s.peek(0).is("{") {
		s.bracket()
	} else {
		s.learn(name+"()", s.expression())
	}
	s.scopes = s.scopes[:len(s.scopes)-1]
}

// lambda reads a Python lambda.
func (s *script) lambda(name string) {
	s.scopes = append(s.scopes, scope{function: name, variables: map[string]value{}, indent: s.indent})
	start := s.next
	for t := s.peek(0); !t.is(":") && t.kind != closeToken && t.kind != endToken && t.kind != lineToken && s.spend(1); t = s.peek(0) {
		s.skip()
	}
	end := s.next
	s.next = start
	s.parameters(name, end)
	if s.next = end; s.accept(":") {
		s.learn(name+"()", s.expression())
	}
	s.scopes = s.scopes[:len(s.scopes)-1]
}

// parameters reads those that lie between the token at hand and another.
func (s *script) parameters(function string, end int) {
	s.next++
	for index, name := 0, ""; s.next < end; {
		switch t := s.peek(0); {
		case t.is(","):
			if name != "self" && name != "cls" {
				index++
			}
			name = ""
		case t.is("="):
			s.next++
			s.declare(name, either(s.expression(), s.lookup(name)))
			continue
		case t.kind == nameToken && name == "":
			name = t.text
			s.parameter(function, index, name)
		}
		s.skip()
	}
	s.next = end + 1
}

func (s *script) parameter(function string, index int, name string) {
	given := s.callback
	if function != "" {
		given, s.shares[function] = value{}, true
	}
	if function != "" && len(s.learnt)+len(s.exported) > 0 {
		for _, key := range [...]string{function + "(" + strconv.Itoa(index), function + "(" + name} {
			given = either(given, either(s.learnt[key], s.exported[key]))
		}
		given.passed = given.notable()
	}
	if given.name == "" {
		given.name = name
	}
	s.declare(name, given)
}

func (s *script) declare(name string, v value) {
	if len(s.scopes) == 1 {
		s.publish(name, v)
	}
	s.scopes[len(s.scopes)-1].variables[name] = v
}

// publish makes a value at the top of a file known to its functions, to its classes and to other files.
func (s *script) publish(name string, v value) {
	if v.notable() {
		s.learn("."+name, v)
		s.export(name, v)
	}
}

func (s *script) assign(name string, v value, replace bool) {
	owner := len(s.scopes) - 1
	for !s.python && owner > 0 {
		if _, found := s.scopes[owner].variables[name]; found {
			break
		}
		owner--
	}
	if s.globals[name] {
		owner = 0
	}
	if !replace {
		v = either(s.scopes[owner].variables[name], v)
	}
	if owner == 0 {
		s.changed = s.changed || len(s.scopes) > 1 && v.notable() && !s.scopes[0].variables[name].notable()
		s.publish(name, v)
	}
	s.scopes[owner].variables[name] = v
}

func (s *script) lookup(name string) value {
	for i := len(s.scopes) - 1; i >= 0; i-- {
		if v, found := s.scopes[i].variables[name]; found {
			return v
		}
	}
	for _, module := range s.starred {
		if effects()[module+"."+name] != nil {
			return value{name: module + "." + name}
		}
	}
	if len(s.starred) > 0 {
		return s.imported(name, name)
	}
	return value{name: name}
}

// learn keeps a notable value for the next pass.
func (s *script) learn(key string, v value) {
	if key == "()" || !v.notable() && !isClient(v.name) {
		return
	}
	s.changed = merge(s.learnt, key, v) || s.changed
	if strings.HasSuffix(key, "()") && v.notable() && !v.passed {
		s.export(key, v)
	}
}
