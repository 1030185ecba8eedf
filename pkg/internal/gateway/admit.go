package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// charged is what the store has acknowledged, on the counters of one mode.
type charged struct {
	counter.Owner
	charges []policy.Charge
}

// admit stores the record and charges the counters. Until the request ends, the
// record's period is not sealed.
func (l *leg) admit() refusal {
	if !l.governed() {
		return nil
	}
	return l.admitRecord()
}

func (l *leg) admitRecord() refusal {
	l.gateway.Running.Begin(l.access.Tenant.ID, l.record.ID, l.record.Time)
	full, err := l.charge(l.storedRecord(), &l.decision, l.owner())
	if err != nil {
		return fault{"admitting the call", err}
	}
	if full != nil {
		return limited(*full, l.gateway.Now())
	}
	return l.admitInShadow()
}

// admitInShadow counts as enforcement would, and lets the call through whatever comes of it.
func (l *leg) admitInShadow() refusal {
	r, shadowed := &l.record, &l.shadowed
	switch {
	case shadowed.Effect == policy.Deny:
		r.Decision = audit.Deny
	case shadowed.Effect == policy.Approval && shadowed.OverLimit() == nil:
		r.Decision = audit.Approval
	case len(shadowed.Charges) == 0:
		r.Decision = audit.Allow
	default:
		owner := l.owner()
		owner.Shadow = true
		full, err := l.charge(store.Record{Tenant: owner.Tenant}, shadowed, owner)
		if err != nil {
			return fault{"admitting the call", err}
		}
		if r.Decision = audit.Allow; full != nil {
			r.Decision, r.Rule, r.ByBundle, r.Shadow = audit.Limited, full.Rule, full.ByBundle, true
		}
	}
	return nil
}

// charge applies a decision's charges beside record, or returns the one that has no room.
// The End of that one is when room returns.
func (l *leg) charge(record store.Record, d *policy.Decision, owner counter.Owner) (full *policy.Charge, err error) {
	if over := d.OverLimit(); over != nil {
		return over, nil
	}
	owner.At = l.gateway.Now()
	admission, err := l.gateway.Store.Calls.Admit(l.ctx, record, owner.Charges(d.Charges))
	if err != nil {
		return nil, err
	}
	if !admission.Admitted {
		refused := owner.Resolve(d.Charges[admission.Full])
		if !admission.Room.IsZero() {
			refused.End = admission.Room
		}
		return &refused, nil
	}
	l.charged = append(l.charged, charged{owner, d.Charges})
	return nil, nil //nolint:nilnil // No charge is full.
}

func (l *leg) owner() counter.Owner {
	return counter.Owner{
		Tenant: l.access.Tenant.ID, Grant: l.access.Grant, Session: l.record.Session,
		Server: l.access.Server.ID, Policy: l.policies[0].id, BundlePolicy: l.policies[len(l.policies)-1].id,
	}
}
