package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/callward-dev/callward/skill"
)

// Listing is what an MCP server says of itself. With only Server, it asks for the server's mode.
type Listing struct {
	Server string `json:"server"`
	// Instructions is absent if the server was not asked, and empty if it gave none.
	Instructions *string `json:"instructions,omitzero"`
	// Tools holds definitions as the server listed them.
	Tools []jsontext.Value `json:"tools,omitempty"`
	// Whole says that Tools holds all the pages. The first listing must be whole.
	Whole bool `json:"whole,omitzero"`
}

// Exposure says how much of a Listing a model may see.
type Exposure struct {
	Mode skill.Mode `json:"mode"`
	// Excluded says that the key's tools cover nothing under the server's name.
	Excluded bool `json:"excluded,omitzero"`
	// Listed says that the server's first whole listing has been made.
	Listed       bool `json:"listed"`
	Instructions bool `json:"instructions"`
	// Tools has an entry for each of the listing's.
	Tools []bool `json:"tools"`
	// Revision changes whenever the answer to the same listing may have.
	Revision string `json:"revision"`
	// Notice tells a person what is kept from the model, and why.
	Notice string `json:"notice,omitempty"`
}
