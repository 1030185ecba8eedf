package billing_test

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// begin admits a call now, and returns what settles it.
func (f *fixture) begin(tenant account.Tenant) (settle func()) {
	running, r := &deployment.Running{}, relayed()
	r.Decision, r.Outcome, r.Relayed = audit.Pending, audit.Unknown, false
	id, made := f.record(tenant, r), f.Now()
	running.Begin(tenant.ID, id, made)
	f.OldestRunning = running.Oldest
	return func() {
		r := relayed()
		r.ID, r.Time, r.DurationMs = id, made, f.Now().Sub(made).Milliseconds()
		ok(f.t, f.Store.Calls.Settle(f.ctx, store.Record{Tenant: tenant.ID, ID: id, Body: r.Encode(), Expires: made.Add(f.Retention)}, nil))
		running.End(id)
	}
}

func (f *fixture) lag(tenant account.Tenant) time.Duration {
	lag, err := f.Lag(f.ctx, tenant)
	ok(f.t, err)
	return lag
}

func TestAPeriodWaitsForItsRunningCall(t *testing.T) {
	f := local(t)
	other, tenant := f.tenant("other", billing.Terms{}), f.tenant("slow", billing.Terms{CallPrice: money.Cent, SecondPrice: 1})
	f.credit(tenant, "first", money.Dollar)
	f.calls(tenant, 1)
	f.advance(2 * billing.Period)
	settle := f.begin(tenant)
	f.calls(other, 1)
	f.advance(billing.Period)
	f.calls(tenant, 2)
	f.advance(3*time.Hour - billing.Period)

	same(t, "what is sealed beside the call", f.run(), billing.Progress{Periods: 1, Records: 1, Charged: money.Cent})
	same(t, "the other tenant's records", f.verify(other).Records, 1)
	same(t, "the lag while it runs", f.lag(tenant), 0)
	settle()
	same(t, "the lag when it has just ended", f.lag(tenant), 0)
	f.advance(time.Hour)
	same(t, "the lag once the jobs have stopped", f.lag(tenant), time.Hour-billing.Period)
	same(t, "what is sealed afterwards", f.run(), billing.Progress{Periods: 2, Records: 3, Charged: 3*money.Cent + 3*3600})
	same(t, "the balance", f.balance(tenant), 96*money.Cent-3*3600)
	same(t, "the records verified", f.verify(tenant).Records, 4)
}

func TestACallThatDiedWithItsProcessIsSealedUnbilled(t *testing.T) {
	f := local(t)
	tenant := f.tenant("slow", billing.Terms{CallPrice: money.Cent})
	f.begin(tenant)
	same(t, "before the restart", f.seal(), billing.Progress{})
	f.OldestRunning = new(deployment.Running).Oldest
	same(t, "after it", f.run(), billing.Progress{Periods: 1, Records: 1})
}

func TestALongCallDoesNotPutOffTheEndOfCredit(t *testing.T) {
	f := local(t)
	f.advance(2 * time.Hour)
	tenant := f.tenant("slow", billing.Terms{CallPrice: money.Cent, FreeCalls: 1})
	f.credit(tenant, "first", 3*money.Cent)
	settle := f.begin(tenant)
	for _, exhausted := range []bool{false, true} {
		f.calls(tenant, 2)
		same(t, "what is sealed", f.seal(), billing.Progress{})
		same(t, "exhausted", f.standing(tenant).Exhausted, exhausted)
	}
	same(t, "the balance", f.balance(tenant), 0)
	heldUntil := func() time.Time {
		status, err := f.Status(f.ctx, tenant)
		ok(t, err)
		return status.HeldUntil
	}
	same(t, "up to when it counts calls", heldUntil(), f.Now().Add(-billing.SealDelay).Truncate(billing.Period))

	settle()
	_, err := f.Seal(f.ctx, tenant, never)
	ok(t, err)
	same(t, "exhausted while the ledger catches up", f.standing(tenant).Exhausted, true)
	f.run()
	same(t, "the balance in the end", f.balance(tenant), -money.Cent)
	same(t, "held in the end", heldUntil(), time.Time{})
}

func TestRefusalsCannotRunUpDebtBehindALongCall(t *testing.T) {
	f := local(t)
	f.advance(day)
	tenant := f.tenant("slow", billing.Terms{RefusalPrice: 1, FreeCalls: 3})
	f.credit(tenant, "first", 5)
	f.begin(tenant)
	for _, step := range []struct {
		refusals  int
		exhausted bool
	}{{5, false}, {2, false}, {1, true}} {
		for range step.refusals {
			f.record(tenant, refused("held"))
		}
		f.seal()
		same(t, "exhausted", f.standing(tenant).Exhausted, step.exhausted)
	}
}
