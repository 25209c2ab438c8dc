package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/callward-dev/callward/wire"
)

// Evaluate decides a call. Make the call only if the error is nil and the verdict Runs.
func (c *Client) Evaluate(ctx context.Context, call wire.Call) (wire.Decision, error) {
	return send[wire.Decision](ctx, c, http.MethodPost, agentAPI+"/evaluate", call)
}

// Preview says how a call would be decided, with all five steps. It stores nothing and permits nothing.
func (c *Client) Preview(ctx context.Context, call wire.Call) (wire.Decision, error) {
	return send[wire.Decision](ctx, c, http.MethodPost, agentAPI+"/preview", call)
}

// Verify compares a permission document with a fresh decision.
func (c *Client) Verify(ctx context.Context, claim wire.Claim) (wire.Verification, error) {
	return send[wire.Verification](ctx, c, http.MethodPost, agentAPI+"/verify", claim)
}

// WaitApproval returns an approval's state as soon as it leaves pending, or after the wait.
func (c *Client) WaitApproval(ctx context.Context, id string, wait time.Duration) (wire.ApprovalStatus, error) {
	path := fmt.Sprintf("%s/approvals/%s?wait=%.3f", agentAPI, url.PathEscape(id), wait.Seconds())
	return send[wire.ApprovalStatus](ctx, c, http.MethodGet, path, nil)
}

// Continue announces that an allowed call will be sent again with more input.
func (c *Client) Continue(ctx context.Context, continuation wire.Continuation) error {
	return c.exchange(ctx, http.MethodPost, agentAPI+"/continuations", continuation, nil)
}

// OpenSession returns a short-lived key that can do no more than this client's.
func (c *Client) OpenSession(ctx context.Context, request wire.SessionRequest) (wire.Key, error) {
	return send[wire.Key](ctx, c, http.MethodPost, agentAPI+"/sessions", request)
}
