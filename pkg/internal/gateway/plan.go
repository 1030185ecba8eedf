package gateway

import (
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// withinPlan counts the request against the plan's cap, if it has one.
func (c *call) withinPlan() bool {
	tenant := c.access.Tenant
	most := tenant.Standing.RequestsPerMinute
	if most == 0 {
		return true
	}
	charge, end := counter.Request(tenant.ID, most, c.g.Now())
	admission, err := c.g.Store.Calls.Admit(c.ctx, store.Record{Tenant: tenant.ID}, []store.Charge{charge})
	if err != nil {
		return c.fail("counting the request", err)
	}
	if admission.Admitted {
		return true
	}
	// The cap is there to bound what a tenant can make the operator store.
	c.settled = true
	return c.limitedUntil(audit.PlanCap, fmt.Sprintf("This account's plan allows %d requests a minute. The request was not run", most), end)
}

// inCredit refuses the calls of a tenant that has nothing left to pay with. It
// covers all that are billed, not only those of tools, or an overdraft would
// have no bound.
func (c *call) inCredit() bool {
	if !c.access.Tenant.Standing.Exhausted {
		return true
	}
	return c.deny(audit.NoCredit, "This Tollgate account has no credit left, so the call was not run. Tell the user that an administrator has to add credit; do not retry until then.")
}
