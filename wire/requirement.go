package wire

// Requirement sets the grants that one tool of a skill needs, and leaves those of its other tools alone.
type Requirement struct {
	// Tool is a name or a glob.
	Tool string `json:"tool"`
	// Grants is required. Empty, it removes the requirement.
	Grants []string `json:"grants"`
}
