package enforce

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
)

// announce tells the tenant of an approval that this call has opened. It waits
// for the store, and never for a receiver.
func (c *call) announce(answer approval.Answer) {
	f := answer.Opened
	deliver, err := notify.For(c.g.Core, *c.access.Tenant).Post(c.ctx, notify.Event{
		Type: notify.ApprovalRequested, Path: "/console/approvals/" + f.ID,
		Data: notify.Data{
			Message: "A call to " + f.Server + " needs your approval.", Command: "tollgate approval show " + f.ID,
			Approval: &notify.Approval{
				ID: f.ID, Server: f.Server, Grant: f.Grant, Label: f.Label, Tool: f.Tool, Rule: f.Rule,
				Expires: answer.State.Expires, LastRan: f.LastRan, Arguments: answer.Arguments,
			},
		},
	})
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
	if c.announced != nil && !c.g.Embedded {
		<-c.announced
	}
}
