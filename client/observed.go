package client

import (
	"context"
	"net/http"

	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// Observed lists what agents have used that awaits a person.
func (c *Client) Observed(ctx context.Context, paging wire.Paging) (wire.Page[wire.Observed], error) {
	return list[wire.Observed](ctx, c, workspaceAPI+"/observed", paging)
}

// Adopt reviews several skills in one step, or none of them.
func (c *Client) Adopt(ctx context.Context, adoption wire.Adoption) (wire.Page[skill.Skill], error) {
	return send[wire.Page[skill.Skill]](ctx, c, http.MethodPost, workspaceAPI+"/observed/adopt", adoption)
}

// Reputation lists a skill's reputation history, newest first.
func (c *Client) Reputation(ctx context.Context, id int64, paging wire.Paging) (wire.Page[wire.ReputationMark], error) {
	return list[wire.ReputationMark](ctx, c, skillPath(id)+"/reputation", paging)
}
