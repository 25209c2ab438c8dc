package registry

import (
	"github.com/callward-dev/callward/internal/store"
	"github.com/callward-dev/callward/skill"
)

// provenance says what the record's signature proves. No publisher is trusted.
func provenance(*store.Reader, *skill.Record) (skill.Evidence, error) { return skill.Evidence{}, nil }
