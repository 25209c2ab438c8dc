package skill

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Drift is a text that an MCP server has changed since the last review, or since its first listing.
type Drift struct {
	// Tool is empty for the server's instructions.
	Tool    string   `json:"tool,omitempty"`
	Changes []Change `json:"changes"`
}

// Change is one place at which two versions differ. Both sides are untrusted text.
type Change struct {
	// Path is like "inputSchema.properties.to.description". It is empty for a whole tool or text.
	Path string `json:"path,omitempty"`
	// Before is absent for an addition, and After for a removal.
	Before jsontext.Value `json:"before,omitzero"`
	After  jsontext.Value `json:"after,omitzero"`
}

// Drift returns what a reviewer has yet to see: the instructions first, then the tools by name.
func (p *Pins) Drift() []Drift {
	if p == nil {
		return nil
	}
	var drifts []Drift
	if pin := p.Instructions; pin != nil && pin.Drifted() {
		drifts = append(drifts, Drift{Changes: changes("", pin.Before, pin.After)})
	}
	for _, name := range slices.Sorted(maps.Keys(p.Tools)) {
		if pin := p.Tools[name]; pin.Drifted() {
			drifts = append(drifts, Drift{Tool: name, Changes: changes("", pin.Before, pin.After)})
		}
	}
	return drifts
}

type object = map[string]jsontext.Value

func changes(path string, before, after jsontext.Value) []Change {
	if bytes.Equal(before, after) {
		return nil
	}
	var old, next object
	if before.Kind() != '{' || after.Kind() != '{' || json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &next) != nil {
		return []Change{{Path: path, Before: before, After: after}}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(next))
	slices.Sort(names)
	var found []Change
	for _, name := range slices.Compact(names) {
		found = append(found, changes(strings.TrimPrefix(path+"."+name, "."), old[name], next[name])...)
	}
	return found
}
