package gateway

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// admit stores the record and charges the counters.
func (c *call) admit() bool {
	if !c.governed() {
		return true
	}
	if c.policy.Shadow() {
		return c.admitInShadow()
	}
	full, err := c.charge(c.stored())
	if err != nil {
		return c.fail("admitting the call", err)
	}
	if full != nil {
		return c.limited(*full)
	}
	c.record.Decision = c.verdict()
	return true
}

// admitInShadow counts as enforcement would, and lets the call through whatever
// comes of it. The record goes separately, since a full counter must not keep
// it from being stored.
func (c *call) admitInShadow() bool {
	verdict := c.verdict()
	if verdict == audit.Allow && len(c.decision.Charges) > 0 {
		full, err := c.charge(store.Record{Tenant: c.access.Tenant.ID})
		if err != nil {
			return c.fail("admitting the call", err)
		}
		if full != nil {
			verdict, c.record.Rule = audit.Limited, full.Rule
		}
	}
	if _, err := c.g.Store.Calls.Admit(c.ctx, c.stored(), nil); err != nil {
		c.refunds = c.owner().Undo(c.charged)
		return c.fail("recording the call", err)
	}
	c.record.Decision = verdict
	return true
}

// charge applies the decision's charges beside record, or returns the one that
// has no room.
func (c *call) charge(record store.Record) (full *policy.Charge, err error) {
	charges := c.decision.Charges
	if i := slices.IndexFunc(charges, func(ch policy.Charge) bool { return ch.Amount > ch.Max }); i >= 0 {
		return &charges[i], nil
	}
	admission, err := c.g.Store.Calls.Admit(c.ctx, record, c.owner().Charges(charges))
	if err != nil {
		return nil, err
	}
	if !admission.Admitted {
		return &charges[admission.Full], nil
	}
	c.charged = charges
	return nil, nil //nolint:nilnil // No charge is full.
}

func (c *call) owner() counter.Owner {
	return counter.Owner{Tenant: c.access.Tenant.ID, Grant: c.access.Grant, Session: c.record.Session, Shadow: c.policy.Shadow()}
}

func (c *call) expires() time.Time { return c.record.Time.Add(c.g.Retention) }

func (c *call) stored() store.Record {
	return store.Record{Tenant: c.access.Tenant.ID, ID: c.record.ID, Body: c.record.Encode(), Expires: c.expires()}
}

// settle stores the record whole, with the refunds, once, and then releases
// any approval. If storing fails the record stays as it was admitted, and the
// allowance stays used.
func (c *call) settle() {
	if c.settled || !c.governed() || c.access.Grant == nil {
		return
	}
	c.settled, c.record.DurationMs = true, time.Since(c.began).Milliseconds()
	if err := c.g.Store.Calls.Settle(c.ctx, c.stored(), c.refunds); err != nil {
		c.log("settling the call", err)
	}
	c.release()
}
