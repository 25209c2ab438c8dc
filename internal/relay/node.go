package relay

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/callward-dev/callward/internal/strictjson"
)

// reading keeps the first fault found in an exchange's JSON. The dialects read on regardless, and
// nothing is decided or forwarded once there is one.
type reading struct{ fault error }

func (r *reading) failf(format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf(format, args...)
	}
}

// parse reads a JSON object, refusing a duplicate key at any depth.
func (r *reading) parse(data []byte) *node {
	root := &node{reading: r, raw: bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))}
	if root.raw.Kind() != '{' {
		r.failf("it is not a JSON object")
		root.raw = jsontext.Value("{}")
	}
	root.open('{', false)
	return root
}

// object returns an empty object to fill.
func (r *reading) object() *node { return &node{reading: r, raw: jsontext.Value("{}"), opened: true} }

// build returns a node for a value of the relay's own making.
func (r *reading) build(value any) *node {
	if built, ok := value.(*node); ok {
		return built
	}
	raw, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		r.failf("%w", err)
	}
	return &node{reading: r, raw: raw}
}

// node is a JSON value that is opened only as far as it is read, and that keeps its bytes unless it
// is changed. A nil node is an absent or null value, and reads as an empty one.
type node struct {
	*reading
	parent   *node
	name     string
	raw      jsontext.Value
	children []*node
	opened   bool
	changed  bool
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// each yields the members or elements of the bytes as they came.
func (n *node) each(kind jsontext.Kind, checked bool) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		if n == nil {
			return
		}
		if n.raw.Kind() != kind {
			n.failf("%q is not of the type that the protocol gives it", n.name)
			return
		}
		decoder := decoders.Get().(*jsontext.Decoder)
		// Text may be cut inside a surrogate pair. What a decision rests on is read strictly, by text.
		decoder.Reset(bytes.NewBuffer(n.raw), jsontext.AllowDuplicateNames(checked), jsontext.AllowInvalidUTF8(true))
		defer func() {
			decoder.Reset(&bytes.Buffer{})
			decoders.Put(decoder)
		}()
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			child := &node{reading: n.reading, parent: n, name: n.name}
			if err = child.read(decoder, kind == '{'); err == nil && !yield(child) {
				return
			}
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
		if err != nil {
			n.failf("%w", strictjson.Explain(err))
		} else if int(decoder.InputOffset()) != len(n.raw) {
			n.failf("more follows the JSON value")
		}
	}
}

func (n *node) read(decoder *jsontext.Decoder, named bool) error {
	if named {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		n.name = name.String()
	}
	value, err := decoder.ReadValue()
	if err == nil {
		end := int(decoder.InputOffset())
		n.raw = n.parent.raw[end-len(value) : end : end]
	}
	return err
}

func (n *node) open(kind jsontext.Kind, checked bool) []*node {
	if n == nil {
		return nil
	}
	if !n.opened || n.raw.Kind() != kind {
		n.opened, n.children = true, slices.AppendSeq(make([]*node, 0, 8), n.each(kind, checked))
	}
	return n.children
}

func (n *node) members() []*node { return n.open('{', true) }

func (n *node) elements() []*node { return n.open('[', true) }

// get returns a member. One whose name a lenient reader would take for it is a fault.
func (n *node) get(name string) *node {
	var found *node
	for _, member := range n.members() {
		switch {
		case member.name == name:
			found = member
		case resembles(member.name, name):
			n.failf("the key %.64q could be read as %q", member.name, name)
		}
	}
	if found.kind() == 'n' {
		return nil
	}
	return found
}

// resembles reports whether key is name in another letter case, camel case included.
func resembles(key, name string) bool {
	return strings.EqualFold(key, name) ||
		len(key) == len(name)-strings.Count(name, "_") && strings.EqualFold(key, strings.ReplaceAll(name, "_", ""))
}

func (n *node) kind() jsontext.Kind {
	if n == nil {
		return 'n'
	}
	return n.raw.Kind()
}

func (n *node) list(name string) []*node { return n.get(name).elements() }

func (n *node) text(name string) string { return n.get(name).asText() }

func (n *node) asText() string {
	if n == nil {
		return ""
	}
	text, err := jsontext.AppendUnquote(nil, n.raw)
	if err != nil {
		n.failf("%q is not a string of valid Unicode", n.name)
	}
	return string(text)
}

// index returns a member that counts from 0, or -1 if there is none.
func (n *node) index(name string) int {
	member := n.get(name)
	if member == nil {
		return -1
	}
	index, err := strconv.Atoi(string(member.raw))
	if err != nil || index < 0 {
		n.failf("%q is not a whole number from 0 up", name)
	}
	return index
}

// filled reports whether a value is other than null, false or empty.
func (n *node) filled() bool {
	switch n.kind() {
	case 'n', 'f':
		return false
	case '"':
		return len(n.raw) > len(`""`)
	case '{', '[':
		return len(n.open(n.kind(), true)) > 0
	}
	return true
}

// mentions is a quick test, with false positives only, for a lower-case word among the strings.
func (n *node) mentions(word string) bool {
	if n == nil {
		return false
	}
	return slices.ContainsFunc([]string{word, `\u005`, `\u006`, `\u007`}, func(sign string) bool {
		return bytes.Contains(n.raw, []byte(sign))
	})
}

func (n *node) set(name string, value any) *node {
	if n == nil {
		return nil
	}
	member := n.build(value)
	member.name, member.parent = name, n
	if i := slices.IndexFunc(n.members(), func(m *node) bool { return m.name == name }); i >= 0 {
		n.children[i] = member
	} else {
		n.children = append(n.children, member)
	}
	return n.touch()
}

func (n *node) setList(name string, elements []*node) *node {
	if n == nil {
		return nil
	}
	list := &node{reading: n.reading, raw: jsontext.Value("[]"), children: elements, opened: true, changed: true}
	for _, element := range elements {
		element.parent = list
	}
	return n.set(name, list)
}

func (n *node) remove(names ...string) *node {
	named := func(member *node) bool { return slices.Contains(names, member.name) }
	if slices.ContainsFunc(n.members(), named) {
		n.children = slices.DeleteFunc(n.children, named)
		n.touch()
	}
	return n
}

// keep takes from a list the elements that fail the test, and reports whether that emptied it.
func (n *node) keep(name string, test func(*node) bool) (emptied bool) {
	all := n.list(name)
	kept := slices.DeleteFunc(slices.Clone(all), func(element *node) bool { return !test(element) })
	if len(kept) == len(all) {
		return false
	}
	n.setList(name, kept)
	return len(kept) == 0
}

// become puts another value in the node's place.
func (n *node) become(value any) {
	n.raw, n.children, n.opened = n.build(value).bytes(), nil, false
	n.touch()
}

func (n *node) touch() *node {
	for above := n; above != nil; above = above.parent {
		above.changed = true
	}
	return n
}

func (n *node) clone() *node { return &node{reading: n.reading, name: n.name, raw: n.bytes()} }

func (n *node) bytes() jsontext.Value {
	switch {
	case n == nil:
		return nil
	case !n.changed || !n.opened:
		return n.raw
	}
	out := append(make([]byte, 0, len(n.raw)+64), n.raw[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind() == '{' {
			out, _ = jsontext.AppendQuote(out, child.name)
			out = append(out, ':')
		}
		out = append(out, child.bytes()...)
	}
	return append(out, n.raw[len(n.raw)-1])
}
