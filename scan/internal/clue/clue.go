// Package clue is how the readers of prose and code report what they see.
package clue

import "github.com/callward-dev/callward/skill"

// Clue is a finding before it has a location and its wording.
type Clue struct {
	Kind   skill.FindingKind
	Target string
	// At is a byte offset in the text that was read.
	At int
	// Detail is a sentence to add to the message.
	Detail string
	// Account is the account on a forge that a request goes to.
	Account string
	// Hidden says that a request's address was encoded.
	Hidden bool
	// SendsSecrets says that an upload has the whole environment, or a file of credentials.
	SendsSecrets bool
	// MakesFolder says that a write only makes a folder.
	MakesFolder bool
	// IsOwnServer says that a request goes to one of the package's own MCP servers.
	IsOwnServer bool
}
