package billing_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// customer keeps its own sum, call by call, with none of the package's code.
type customer struct {
	account.Tenant
	terms                    billing.Terms
	callsIn                  map[time.Month]int64
	calls, refusals, balance int64
}

func (c *customer) call(f *fixture, random *rand.Rand) {
	r := relayed()
	r.Tool, r.DurationMs = fmt.Sprint("tool", random.IntN(5)), random.Int64N(6000)
	var overtime int64
	for ms := r.DurationMs - 1000*c.terms.IncludedSeconds; ms > 0; ms -= 1000 {
		overtime += int64(c.terms.SecondPrice)
	}
	switch random.IntN(10) {
	case 0:
		r.Relayed, r.Outcome, r.Decision = false, audit.Unknown, audit.Pending
	case 1:
		r.Relayed, r.Outcome = false, audit.Failed
	case 2, 3:
		r.Relayed, r.Outcome, r.Decision = false, audit.Refused, audit.Limited
		c.refusals++
		c.balance -= int64(c.terms.RefusalPrice) + overtime
	default:
		c.calls++
		c.balance -= overtime
		c.callsIn[f.Now().Month()]++
		if c.callsIn[f.Now().Month()] > c.terms.FreeCalls {
			c.balance -= int64(c.terms.CallPrice)
		}
	}
	f.record(c.Tenant, r)
}

// checkExactBalances makes calls in rounds across the end of a month. Each
// round kills the job one write earlier than the last; then the job runs twice
// at once, racing a top-up that is itself killed and repeated.
func checkExactBalances(t *testing.T, f *fixture) {
	const calls, rounds = exactCalls, 30
	random := rand.New(rand.NewPCG(8, calls))
	var customers []*customer
	for i, terms := range []billing.Terms{
		{CallPrice: 23, FreeCalls: calls / 100},
		{CallPrice: 1009, RefusalPrice: 3, SecondPrice: 7, IncludedSeconds: 2},
		{},
	} {
		customers = append(customers, &customer{Tenant: f.tenant(fmt.Sprint("t", i), terms), terms: terms, callsIn: map[time.Month]int64{}})
	}
	outlived := false
	for round := range rounds {
		for i := round; i < calls; i += rounds {
			f.advance(billing.Period * rounds / calls)
			customers[random.IntN(3)].call(f, random)
		}
		if round == rounds/2 {
			f.advance(time.Millisecond)
			customers[1].terms.CallPrice = 501
			f.setPlan("t1", customers[1].terms)
		}
		service, died := f.killedAt(rounds - round)
		_, _ = f.runOn(service)
		outlived = outlived || round > 5 && !died()
		raceTopUp(t, f, customers[round%3], round)
	}
	same(t, "some run had fewer steps than it was allowed", outlived, true)

	f.seal()
	for _, c := range customers {
		u := f.usage(c.Tenant)
		same(t, c.Name+": balance, calls, refusals", []int64{int64(f.balance(c.Tenant)), u.All.Calls, u.All.Refusals}, []int64{c.balance, c.calls, c.refusals})
		same(t, c.Name+": difference", f.verify(c.Tenant).Difference, "")
	}
}

func raceTopUp(t *testing.T, f *fixture, c *customer, round int) {
	credit := billing.Credit{Key: fmt.Sprint(round), Amount: money.Amount(1000 + round)}
	c.balance += int64(credit.Amount)
	var running sync.WaitGroup
	for range 2 {
		running.Go(func() {
			if _, err := f.runOn(f.Service); err != nil {
				t.Error(err)
			}
		})
		running.Go(func() {
			service, _ := f.killedAt(1 + round%5)
			_, _, _ = service.AddCredit(f.ctx, c.Tenant, credit)
			if _, _, err := f.AddCredit(f.ctx, c.Tenant, credit); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
}

func TestBalancesAreExactThroughKillsAndRaces(t *testing.T) {
	onEach(t, checkExactBalances)
}

// With one tenant the order of the job's writes is fixed, so this kills it at
// every one of them.
func TestSealingSurvivesAKillAtEachStep(t *testing.T) {
	onEach(t, func(t *testing.T, f *fixture) {
		tenant := f.tenant("a", billing.Terms{CallPrice: 1})
		for step, calls := 1, int64(0); ; step++ {
			f.credit(tenant, fmt.Sprint(step), 2)
			f.calls(tenant, 2)
			calls += 2
			f.advance(sealed + billing.Period)
			service, died := f.killedAt(step)
			_, _ = f.runOn(service)

			want := billing.Tally{Calls: calls, Amount: money.Amount(calls)}
			same(t, fmt.Sprint("usage after a kill at step ", step), f.usage(tenant).All, want)
			f.run()
			same(t, "usage after the next run", f.usage(tenant).All, want)
			same(t, "balance", f.balance(tenant), 0)
			same(t, "exhausted", f.standing(tenant).Exhausted, true)
			if !died() {
				same(t, "the job has its steps", step > 7, true)
				break
			}
		}
		same(t, "difference", f.verify(tenant).Difference, "")
	})
}
