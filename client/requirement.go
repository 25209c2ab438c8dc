package client

import (
	"context"
	"net/http"

	"github.com/callward-dev/callward/wire"
)

// Require sets the grants that one tool of a skill needs.
func (c *Client) Require(ctx context.Context, id int64, requirement wire.Requirement) (wire.SkillReply, error) {
	return send[wire.SkillReply](ctx, c, http.MethodPost, skillPath(id)+"/require", requirement)
}
