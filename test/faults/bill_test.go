package faults

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

// In millionths of a dollar.
const (
	callPrice    = 10_007
	refusalPrice = 3
	credit       = 100_000_000
)

func (tr *trial) startBilling() {
	tr.t.Helper()
	tr.Must("plan", "set", "paid", "--call-price", "0.010007", "--refusal-price", "0.000003")
	tr.Must("tenant", "set", "default", "--plan", "paid")
	tr.Must("credit", "add", "100")
}

// killBetweenRuns starts sealing twice, and kills serve when the first has ended.
func killBetweenRuns(t *testing.T, d *harness.Deployment) {
	t.Helper()
	first, second := d.Start("ledger", "run"), d.Start("ledger", "run")
	harness.Eventually(t, "one run to end", func() bool { return first.Exited() || second.Exited() })
	d.Restart()
	first.Wait()
	second.Wait()
}

// sealBadly starts sealing several times, two at once, and lets it fail or be
// killed on the way.
func (tr *trial) sealBadly() {
	tr.t.Helper()
	if tr.Stack == nil {
		for range 3 {
			killBetweenRuns(tr.t, tr.Deployment)
		}
		return
	}
	w := newWeather()
	w.hangs = 1
	tr.Stack.Intercept(w.decide)
	for range rounds() {
		harness.Together(2, func(int) harness.Reply { return harness.Reply{Err: tr.Stack.RunJobs(tr.t.Context())} })
	}
	tr.Stack.Kill(stack.Worker)
	tr.Stack.Intercept(nil)
}

// checkBill prices each call once, and expects the sealed ledger to agree.
func (tr *trial) checkBill(records map[string]client.Record) {
	tr.t.Helper()
	var cost int64
	for _, c := range tr.calls {
		switch r := records[c.tool]; {
		case r.Relayed && r.Outcome != "gateway_error" && r.Outcome != "unknown":
			cost += callPrice
		case r.Outcome == "refused":
			cost += refusalPrice
		}
	}
	tr.Clock.Advance(time.Hour)
	tr.sealBadly()
	tr.Must("ledger", "run")
	if account := harness.JSON[client.Account](tr, "credit", "show"); account.Balance != credit-cost || cost == 0 {
		tr.t.Errorf("the ledger charged %d for calls that cost %d", credit-account.Balance, cost)
	}
	tr.Must("logs", "verify")
}
