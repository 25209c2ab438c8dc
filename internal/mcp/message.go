package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// member is a key of a message's params or result that the relay reads.
type member int

const (
	memberName member = iota
	memberArguments
	memberMeta
	memberURI
	memberTask
	memberCursor
	memberRequestID
	memberRequestState
	memberInputResponses
	memberResultType
	memberTools
	memberNextCursor
	memberInstructions
	memberCount
)

var memberNames = [memberCount]string{
	"name", "arguments", "_meta", "uri", "task", "cursor", "requestId", "requestState", "inputResponses",
	"resultType", "tools", "nextCursor", "instructions",
}

const (
	keyVersion = iota
	keyID
	keyMethod
	keyParams
	keyResult
	keyError
)

var envelopeNames = [...]string{"jsonrpc", "id", "method", "params", "result", "error"}

type span struct{ start, end int }

// message is one JSON-RPC message with the places of its parts. It is forwarded as its own bytes.
type message struct {
	raw      []byte
	method   string
	envelope [len(envelopeNames)]span
	members  [memberCount]span
	// ambiguous names a member that another JSON reader could take a different value for.
	ambiguous string
}

var (
	errBatch      = errors.New("batches are not supported; send one message at a time")
	errNotJSONRPC = errors.New("this is not a JSON-RPC request, notification or response")
)

type scanner struct {
	buffer  bytes.Buffer
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// parse finds the parts of a message in one pass. Unless strict, duplicate keys and invalid UTF-8 pass
// in the parts that the relay does not read. With an error, the message holds what was found.
func parse(raw []byte, strict bool) (*message, error) {
	s := scanners.Get().(*scanner)
	defer func() {
		s.buffer = bytes.Buffer{}
		s.decoder.Reset(&s.buffer)
		scanners.Put(s)
	}()
	s.buffer = *bytes.NewBuffer(raw)
	if strict {
		s.decoder.Reset(&s.buffer)
	} else {
		s.decoder.Reset(&s.buffer, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	m := &message{raw: raw}
	return m, m.scan(&s.decoder)
}

func (m *message) scan(decoder *jsontext.Decoder) error {
	switch decoder.PeekKind() {
	case '{':
	case '[':
		return errBatch
	default:
		return errNotJSONRPC
	}
	ambiguous, err := m.scanObject(decoder, envelopeNames[:], m.envelope[:])
	if err != nil {
		return err
	}
	if len(bytes.TrimLeft(m.raw[decoder.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("more follows the message; send one at a time")
	}
	if ambiguous != "" {
		return ambiguity(ambiguous)
	}
	m.method = text(m.part(keyMethod))
	answers := m.part(keyResult) != nil || m.part(keyError) != nil
	asks := m.part(keyMethod) != nil || m.part(keyParams) != nil
	if m.part(keyVersion) == nil || asks == answers || asks && m.method == "" {
		return errNotJSONRPC
	}
	return nil
}

// scanObject notes where the named members of an object lie, and returns the last ambiguous key.
func (m *message) scanObject(decoder *jsontext.Decoder, names []string, places []span) (ambiguous string, err error) {
	if _, err := decoder.ReadToken(); err != nil {
		return "", err
	}
	for decoder.PeekKind() != '}' {
		quoted, err := decoder.ReadValue()
		if err != nil {
			return "", err
		}
		key := unquote(quoted)
		i, exact := lookUp(names, key)
		if i >= 0 && (!exact || places[i] != span{}) {
			ambiguous, i = string(key), -1
		}
		var place span
		if decoder.StackDepth() == 1 && (i == keyParams || i == keyResult) && decoder.PeekKind() == '{' {
			place.start = int(decoder.InputOffset())
			place.start += bytes.IndexByte(m.raw[place.start:], '{')
			m.ambiguous, err = m.scanObject(decoder, memberNames[:], m.members[:])
		} else {
			var value jsontext.Value
			value, err = decoder.ReadValue()
			place.start = int(decoder.InputOffset()) - len(value)
		}
		if err != nil {
			return "", err
		}
		if place.end = int(decoder.InputOffset()); i >= 0 {
			places[i] = place
		}
	}
	_, err = decoder.ReadToken()
	return ambiguous, err
}

// lookUp finds the name that some reader would take a key for: Go's ignores letter case, and those in C
// stop at a NUL.
func lookUp(names []string, key []byte) (index int, exact bool) {
	for i, name := range names {
		if string(key) == name {
			return i, true
		}
	}
	key, _, _ = bytes.Cut(key, []byte{0})
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(string(key), name) }), false
}

func ambiguity(key string) error {
	return fmt.Errorf("the key %.64q is given twice or in another spelling; send it once, spelled as the protocol does", key)
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	plain, _ := jsontext.AppendUnquote(nil, quoted)
	return plain
}

// text returns the string that a valid JSON value holds, or "" for any other kind.
func text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	return string(unquote(value))
}

func (m *message) at(place span) jsontext.Value {
	if place.end == 0 {
		return nil
	}
	return m.raw[place.start:place.end:place.end]
}

func (m *message) part(key int) jsontext.Value { return m.at(m.envelope[key]) }

// member returns a member of the params or the result, or nil if it is absent or null.
func (m *message) member(name member) jsontext.Value {
	if value := m.at(m.members[name]); value.Kind() != 'n' {
		return value
	}
	return nil
}

func (m *message) id() jsontext.Value { return m.part(keyID) }
func (m *message) isResponse() bool   { return m.method == "" }
func (m *message) isRequest() bool    { return m.method != "" && m.id() != nil }

// splice returns the message with one part replaced, and every other byte as it was.
func (m *message) splice(place span, value []byte) []byte {
	return slices.Concat(m.raw[:place.start], value, m.raw[place.end:])
}

type object = map[string]jsontext.Value

// editResult returns a response whose result has been changed.
func (m *message) editResult(edit func(result object)) ([]byte, error) {
	var result object
	if err := json.Unmarshal(m.part(keyResult), &result, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	edit(result)
	edited, err := json.Marshal(result, json.Deterministic(true))
	return m.splice(m.envelope[keyResult], edited), err
}

// idKey returns the form in which ids are compared. A string never equals a number.
func idKey(id jsontext.Value) string {
	if id.Kind() == '"' {
		return `"` + text(id)
	}
	if bytes.ContainsAny(id, ".eE") {
		if number, err := strconv.ParseFloat(string(id), 64); err == nil {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return string(id)
}

var errTooLarge = errors.New("the message is past the size limit")

// readWhole reads a body of at most limit bytes. Its size is -1 if it was not declared.
func readWhole(body io.Reader, size int64, limit int) ([]byte, error) {
	const trustedSize = 1 << 20
	switch {
	case size > int64(limit):
		return nil, errTooLarge
	case size >= 0 && size <= trustedSize:
		whole := make([]byte, size)
		_, err := io.ReadFull(body, whole)
		return whole, err
	}
	whole, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if len(whole) > limit {
		return nil, errTooLarge
	}
	return whole, err
}
