package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// admit stores the record and charges the counters. Until the request ends, the
// record's period is not sealed.
func (l *leg) admit() refusal {
	if !l.governed() {
		return nil
	}
	l.gateway.Running.Begin(l.access.Tenant.ID, l.id, l.record.Time)
	if l.policy.Shadow() {
		return l.admitInShadow()
	}
	full, err := l.charge(l.storedRecord())
	if err != nil {
		return fault{"admitting the call", err}
	}
	if full != nil {
		return limited(*full, l.gateway.Now())
	}
	l.record.Decision = audit.Allow
	return nil
}

// admitInShadow counts as enforcement would, and lets the call through whatever
// comes of it. The record goes separately, since a full counter must not keep
// it from being stored.
func (l *leg) admitInShadow() refusal {
	disposition := audit.Allow
	switch {
	case l.decision.Effect == policy.Deny:
		disposition = audit.Deny
	case l.decision.Effect == policy.Approval && l.decision.OverLimit() == nil:
		disposition = audit.Approval
	case len(l.decision.Charges) > 0:
		full, err := l.charge(store.Record{Tenant: l.access.Tenant.ID})
		if err != nil {
			return fault{"admitting the call", err}
		}
		if full != nil {
			disposition, l.record.Rule = audit.Limited, full.Rule
		}
	}
	if _, err := l.gateway.Store.Calls.Admit(l.ctx, l.storedRecord(), nil); err != nil {
		return fault{"recording the call", err}
	}
	l.record.Decision = disposition
	return nil
}

// charge applies the decision's charges beside record, or returns the one that
// has no room.
func (l *leg) charge(record store.Record) (full *policy.Charge, err error) {
	charges := l.decision.Charges
	if over := l.decision.OverLimit(); over != nil {
		return over, nil
	}
	admission, err := l.gateway.Store.Calls.Admit(l.ctx, record, l.owner().Charges(charges))
	if err != nil {
		return nil, err
	}
	if !admission.Admitted {
		return &charges[admission.Full], nil
	}
	l.charged = charges
	return nil, nil //nolint:nilnil // No charge is full.
}

func (l *leg) owner() counter.Owner {
	return counter.Owner{Tenant: l.access.Tenant.ID, Grant: l.access.Grant, Session: l.record.Session, Shadow: l.policy.Shadow()}
}
