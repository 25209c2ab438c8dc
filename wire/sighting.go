package wire

import "github.com/callward-dev/callward/skill"

// Sighting is a package that an agent is about to load, as found on its disk.
type Sighting struct {
	Package skill.Record `json:"package"`
	// HashesOnly says that the files come without their content, to ask whether the package is known.
	HashesOnly bool `json:"hashes_only,omitzero"`
}

// SightingReply names the record of a sighted package.
type SightingReply struct {
	// Load is absent if only hashes were sent and no record has them. Send the content then.
	Load *Load `json:"load,omitempty"`
}

// ToolName is a tool's name as its MCP server spells it.
type ToolName struct {
	Tool string `json:"tool"`
}
