package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the calls and the faults")
	long = flag.Bool("long", false, "run many more rounds, and let every kind of store call hang")
)

const (
	callsPerMinute = 10
	spendPerMinute = 20
	callsPerRound  = 60
	agentsAtOnce   = 8
	maxSkew        = 2 * time.Second
)

// A payment charges the agent's own counter and then the shared one, so the
// shared one's refusals cause refunds. Notes then use whatever came back.
func policy() string {
	return fmt.Sprintf(`{"version":"1","default":"deny",
	"all_tools":{"limits":[{"counter":"calls","window":"minute","max":%d,"scope":"grant"}]},
	"tools":{"note_*":{},"pay_*":{"action":"allow","limits":[
		{"counter":"spend","window":"minute","max":%d,"scope":"global","increment_from":"args.amount"}]}}}`, callsPerMinute, spendPerMinute)
}

func rounds() int {
	if *long {
		return 60
	}
	return 3
}

// call is one call as the agent knows it. No two name the same tool, which is how
// it is found again at the upstream and in the record.
type call struct {
	tool    string
	agent   harness.Grant
	amount  int
	conduct conduct
	at      time.Time
	reply   harness.Reply
}

// trial is a deployment under a seeded load.
type trial struct {
	*harness.Deployment
	t      *testing.T
	bank   *bank
	random *rand.Rand
	// hasty is the agent of a server whose timeout is short enough to wait for.
	hasty  harness.Grant
	agents []harness.Grant
	calls  []*call
	kills  int
	// down keeps agents from spending their calls on a closed port.
	down sync.RWMutex
}

func newTrial(t *testing.T, d *harness.Deployment) *trial {
	t.Helper()
	t.Logf("seed %d", *seed)
	tr := &trial{Deployment: d, t: t, bank: newBank(t), random: rand.New(rand.NewPCG(*seed, 0))}
	d.Clock.Freeze()
	tr.startBilling()
	tr.agents = []harness.Grant{d.Guard("bank", tr.bank.url, policy()), d.Grant("bank", "second")}
	tr.hasty = d.Guard("hasty", tr.bank.url, policy(), "--timeout", "1s")
	return tr
}

func (tr *trial) add(kind string, agent harness.Grant, amount int, how conduct) *call {
	c := &call{tool: fmt.Sprint(kind, "_", len(tr.calls)), agent: agent, amount: amount, conduct: how, at: tr.Clock.Now()}
	tr.calls = append(tr.calls, c)
	return c
}

func (c *call) send() *call {
	c.reply = c.agent.Call(c.tool, fmt.Sprintf(`{"amount":%d,"conduct":%q}`, c.amount, c.conduct))
	return c
}

// plan deals a round: mostly payments and then notes, to fill every counter.
func (tr *trial) plan() []*call {
	conducts := []conduct{answers, answers, answers, declines, declines, errs, dies, stutters}
	round := []*call{tr.add("note", tr.hasty, 0, hangs)}
	for i := range callsPerRound {
		kind, amount := "pay", 1+tr.random.IntN(6)
		if tr.random.IntN(callsPerRound) < i-callsPerRound/3 {
			kind, amount = "note", 0
		}
		round = append(round, tr.add(kind, tr.agents[tr.random.IntN(len(tr.agents))], amount, conducts[tr.random.IntN(len(conducts))]))
	}
	// The hasty agent has room for these whatever the others have used.
	for range 2 {
		round = slices.Insert(round, callsPerRound/4+tr.random.IntN(callsPerRound*3/4), tr.add("note", tr.hasty, 0, outlives))
	}
	return round
}

// round sends calls a few at a time, and kills the gateway when the upstream says.
func (tr *trial) round() {
	calls := tr.plan()
	queue, done := make(chan *call, len(calls)), make(chan struct{})
	for _, c := range calls {
		queue <- c
	}
	close(queue)
	go func() {
		defer close(done)
		harness.Together(agentsAtOnce, func(int) harness.Reply {
			for c := range queue {
				tr.down.RLock()
				tr.down.RUnlock() //nolint:gocritic,staticcheck // Passing the lock is the wait.
				c.send()
			}
			return harness.Reply{}
		})
	}()
	for {
		select {
		case <-tr.bank.kill:
			tr.restart()
		case <-done:
			return
		}
	}
}

func (tr *trial) restart() {
	tr.down.Lock()
	defer tr.down.Unlock()
	tr.kills++
	tr.Restart()
}

// run plays rounds in pairs, a second before and a second after a minute ends, so
// that instances with skewed clocks charge both windows at once.
func (tr *trial) run(before func(round int)) {
	for round := range rounds() {
		if round%2 == 0 {
			tr.Clock.Set(tr.Clock.Next(time.Minute).Add(time.Minute - time.Second))
		} else {
			tr.Clock.Advance(2 * time.Second)
		}
		before(round)
		tr.round()
	}
}

// quietMinute moves to the middle of a minute in which nothing has been counted.
func (tr *trial) quietMinute() {
	tr.Clock.Set(tr.Clock.Next(time.Minute).Add(90 * time.Second))
}

// checkRecovery shows that the faults have left no lasting harm: with a kill in
// mid-call half way, a new minute still admits exactly its limit.
func (tr *trial) checkRecovery() {
	tr.t.Helper()
	tr.quietMinute()
	for i := range callsPerMinute + 2 {
		c := tr.add("note", tr.agents[0], 0, answers)
		if i == callsPerMinute/2 {
			c.conduct = outlives
			sent := make(chan *call)
			go func() { sent <- c.send() }()
			select {
			case <-tr.bank.kill:
				tr.restart()
				<-sent
			case <-sent:
				tr.t.Fatalf("after the faults, call %d did not reach the upstream: %v", i+1, c.reply)
			}
			continue
		}
		c.send()
		if c.reply.OK() != (i < callsPerMinute) || c.reply.Refused() != (i >= callsPerMinute) {
			tr.t.Errorf("after the faults, call %d of a minute got %v", i+1, c.reply)
		}
	}
}
