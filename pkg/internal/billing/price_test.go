package billing_test

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func TestPriceOfEachKindOfRecord(t *testing.T) {
	f := local(t)
	for name, c := range map[string]struct {
		record audit.Record
		want   billing.Tally
	}{
		"relayed":       {audit.Record{Relayed: true, Outcome: "ok", DurationMs: 2000}, billing.Tally{Calls: 1, Amount: 100}},
		"second-begun":  {audit.Record{Relayed: true, Outcome: "ok", DurationMs: 2001}, billing.Tally{Calls: 1, Seconds: 1, Amount: 107}},
		"upstream-fail": {audit.Record{Relayed: true, Outcome: "timeout"}, billing.Tally{Calls: 1, Amount: 100}},
		"shadow":        {audit.Record{Relayed: true, Outcome: "ok", Decision: audit.Deny, Shadow: true}, billing.Tally{Calls: 1, Amount: 100}},
		"refused":       {audit.Record{Outcome: audit.Refused, Decision: audit.Limited}, billing.Tally{Refusals: 1, Limited: 1, Amount: 10}},
		"waited":        {audit.Record{Outcome: audit.Refused, Decision: audit.Approval, DurationMs: 20_000}, billing.Tally{Refusals: 1, Held: 1, Seconds: 18, Amount: 136}},
		"no-credit":     {audit.Record{Outcome: audit.Refused, Rule: audit.NoCredit, DurationMs: 9000}, billing.Tally{Refusals: 1, Denied: 1}},
		"unsettled":     {audit.Record{Outcome: audit.Unknown, Decision: audit.Pending}, billing.Tally{Unbilled: 1}},
		"gateway-fail":  {audit.Record{Outcome: audit.Failed, Relayed: true, DurationMs: 9000}, billing.Tally{Unbilled: 1}},
		"never-left":    {audit.Record{Outcome: "unreachable", Decision: audit.Allow, DurationMs: 9000}, billing.Tally{Unbilled: 1}},
	} {
		tenant := f.tenant(name, billing.Terms{CallPrice: 100, RefusalPrice: 10, SecondPrice: 7, IncludedSeconds: 2})
		f.tenants = []account.Tenant{tenant}
		f.record(tenant, c.record)
		same(t, name+", unsealed", f.usage(tenant).All, c.want)
		f.seal()
		same(t, name+", sealed", f.usage(tenant).All, c.want)
		same(t, name+", balance", f.balance(tenant), -c.want.Amount)
	}
}

func TestChangeOfPriceOrPlanNeverAltersThePast(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	f.setPlan("p", billing.Terms{CallPrice: 1})
	f.setPlan("q", billing.Terms{CallPrice: 5})
	for _, change := range []func(){
		func() { ok(t, f.Assign(f.ctx, tenant, "p")) },
		func() { f.setPlan("p", billing.Terms{CallPrice: 10}) },
		func() { f.setPlan("q", billing.Terms{CallPrice: 100}) },
		func() { ok(t, f.Assign(f.ctx, tenant, "q")) },
		func() { ok(t, f.Assign(f.ctx, tenant, "")) },
	} {
		f.advance(time.Millisecond)
		change()
		f.calls(tenant, 1)
	}
	f.advance(time.Second)
	f.setPlan("p", billing.Terms{CallPrice: 1e6})
	f.seal()
	same(t, "balance", f.balance(tenant), -(1 + 10 + 10 + 100))
	same(t, "difference", f.verify(tenant).Difference, "")
}

func TestTenantWithoutAPlanIsMeteredAndNeverStopped(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	f.calls(tenant, 3)
	f.seal()
	same(t, "usage", f.usage(tenant).All, billing.Tally{Calls: 3})
	same(t, "standing", f.standing(tenant), account.Standing{})

	capped := f.tenant("b", billing.Terms{MaxServers: 2})
	same(t, "standing on a plan of caps alone", f.standing(capped), account.Standing{MaxServers: 2})
}

func TestFreeCallsThenCreditThenOverdraft(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 10, FreeCalls: 3})
	step := func(what string, balance money.Amount, exhausted bool) {
		t.Helper()
		same(t, what+": balance", f.balance(tenant), balance)
		same(t, what+": exhausted", f.standing(tenant).Exhausted, exhausted)
	}
	f.calls(tenant, 2)
	f.seal()
	step("one free call left", 0, false)
	f.calls(tenant, 4)
	same(t, "free calls left, unsealed", f.usage(tenant).FreeCallsLeft, 0)
	f.seal()
	step("overdrawn", -30, true)
	f.credit(tenant, "1", 30)
	step("overdraft paid", 0, true)
	f.seal()
	step("February", 0, false)
	f.calls(tenant, 4)
	f.credit(tenant, "2", 25)
	f.seal()
	step("on credit", 15, false)
}

func TestRefusalsCannotRunUpDebtBehindFreeCalls(t *testing.T) {
	f := local(t)
	f.advance(day)
	tenant := f.tenant("a", billing.Terms{CallPrice: 10, SecondPrice: 1, IncludedSeconds: 1, FreeCalls: 3})
	step := func(what string, refusals int, ms int64, exhausted bool) {
		t.Helper()
		r := refused("held")
		r.DurationMs = ms
		for range refusals {
			f.record(tenant, r)
		}
		f.seal()
		same(t, what, f.standing(tenant).Exhausted, exhausted)
	}
	f.credit(tenant, "1", 5)
	step("refusals that credit paid for", 5, 2000, false)
	step("two in debt", 2, 2000, false)
	step("free refusals", 9, 1000, false)
	step("as many in debt as there are free calls", 1, 2000, true)
	f.credit(tenant, "2", 3)
	step("the debt paid", 0, 0, false)
	step("in debt again", 1, 2000, true)
	f.advance(28 * day)
	step("a new month", 0, 0, false)
	same(t, "balance", f.balance(tenant), -1)
}

func TestDefaultPlanIsForNewTenants(t *testing.T) {
	f := local(t)
	old := f.tenant("old", billing.Terms{})
	f.setPlan("p", billing.Terms{CallPrice: 1, MaxGrants: 3})
	ok(t, f.MarkDefault(f.ctx, "p", true))
	ok(t, f.MarkDefault(f.ctx, "other", false))
	fresh := account.Tenant{ID: "fresh", Name: "fresh", Created: f.Now()}
	ok(t, f.Enroll(f.ctx, &fresh))
	f.run()
	same(t, "new tenant", fresh.Standing, account.Standing{Exhausted: true, MaxGrants: 3})
	same(t, "old tenant", f.standing(old), account.Standing{})
}

func TestBadPlansAndCreditsChangeNothing(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	for _, terms := range []billing.Terms{{CallPrice: -1}, {SecondPrice: money.Max}, {FreeCalls: -1}, {MaxGrants: 2e9}} {
		if _, err := f.SetPlan(f.ctx, "a", func(t *billing.Terms) { *t = terms }); !problem.Invalid.Is(err) {
			t.Errorf("%+v: %v", terms, err)
		}
	}
	for _, credit := range []billing.Credit{{Key: "k"}, {Key: "k", Amount: -1}, {Key: "k", Amount: money.Max + 1}, {Key: " ", Amount: 1}, {Key: "\x1b", Amount: 1}} {
		if _, _, err := f.AddCredit(f.ctx, tenant, credit); !problem.Invalid.Is(err) {
			t.Errorf("%+v: %v", credit, err)
		}
	}
	if err := f.Assign(f.ctx, tenant, "missing"); !problem.NotFound.Is(err) {
		t.Errorf("a missing plan: %v", err)
	}
	f.credit(tenant, "k", 5)
	f.credit(tenant, "later", 1)
	f.credit(tenant, "k", 5)
	if _, _, err := f.AddCredit(f.ctx, tenant, billing.Credit{Key: "k", Amount: 6}); !problem.Conflict.Is(err) {
		t.Errorf("one key for two amounts: %v", err)
	}
	f.calls(tenant, 1)
	f.seal()
	same(t, "balance", f.balance(tenant), 5)
}
