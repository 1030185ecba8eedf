package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
)

// announce tells the tenant of an approval that this call has opened. It waits
// for the store, and never for a receiver.
func (c *call) announce(answer approval.Answer) {
	opened := approval.Approval{Facts: *answer.Opened, State: answer.State}
	deliver, err := notify.For(c.g.Deployment, *c.access.Tenant).Announce(c.ctx, opened, answer.Arguments)
	if err != nil {
		c.log("storing a notification", err)
	}
	done := make(chan struct{})
	c.announced = done
	go func() {
		defer close(done)
		deliver(c.ctx)
	}()
}

// awaitAnnouncement keeps Lambda from freezing a notification on its way. The
// agent has its answer by then, which under serve it would not.
func (c *call) awaitAnnouncement() {
	if c.announced != nil && !c.g.Can.WorkInBackground {
		<-c.announced
	}
}
