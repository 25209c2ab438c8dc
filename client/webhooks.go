package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/callward-dev/callward/wire"
)

const webhooksPath = workspaceAPI + "/webhooks"

func webhookPath(id int64) string { return webhooksPath + "/" + strconv.FormatInt(id, 10) }

// AddWebhook registers a receiver of events. Only this reply has its secret.
func (c *Client) AddWebhook(ctx context.Context, request wire.WebhookRequest) (wire.Webhook, error) {
	return send[wire.Webhook](ctx, c, http.MethodPost, webhooksPath, request)
}

// Webhooks lists the receivers.
func (c *Client) Webhooks(ctx context.Context, paging wire.Paging) (wire.Page[wire.Webhook], error) {
	return list[wire.Webhook](ctx, c, webhooksPath, paging)
}

// TestWebhook sends a receiver one test message, at once.
func (c *Client) TestWebhook(ctx context.Context, id int64) (wire.WebhookTest, error) {
	return send[wire.WebhookTest](ctx, c, http.MethodPost, webhookPath(id)+"/test", nil)
}

// RemoveWebhook removes a receiver and the messages that wait for it.
func (c *Client) RemoveWebhook(ctx context.Context, id int64) error {
	return c.exchange(ctx, http.MethodDelete, webhookPath(id), nil, nil)
}
