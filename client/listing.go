package client

import (
	"context"
	"net/http"

	"github.com/callward-dev/callward/wire"
)

// ReportListing pins and scans what an MCP server says of itself, and returns what a model may see of
// it. A report never loosens the server's mode.
func (c *Client) ReportListing(ctx context.Context, listing wire.Listing) (wire.Exposure, error) {
	return send[wire.Exposure](ctx, c, http.MethodPost, agentAPI+"/listings", listing)
}
