package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/callward-dev/callward/wire"
)

const publishersPath = workspaceAPI + "/publishers"

// AddPublisher trusts a publisher. The skills that it signed are scanned again before the reply.
func (c *Client) AddPublisher(ctx context.Context, request wire.PublisherRequest) (wire.Publisher, error) {
	return send[wire.Publisher](ctx, c, http.MethodPost, publishersPath, request)
}

// Publishers lists the trusted publishers.
func (c *Client) Publishers(ctx context.Context, paging wire.Paging) (wire.Page[wire.Publisher], error) {
	return list[wire.Publisher](ctx, c, publishersPath, paging)
}

// RemovePublisher ends the trust in a publisher. The skills that it signed are scanned again before the reply.
func (c *Client) RemovePublisher(ctx context.Context, id int64) error {
	return c.exchange(ctx, http.MethodDelete, publishersPath+"/"+strconv.FormatInt(id, 10), nil, nil)
}
