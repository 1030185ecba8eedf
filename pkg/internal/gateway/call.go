package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// call is one request on its way. Each step reports whether the call goes on,
// and has answered the agent if it does not.
type call struct {
	g *Gateway
	w http.ResponseWriter
	r *http.Request
	// ctx is for the store. It outlives the client, so that no write is left
	// in doubt because the client went away.
	ctx    context.Context //nolint:containedctx // A call is the request.
	server string
	// began is by the real clock, which measures and sets deadlines.
	began time.Time
	// overhead, for a relayed call, is its time apart from the upstream's.
	overhead time.Duration

	// message is nil for DELETE.
	message *mcp.Message
	access  account.Access
	// session is the upstream's id of the MCP session.
	session  string
	policy   *policy.Policy
	decision policy.Decision
	pin      pinState
	// claimed is the approval that the call holds, until it is released.
	claimed *approval.Ref
	// announced is closed when the first try of its notification has ended.
	announced <-chan struct{}

	record audit.Record
	// charged is what the store has acknowledged, and refunds what is owed back.
	charged []policy.Charge
	refunds []store.Refund
	settled bool
}

func (c *call) serve() {
	if c.parse() && c.authenticate() && c.withinPlan() && c.openSession() && c.decide() && c.approve() && c.admit() {
		c.relay()
	}
	web.End(c.w)
	c.report()
	c.settle()
	c.noteUse()
	c.awaitAnnouncement()
}

func (c *call) parse() bool {
	if c.r.Method == http.MethodDelete {
		return true
	}
	body, refusal := mcp.ReadBody(c.r)
	if refusal == nil {
		c.inTurn(body, func() { c.message, refusal = mcp.ParseRequest(c.r.Header, body) })
	}
	if refusal != nil {
		refusal.Write(c.w)
		return false
	}
	return true
}

// governed reports whether a policy has a say in the request, which then has a
// record.
func (c *call) governed() bool { return c.message != nil && len(c.message.Targets) > 0 }

// log reports a fault under the request's id, which the agent also has.
func (c *call) log(what string, err error) {
	c.g.Log.ErrorContext(c.ctx, what, "server", c.record.Server, "grant", c.record.Grant, "error", err)
}
