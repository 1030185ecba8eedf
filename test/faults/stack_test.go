package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

// weather fails some of the functions' calls to AWS. It takes the kinds of fault
// in turn, so that a short run meets them all.
type weather struct {
	mu     sync.Mutex
	random *rand.Rand
	dealt  map[string]int
	hangs  int
}

func newWeather() *weather {
	return &weather{random: rand.New(rand.NewPCG(*seed, 1)), dealt: map[string]int{}}
}

func (w *weather) decide(call stack.Call) stack.Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.random.IntN(100) >= 15 {
		return stack.Pass
	}
	// A hang costs seconds, and longest on a counter, whose write has one try.
	if w.random.IntN(20) == 0 && *long || w.hangs == 0 && call.Action == "dynamodb:PutItem" {
		w.hangs++
		return stack.Hang
	}
	faults := []stack.Fault{stack.DropReply, stack.Fail, stack.FailAfter, stack.Throttle, stack.CrashAfter, stack.DropReply, stack.FailAfter, stack.Crash}
	if call.Action == "dynamodb:BatchGetItem" {
		faults = []stack.Fault{stack.Unprocessed, stack.Fail, stack.Throttle, stack.DropReply}
	}
	w.dealt[call.Action]++
	return faults[(w.dealt[call.Action]-1)%len(faults)]
}

func skewed(function string, n int) []string {
	if function != stack.Gateway {
		return nil
	}
	return []string{"TOLLGATE_TEST_SKEW=" + (time.Duration(n%3-1) * maxSkew).String()}
}

func TestStackInBadWeather(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Stack(t, harness.InstanceEnv(skewed), harness.Parameter("GatewayConcurrency", strconv.Itoa(agentsAtOnce))))
	w := newWeather()
	tr.Stack.Intercept(w.decide)
	tr.run(func(int) {})
	tr.Stack.Settle()
	tr.Stack.Intercept(nil)
	tr.check()

	w.mu.Lock()
	defer w.mu.Unlock()
	t.Logf("faults %v, and %d hangs", w.dealt, w.hangs)
	for _, action := range []string{"dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:UpdateItem"} {
		if w.dealt[action] == 0 {
			t.Errorf("the run failed no %s", action)
		}
	}
}

// Each step before the relay fails in each way, for as long as the call lasts.
func TestNothingIsRelayedWhileAStepFails(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Stack(t))
	lasting := []stack.Fault{stack.Fail, stack.Throttle, stack.DropReply, stack.Crash}
	if *long {
		lasting = append(lasting, stack.Hang)
	}
	for action, faults := range map[string][]stack.Fault{
		"dynamodb:BatchGetItem": append(lasting, stack.Unprocessed),
		"s3:GetObject":          lasting,
		"dynamodb:PutItem":      append(lasting, stack.CrashAfter),
		"dynamodb:UpdateItem":   append(lasting, stack.FailAfter, stack.CrashAfter),
	} {
		for _, fault := range faults {
			tr.quietMinute()
			tr.Kill() // A warm instance would not read the policy.
			tr.Stack.Intercept(func(call stack.Call) stack.Fault {
				if call.Action == action {
					return fault
				}
				return stack.Pass
			})
			reply, want := tr.add("pay", tr.agents[0], 1, answers).send().reply, http.StatusServiceUnavailable
			if fault == stack.Crash || fault == stack.CrashAfter {
				want = http.StatusBadGateway
			}
			if arrived := tr.bank.arrivals(); reply.Status != want || len(arrived) > 0 {
				t.Fatalf("%s with the fault %v: %v, and the upstream saw %v", action, fault, reply, arrived)
			}
		}
	}
	tr.Kill()
	tr.Stack.Intercept(nil)
	tr.check()
}

// A refund that is sent again after its reply was lost would free allowance that
// was never charged.
func TestRefundWithALostReplyIsNotRepeated(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Stack(t))
	for _, fault := range []stack.Fault{stack.DropReply, stack.FailAfter} {
		tr.quietMinute()
		tr.add("pay", tr.agents[0], spendPerMinute-5, answers).send()
		var mu sync.Mutex
		writes := map[string]int{}
		tr.Stack.Intercept(func(call stack.Call) stack.Fault {
			mu.Lock()
			defer mu.Unlock()
			counter := fmt.Sprint(call.Action, call.Partitions)
			writes[counter]++
			if call.Action == "dynamodb:UpdateItem" && writes[counter] == 2 {
				return fault
			}
			return stack.Pass
		})
		tr.add("pay", tr.agents[0], 5, declines).send()
		tr.Stack.Intercept(nil)
		over, within := tr.add("pay", tr.agents[0], 6, answers).send(), tr.add("pay", tr.agents[0], 5, answers).send()
		if !over.reply.Refused() || !within.reply.OK() {
			t.Errorf("with 5 left, paying 6 got %v and paying 5 got %v", over.reply, within.reply)
		}
	}
}

// The template sets this variable for an edge endpoint. Without the cap the call
// would outlast the harness's patience.
func TestAHungUpstreamIsGivenUpAtTheFrontsCap(t *testing.T) {
	t.Parallel()
	d := harness.Stack(t, harness.Env("TOLLGATE_MAX_WAIT", "2s"))
	reply := d.Guard("bank", newBank(t).url, policy(), "--timeout", "280s").Call("note_1", `{"conduct":"hangs"}`)
	if record := harness.JSON[client.Record](d, "logs"); reply.Err != nil || record.Outcome != "timeout" {
		t.Errorf("got %v, recorded as %+v", reply, record)
	}
}
