//go:build verify

package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

const (
	paidPolicy = `{"version":"1","default":"deny","tools":{"note":{},
	"rare":{"limits":[{"counter":"rare","window":"minute","max":3,"scope":"grant"}]}}}`
	// There are more rounds than the job has writes for three tenants.
	billedRounds = 32
	billedCalls  = 10_000
)

// customer works out its bill from what its agent was told, and from nothing else.
type customer struct {
	harness.CLI
	name  string
	agent harness.Grant
	// The prices are in millionths of a dollar.
	callPrice, refusalPrice, freeCalls int64

	calls, refusals atomic.Int64
	credited        int64
}

func dollars(millionths int64) string { return fmt.Sprintf("%d.%06d", millionths/1e6, millionths%1e6) }

func (c *customer) open(d *harness.Deployment, upstream string) {
	d.Must("plan", "set", c.name, "--default", "--call-price", dollars(c.callPrice), "--refusal-price", dollars(c.refusalPrice), "--free-calls", fmt.Sprint(c.freeCalls))
	c.CLI = d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", c.name).Token)
	c.agent, c.credited = c.Guard("bank", upstream, paidPolicy), credit
	d.Must("credit", "add", dollars(credit), "--tenant", c.name)
}

// call makes one call of a kind from 0 to 19. Some come with a request that is free.
func (c *customer) call(t *testing.T, kind int) {
	t.Helper()
	tool, how := "note", answers
	switch kind {
	case 0:
		c.agent.Post(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	case 1:
		harness.Grant{URL: c.agent.URL, Key: c.agent.Key + "x"}.Call(tool, "")
	case 2:
		how = errs
	case 3:
		how = dies
	case 4, 5:
		tool = "forbidden"
	case 6, 7, 8:
		tool = "rare"
	}
	switch reply := c.agent.Call(tool, fmt.Sprintf(`{"conduct":%q}`, how)); {
	case reply.Err != nil || reply.Status == http.StatusServiceUnavailable || how == answers && !reply.OK() && !reply.Refused():
		t.Errorf("%s: %v", c.name, reply)
	case reply.Refused():
		c.refusals.Add(1)
	default:
		c.calls.Add(1)
	}
}

func (c *customer) check(t *testing.T) {
	t.Helper()
	calls, refusals := c.calls.Load(), c.refusals.Load()
	cost := (calls-c.freeCalls)*c.callPrice + refusals*c.refusalPrice
	want := client.Tally{Calls: calls, FreeCalls: c.freeCalls, Refusals: refusals, Amount: cost}
	if got := harness.JSON[client.Statement](c, "statement").Tally; got != want {
		t.Errorf("%s: the statement has %+v, want %+v", c.name, got, want)
	}
	if got := harness.JSON[client.LedgerCheck](c, "logs", "verify"); got.Balance != c.credited-cost || got.Records != calls+refusals {
		t.Errorf("%s: the ledger has %+v, want a balance of %d after %+v", c.name, got, c.credited-cost, want)
	}
	t.Logf("%s: %+v", c.name, want)
}

// sealAndDie kills the worker with its nth write, and reports whether it made that
// many. Serve's writes cannot be seen from here, so it is killed as a run ends
// beside another.
func sealAndDie(t *testing.T, d *harness.Deployment, n int) (died bool) {
	t.Helper()
	if d.Stack == nil {
		killBetweenRuns(t, d)
		return false
	}
	var writes atomic.Int64
	d.Stack.Settle()
	d.Stack.Intercept(func(call stack.Call) stack.Fault {
		if call.Function == stack.Worker && strings.Contains(call.Action, ":Put") && writes.Add(1) == int64(n) {
			return stack.CrashAfter
		}
		return stack.Pass
	})
	defer d.Stack.Intercept(nil)
	return d.Stack.RunJobs(t.Context()) != nil
}

func TestTenThousandCallsThroughTheGatewayAreBilledExactly(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		now := d.Clock.Freeze()
		d.Clock.Set(time.Date(now.Year(), now.Month()+1, 1, 1, 0, 0, 0, time.UTC))
		bank, random := newBank(t), rand.New(rand.NewPCG(*seed, 2))
		customers := []*customer{
			{name: "a", callPrice: 23, freeCalls: 1000},
			{name: "b", callPrice: callPrice, refusalPrice: refusalPrice},
			{name: "c", callPrice: 1, refusalPrice: 1009, freeCalls: 7},
		}
		for _, c := range customers {
			c.open(d, bank.url)
		}
		var kills int
		for round := range billedRounds {
			callTogether(t, customers, random, (billedCalls+round)/billedRounds)
			d.Clock.Advance(20 * time.Minute)
			if sealAndDie(t, d, round+1) {
				kills++
			}
			raceTopUp(t, d, customers[round%len(customers)], round)
		}
		// Each tenant's period takes two blobs, the account, the day and two copies.
		if d.Stack != nil && (kills < 6*len(customers) || kills == billedRounds) {
			t.Errorf("the worker was killed at %d steps, which cannot be all that it has", kills)
		}
		for _, c := range customers {
			c.check(t)
		}
	}, harness.DynamoDB(os.Getenv("TOLLGATE_TEST_DYNAMODB")))
}

func callTogether(t *testing.T, customers []*customer, random *rand.Rand, calls int) {
	t.Helper()
	const atOnce = 4
	queue := make(chan func(), calls)
	for range calls {
		c, kind := customers[random.IntN(len(customers))], random.IntN(20)
		queue <- func() { c.call(t, kind) }
	}
	close(queue)
	var running sync.WaitGroup
	for range atOnce {
		running.Go(func() {
			for call := range queue {
				call()
			}
		})
	}
	running.Wait()
}

// raceTopUp runs the job twice at once, beside a top-up that is sent twice.
func raceTopUp(t *testing.T, d *harness.Deployment, c *customer, round int) {
	t.Helper()
	amount := int64(1000 + round)
	c.credited += amount
	topUp := []string{"credit", "add", dollars(amount), "--tenant", c.name, "--key", fmt.Sprint(round)}
	for _, p := range []*harness.Process{d.Start("ledger", "run"), d.Start(topUp...), d.Start("ledger", "run"), d.Start(topUp...)} {
		if p.Wait() != 0 {
			t.Fatalf("round %d: %s", round, p.Output)
		}
	}
}
