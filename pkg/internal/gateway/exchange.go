package gateway

import (
	"errors"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream"
)

func (c *call) relay() {
	deadline, a := c.deadline(), c.access
	filter, err := c.pinned(c.filter())
	if err != nil {
		c.notSent(err)
		return
	}
	endpoint, err := upstream.Open(c.ctx, c.g.Deployment, upstream.Target{Tenant: a.Tenant, Server: a.Server, State: a.State, Grant: a.Grant.ID})
	if err != nil {
		c.notSent(err)
		return
	}
	sent := time.Now()
	relay.Forward(c.w, c.r, relay.Call{
		Message:       c.message,
		Upstream:      relay.Upstream{Name: a.Server.Name, URL: endpoint.URL, Header: endpoint.Header, Transport: endpoint.Transport},
		Deadline:      deadline,
		Session:       c.session,
		SealSession:   c.sealSession,
		Filter:        filter,
		Filtered:      c.saveHolds,
		Subscriptions: c.g.Can.HoldStreams || a.Server.Subscriptions,
		RequestID:     c.record.ID,
		Unauthorized:  endpoint.Unauthorized,
		Finish: func(outcome relay.Outcome) {
			took := time.Since(sent)
			c.record.UpstreamMs = took.Milliseconds()
			c.finish(outcome)
			c.overhead = time.Since(c.began) - took
		},
	})
}

// deadline returns when the exchange with the upstream ends. On Lambda all the
// request's time counts, and some is kept to answer and settle in.
func (c *call) deadline() time.Time {
	const reserve = 8 * time.Second
	timeout := c.access.Server.Timeout.Duration()
	if c.g.MaxWait > 0 {
		timeout = min(timeout, c.g.MaxWait)
	}
	if c.g.Can.TakeAnyTime {
		return time.Now().Add(timeout)
	}
	if end, ok := c.r.Context().Deadline(); ok {
		left := end.Sub(c.began)
		timeout = min(timeout, left-min(reserve, left/4))
	}
	return c.began.Add(timeout)
}

// finish takes note of how the relay ended, before the agent learns of it.
func (c *call) finish(outcome relay.Outcome) {
	c.record.Outcome, c.record.Relayed, c.record.Status = audit.Outcome(outcome.Class), outcome.Left, outcome.Status
	if outcome.Err != nil {
		c.g.Log.WarnContext(c.ctx, "relaying failed", "server", c.record.Server, "outcome", outcome.Class, "error", outcome.Err)
	}
	switch {
	case !outcome.Left:
		c.refunds = c.owner().Undo(c.charged)
	case outcome.Declined():
		c.refunds = c.owner().Declined(c.charged)
	}
	// The agent's next call must find its refunds and its approval. Any other
	// settling waits until the agent has its answer, except where it costs no wait.
	if len(c.refunds) > 0 || c.claimed != nil || c.g.Can.UseStoreFreely {
		c.settle()
	}
}

// notSent ends an admitted call whose upstream cannot even be tried.
func (c *call) notSent(err error) {
	reason, known := errors.AsType[*problem.Error](err)
	if !known {
		c.refunds = c.owner().Undo(c.charged)
		c.fail("preparing the call", err)
		return
	}
	c.finish(relay.Outcome{Class: relay.Unreachable, Err: err})
	status := http.StatusOK
	if c.message == nil || c.message.Kind != mcp.Request {
		status = http.StatusBadGateway
	}
	c.message.Fail(c.w, status, mcp.CodeUpstream, "The call was not run: "+sentence(reason.Message), mcp.Details{ID: c.record.ID})
}
