package skill

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Learn returns the skill as it is to be scanned and followed after its server has given these
// instructions, if any, and these tools. It only adds to what was there: a tool that the listing lacks
// stays, as servers list different tools to different clients. Tools count from the first whole listing.
func (s Skill) Learn(instructions *Definition, tools []Definition, whole bool) (next Skill, changed bool, err error) {
	l := learner{next: s, pins: s.Pins.clone(), covered: true}
	if instructions == nil && len(tools) == 0 && (!whole || l.pins.Tools != nil) {
		return s, false, nil
	}
	if err := json.Unmarshal(s.WithDefaults().Manifest, &l.manifest); err != nil {
		return s, false, err
	}
	if instructions != nil {
		l.learnInstructions(*instructions)
	}
	if whole || l.pins.Tools != nil {
		if err := l.learnTools(tools); err != nil {
			return s, false, err
		}
	}
	if !l.pinned {
		return s, false, nil
	}
	l.next.Pins = l.pins
	if l.edited {
		err = l.saveManifest()
	}
	return l.next, true, err
}

type learner struct {
	next     Skill
	pins     *Pins
	manifest object
	// pinned and edited say that the pins, and the manifest, have changed.
	pinned, edited bool
	// covered says that every edit brought a first version, or one which a person has allowed before.
	covered bool
}

func (l *learner) edit(pin Pin, first bool) {
	l.pinned, l.edited = true, true
	l.covered = l.covered && (first || slices.Contains(pin.Allowed, pin.Listed))
}

func (l *learner) learnInstructions(listed Definition) {
	var pin Pin
	first := l.pins.Instructions == nil
	if !first {
		pin = *l.pins.Instructions
	}
	previous, none := l.manifest["instructions"], string(listed.Text) == `""`
	if pin.Listed == listed.Hash && (none || previous != nil) {
		return
	}
	pin = pin.moved(listed.Hash, previous, listed.Text, first)
	l.pins.Instructions, l.pinned = &pin, true
	if !none {
		l.manifest["instructions"] = listed.Text
		l.edit(pin, first)
	} else if previous != nil && !first {
		delete(l.manifest, "instructions")
		l.edit(pin, first)
	}
}

func (l *learner) learnTools(tools []Definition) error {
	entries, err := l.entries()
	if err != nil {
		return err
	}
	first := l.pins.Tools == nil
	if first {
		l.pins.Tools, l.pinned = map[string]Pin{}, true
	}
	seen, added := map[string]bool{}, []string{}
	for _, listed := range tools {
		pin, known := l.pins.Tools[listed.Name]
		// Of two definitions under one name the first is pinned, and the other is never shown.
		repeated := seen[listed.Name]
		seen[listed.Name] = true
		if repeated || pin.Listed == listed.Hash && entries[listed.Name] != nil {
			continue
		}
		previous, entry, err := replaceEntry(entries[listed.Name], listed.Text, !known)
		if err != nil {
			return err
		}
		pin = pin.moved(listed.Hash, previous, listed.Text, first)
		l.pins.Tools[listed.Name], entries[listed.Name] = pin, entry
		l.edit(pin, first)
		if !known {
			added = append(added, listed.Name)
		}
	}
	if !l.edited {
		return nil
	}
	if l.next.Source == SourceAutoDetected && len(added) > 0 {
		allowed := slices.Compact(slices.Sorted(slices.Values(append(added, l.next.AllowedTools...))))
		// Only a person may let more tools run.
		l.covered = l.covered && len(allowed) == len(slices.Compact(slices.Sorted(slices.Values(l.next.AllowedTools))))
		l.next.AllowedTools = allowed
	}
	var sorted []jsontext.Value
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		sorted = append(sorted, entries[name]...)
	}
	if len(sorted) > 0 {
		l.manifest["tools"], err = json.Marshal(sorted)
	}
	return err
}

// entries returns the manifest's tools by name.
func (l *learner) entries() (map[string][]jsontext.Value, error) {
	var list []jsontext.Value
	if tools := l.manifest["tools"]; tools != nil {
		if err := json.Unmarshal(tools, &list); err != nil {
			return nil, err
		}
	}
	entries := make(map[string][]jsontext.Value, len(list))
	for _, entry := range list {
		tool, err := parseTool(entry)
		if err != nil {
			return nil, err
		}
		entries[tool.Name] = append(entries[tool.Name], entry)
	}
	return entries, nil
}

// replaceEntry puts a listed definition in the place of a tool's first entry, keeping the grants and the
// schemas that an operator wrote; unpinned says that the whole entry is the operator's. It also returns
// the definition that was there.
func replaceEntry(entries []jsontext.Value, listed jsontext.Value, unpinned bool) (previous jsontext.Value, _ []jsontext.Value, err error) {
	if len(entries) == 0 {
		return nil, []jsontext.Value{listed}, nil
	}
	var old, entry object
	if entries[0].Kind() != '{' {
		return nil, append([]jsontext.Value{listed}, entries[1:]...), nil
	}
	if err := json.Unmarshal(entries[0], &old); err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(listed, &entry); err != nil {
		return nil, nil, err
	}
	rest := entries[1:]
	if schema := old["inputSchema"]; unpinned && schema != nil && hashOf(schema) != hashOf(entry["inputSchema"]) {
		if old["input_schema"] != nil {
			rest = entries
		} else {
			old["input_schema"] = schema
		}
	}
	for _, key := range operatorKeys {
		if value := old[key]; value != nil {
			entry[key] = value
			delete(old, key)
		}
	}
	merged, err := json.Marshal(entry, json.Deterministic(true))
	before, _ := define("", old)
	return before.Text, append([]jsontext.Value{merged}, rest...), err
}

func hashOf(value jsontext.Value) string {
	definition, _ := define("", value)
	return definition.Hash
}

func (l *learner) saveManifest() (err error) {
	s := &l.next
	signed := s.Pins.AsSigned(s.WithDefaults()).Manifest
	if s.Manifest, err = json.Marshal(l.manifest, json.Deterministic(true)); err != nil {
		return err
	}
	s.Learnt = true
	if s.Signature != "" {
		s.Pins.Signed = &Signed{Signature: s.Signature, Manifest: signed, Learnt: hashOf(s.Manifest)}
	}
	if !l.covered || !s.Reviewed {
		return nil
	}
	// The review passes to the new digest. It still ends if the scan has a new finding or a higher band.
	review := *s.Review
	review.Findings = union(review.Findings, l.pins.Findings)
	if l.pins.Band.Above(review.Band) {
		review.Band = l.pins.Band
	}
	review.Digest, err = s.ComputeDigest()
	s.Review = &review
	return err
}
