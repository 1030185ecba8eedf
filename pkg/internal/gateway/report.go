package gateway

import (
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
)

// report gives the metrics a request that has been answered.
func (c *call) report() {
	if c.overhead == 0 {
		c.overhead = time.Since(c.began)
	}
	r := metrics.Request{
		Server: c.record.Server, Grant: c.record.Grant, Verdict: c.done(), Outcome: string(c.record.Outcome),
		GatewayError: c.record.Outcome == audit.Failed,
		Overhead:     c.overhead - time.Duration(c.record.WaitMs)*time.Millisecond,
	}
	if c.access.Tenant != nil {
		r.Tenant = c.access.Tenant.Name
	}
	switch relay.Class(c.record.Outcome) {
	case relay.ServerError, relay.Unreachable, relay.Timeout, relay.Broken:
		r.UpstreamError = true
	default:
	}
	c.g.Metrics.Request(c.ctx, r)
}

// done says what was done with the call, which in shadow mode is not what its
// record says was decided.
func (c *call) done() metrics.Verdict {
	switch r := &c.record; {
	case !c.governed():
		return ""
	case r.Shadow, r.Decision == audit.Allow:
		return metrics.Allowed
	case r.Outcome == audit.Failed:
		return metrics.Failed
	case r.Decision == audit.Limited:
		return metrics.Limited
	case r.Decision == audit.Approval:
		return metrics.Approval
	}
	return metrics.Denied
}
