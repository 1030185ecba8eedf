package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
)

type (
	// pins is what a gateway keeps about pins between requests.
	pins = *pin.Pins
	// pinState is what one call has seen of a pinned server's tools.
	pinState = *pin.Check
)

func newPins(c *deployment.Deployment) pins { return pin.New(c.Store) }

func (c *call) loadPin() (err error) {
	if c.pin == nil {
		c.pin, err = c.g.pins.Check(c.ctx, c.access.Tenant.ID, c.access.Server, *c.access.State)
	}
	return err
}

// unchanged refuses a tool that differs from the server's pin.
func (c *call) unchanged() bool {
	if err := c.loadPin(); err != nil {
		return c.fail("reading the server's pin", err)
	}
	for _, target := range c.message.Targets {
		if target.Kind == mcp.Tool && !c.pin.Allows(target.Name) {
			return c.deny(audit.Pinned, "This tool is new or has changed since the server's tools were reviewed, so it was not run. "+
				"Do not retry until an administrator has accepted it; they can see why with `tollgate server diff "+c.server+"`.")
		}
	}
	return true
}

// pinned adds the server's pin to a list's filter, which may be nil. The pin
// sees every tool, since another grant may be shown what this one is not.
func (c *call) pinned(filter mcp.Filter) (mcp.Filter, error) {
	if err := c.loadPin(); err != nil || c.pin == nil {
		return filter, err
	}
	return func(kind mcp.TargetKind, name string, definition []byte) bool {
		return (kind != mcp.Tool || c.pin.Shows(name, definition)) && (filter == nil || filter(kind, name, definition))
	}, nil
}

// saveHolds stores the differences that the filter has met.
func (c *call) saveHolds() error {
	held, err := c.pin.Save(c.ctx)
	if len(held) > 0 {
		c.g.Log.WarnContext(c.ctx, "tools differ from their pin", "tenant", c.access.Tenant.Name, "server", c.server, "tools", len(held))
	}
	return err
}
