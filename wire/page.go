package wire

// The sizes of a page of a list.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Paging chooses one page of a list.
type Paging struct {
	// Cursor is the NextCursor of the page before.
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit"`
}

// Page is one page of a list. NextCursor is empty on the last.
type Page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor"`
}
