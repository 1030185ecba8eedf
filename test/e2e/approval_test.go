package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

func TestApprovals(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		onBanks(t, d, []bankCheck{
			{"exact-call", checkExactCall},
			{"fifty-repeats", checkFiftyRepeats},
			{"held-call", checkHeldCall},
			{"given-back", checkGivenBack},
			{"statuses", checkApprovalStatuses},
			{"who-decides", checkWhoDecides},
			{"bad-input", checkApprovalBounds},
			{"terminal", checkApprovalsInATerminal},
			{"removed-server", checkApprovalsOutliveTheirServer},
			{"crash", checkApprovalCrash},
		})
	})
}

func checkExactCall(t *testing.T, b *bank) {
	b.Push("bank", asksForAll)
	five, large := b.approved(`{"amount": 5}`), b.approved(`{"to":"a","amount":9007199254740993}`)
	otherServer := b.Guard("other", b.up.URL, asksForPay, "--approval-wait", "0")
	ids := []string{five, large}
	for _, reply := range []harness.Reply{
		b.agent.Call("pay", `{"amount": 5000}`),
		b.agent.Call("pay", `{"amount": 5.0}`),
		b.agent.Call("pay", `{"amount": 5, "to": "b"}`),
		b.agent.Call("pay", `{"to":"a","amount":9007199254740992}`),
		b.agent.Call("refund", payFive),
		b.Grant("bank", "second").Call("pay", payFive),
		otherServer.Call("pay", payFive),
	} {
		id := mustBeHeld(t, reply, "pending")
		if slices.Contains(ids, id) {
			t.Errorf("another call joined the approval %s", id)
		}
		ids = append(ids, id)
	}
	mustHaveCalls(t, b.up, 0)
	if again := b.ask("{ \"amount\":\n5000 }"); again != ids[2] {
		t.Errorf("a repeat opened %s beside %s", again, ids[2])
	}
	for _, flags := range [][]string{nil, {"--json"}} {
		if shown := b.Must(append([]string{"approval", "show", large}, flags...)...); !strings.Contains(shown, `"amount": 9007199254740993`) {
			t.Errorf("the approver sees:\n%s", shown)
		}
	}

	mustPass(t, b.agent.Call("pay", payFive))
	mustPass(t, b.agent.Call("pay", `{"amount": 9007199254740993, "to": "a"}`))
	if got := string(b.up.Calls()[1].Arguments); got != `{"amount": 9007199254740993, "to": "a"}` {
		t.Errorf("the upstream got %s", got)
	}
	again := b.ask(payFive)
	if used, next := b.mustBe(five, "used"), b.mustBe(again, "pending"); used.Used.IsZero() || !next.LastRan.Equal(used.Used) {
		t.Errorf("it ran at %v, and the next approver sees %v", used.Used, next.LastRan)
	}
	if shown := b.Must("approval", "show", again); !strings.Contains(shown, "Same call last ran:") {
		t.Errorf("the next approver sees:\n%s", shown)
	}
	mustHaveCalls(t, b.up, 2)
}

func checkFiftyRepeats(t *testing.T, b *bank) {
	// The limit has room for the two winners only if no loser is charged.
	b.Push("bank", `{"version":"1","default":"allow","tools":{"pay":{"action":"require_approval","limits":[{"counter":"pays","window":"total","max":2}]}}}`)
	id := b.approved(payFive)
	b.repeatFifty(func() {})
	winners := harness.Lines[client.Record](b.CLI, "logs", "--decision", "allow")
	if len(winners) != 1 || winners[0].Approval != id || b.mustBe(id, "used").UsedBy != winners[0].ID {
		t.Errorf("the record has %+v", winners)
	}
	mustHaveCalls(t, b.up, 1)

	b.Must("server", "update", "bank", "--approval-wait", "50s")
	b.repeatFifty(func() { b.Must("approval", "approve", b.awaitPending()) })
	mustHaveCalls(t, b.up, 2)
	if all := b.approvals(""); len(all) != 2 {
		t.Errorf("the repeats opened others: %+v", all)
	}
}

// repeatFifty has the upstream answer only when 49 calls have their replies, so
// all are concurrent however slowly they start.
func (b *bank) repeatFifty(meanwhile func()) {
	b.t.Helper()
	const repeats = 50
	var answered atomic.Int64
	others, replies := make(chan struct{}), make(chan []harness.Reply, 1)
	b.up.Handle("pay", func(ctx context.Context, _ json.RawMessage) string {
		select {
		case <-others:
		case <-ctx.Done():
		}
		return "paid"
	})
	go func() {
		replies <- harness.Together(repeats, func(int) harness.Reply {
			reply := b.agent.Call("pay", payFive)
			if answered.Add(1) == repeats-1 {
				close(others)
			}
			return reply
		})
	}()
	meanwhile()
	losers := slices.DeleteFunc(<-replies, harness.Reply.OK)
	if len(losers) != repeats-1 {
		b.t.Fatalf("%d calls passed", repeats-len(losers))
	}
	for _, reply := range losers {
		mustBeHeld(b.t, reply, "used")
	}
}

func checkHeldCall(t *testing.T, b *bank) {
	b.Must("server", "update", "bank", "--approval-wait", "10ms")
	mustBeRefused(t, b.agent.Call("pay", `{"amount":1}`), "repeat the same call")
	b.Must("approval", "deny", b.approvals("pending")[0].ID)

	b.Must("server", "update", "bank", "--approval-wait", "50s")
	id, reply := b.hold(b.agent, payFive)
	b.Must("approval", "approve", id)
	mustPass(t, <-reply)

	id, reply = b.hold(b.agent, `{"amount":6}`)
	b.Must("approval", "deny", id, "--reason", "wrong account")
	mustBeRefused(t, <-reply, "wrong account")

	revoked := b.Grant("bank", "revoked")
	id, reply = b.hold(revoked, payFive)
	b.Must("grant", "revoke", revoked.ID)
	b.Must("approval", "approve", id)
	mustFail(t, <-reply, http.StatusUnauthorized, "revoked")

	for i, c := range []struct{ rule, refusal string }{
		{`"action":"deny","reason":"payments have stopped"`, "payments have stopped"},
		{`"action":"require_approval","limits":[{"counter":"pays","window":"total","max":0}]`, "allows none"},
	} {
		b.Push("bank", asksForPay)
		id, reply = b.hold(b.agent, fmt.Sprintf(`{"amount":%d}`, 7+i))
		b.Push("bank", `{"version":"1","default":"allow","tools":{"pay":{`+c.rule+`}}}`)
		b.Must("approval", "approve", id)
		mustBeRefused(t, <-reply, c.refusal)
		b.mustBe(id, "approved")
	}
	mustHaveCalls(t, b.up, 1)
}

func checkGivenBack(t *testing.T, b *bank) {
	b.Push("bank", `{"version":"1","default":"allow","tools":{"pay":{"limits":[{"counter":"pays","window":"total","max":1}],
		"approve_if":[{"conditions":[{"path":"args.amount","op":"gt","value":1}]}]}}}`)
	mustPass(t, b.agent.Call("pay", `{"amount":1}`))
	id := b.approved(payFive)
	mustBeRefused(t, b.agent.Call("pay", payFive), "never resets")
	b.mustBe(id, "approved")

	b.Push("bank", asksForPay)
	up, down := newPuppet(t), httptest.NewUnstartedServer(nil)
	down.Config.ErrorLog = log.New(io.Discard, "", 0)
	down.StartTLS() // The gateway does not trust its certificate, and so never has a connection.
	t.Cleanup(down.Close)
	b.Must("server", "update", "bank", "--url", down.URL)
	mustFail(t, b.agent.Call("pay", payFive), http.StatusOK, "not")
	b.mustBe(id, "approved")

	b.Must("server", "update", "bank", "--url", up.url)
	up.does(wireReply(http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":{"resultType":"input_required","requestState":"s"}}`, "Content-Type", "application/json"))
	for range 3 {
		if reply := b.agent.Call("pay", payFive); !strings.Contains(reply.Body, "input_required") {
			t.Fatalf("a further round got %v", reply)
		}
	}
	// This call may have run, so its approval stays spent.
	up.does(wireReply(http.StatusInternalServerError, ""))
	mustFail(t, b.agent.Call("pay", payFive), http.StatusOK, "500")
	b.mustBe(id, "used")
	b.ask(payFive)
}

func checkApprovalStatuses(t *testing.T, b *bank) {
	lapsed, unused := b.ask(`{"note":"SENTINEL-1"}`), b.approved(`{"note":"SENTINEL-2"}`)
	denied := b.approved(`{"note":"SENTINEL-3"}`)
	b.Must("approval", "deny", denied, "--reason", "on second thoughts")
	reply := b.agent.Call("pay", `{"note":"SENTINEL-3"}`)
	mustBeHeld(t, reply, "denied")
	mustBeRefused(t, reply, "on second thoughts")
	b.Fails(1, "denied already", "approval", "approve", denied)
	used := b.approved(payFive)
	mustPass(t, b.agent.Call("pay", payFive))
	b.Fails(1, "used at", "approval", "approve", used)
	b.Fails(1, "is not a status", "approval", "list", "--status", "open")
	if listed := harness.JSON[[]client.Approval](b.CLI, "approval", "list", "--limit", "1"); len(listed) != 2 || listed[0].ID != lapsed || listed[1].ID != used {
		t.Errorf("listed %+v, want the pending one and the newest", listed)
	}

	b.d.Clock.Advance(time.Hour)
	b.Fails(1, "expired at", "approval", "approve", lapsed)
	mustBeHeld(t, b.agent.Call("pay", `{"note":"SENTINEL-2"}`), "expired")
	// It can still be read, so the store has not deleted it.
	if found := b.mustBe(unused, "expired"); !bytes.Contains(found.Arguments, []byte("SENTINEL-2")) || b.ask(`{"note":"SENTINEL-2"}`) == unused {
		t.Errorf("the expired approval is %+v", found)
	}
	mustHaveCalls(t, b.up, 1)
	got := tally(harness.Lines[client.Record](b.CLI, "logs"), func(r client.Record) string { return r.Decision + " " + r.ApprovalStatus })
	if diff := cmp.Diff(map[string]int{"approval pending": 5, "approval denied": 1, "approval expired": 1, "allow approved": 1}, got); diff != "" {
		t.Errorf("the record:\n%s", diff)
	}
	mustNotHold(t, b.d, "SENTINEL")
}

func checkWhoDecides(t *testing.T, b *bank) {
	id := b.ask(`{"to":"SENTINEL"}`)
	viewer := b.As(harness.JSON[client.MemberToken](b.CLI, "member", "add", "reader").Token)
	approver := b.As(harness.JSON[client.MemberToken](b.CLI, "member", "add", "clerk", "--role", "approver").Token)
	for _, verb := range []string{"approve", "deny"} {
		b.As(b.agent.Key).Fails(1, "key", "approval", verb, id)
		viewer.Fails(1, "needs the role approver", "approval", verb, id)
		b.As(b.d.Token).Fails(1, "there is no approval", "approval", verb, id)
		if reply := bodyless(t, http.MethodGet, b.d.URL+"/v1/approvals/"+id+"/"+verb, "Authorization", "Bearer "+b.token); reply.Status != http.StatusMethodNotAllowed {
			t.Errorf("GET got %v", reply)
		}
	}
	viewer.Stdin("y\n").Fails(1, "needs the role approver", "approval", "watch")
	if shown := viewer.Must("approval", "show", id, "--json"); !strings.Contains(shown, `"pending"`) || strings.Contains(shown, "SENTINEL") {
		t.Errorf("a viewer sees %s", shown)
	}
	before := b.d.Clock.Now().Truncate(time.Millisecond)
	approver.Must("approval", "approve", strings.ToLower(id))
	if found := b.mustBe(id, "approved"); found.DecidedBy != "clerk" || found.Decided.Before(before) {
		t.Errorf("it was decided by %q at %v", found.DecidedBy, found.Decided)
	}
	trail := harness.JSON[[]client.Change](b.CLI, "audit")
	if last := trail[len(trail)-1]; last.Actor != "clerk" || last.Action != "approval.approve" || last.Target != id {
		t.Errorf("the trail has %+v", last)
	}
}

func checkApprovalBounds(t *testing.T, b *bank) {
	const longest = 256 << 10
	sized := func(n int) string { return `{"text":"` + strings.Repeat("<", n-len(`{"text":"END"}`)) + `END"}` }
	mustBeRefused(t, b.agent.Call("pay", sized(longest+1)), "over 256 KiB")
	id := b.ask(sized(longest))
	if shown := b.Must("approval", "show", id); !strings.Contains(shown, sized(longest)[len(`{"text":`):longest-1]) {
		t.Errorf("the approver sees %d bytes, and not the whole text", len(shown))
	}
	for i := range 19 {
		b.ask(fmt.Sprintf(`{"amount":%d}`, i))
	}
	mustBeRefused(t, b.agent.Call("pay", `{"amount":100}`), "20 approvals pending")
	b.ask(payFive)
	mustBeHeld(t, b.Grant("bank", "second").Call("pay", payFive), "pending")
	if pending := b.approvals("pending"); len(pending) != 21 {
		t.Errorf("%d are pending", len(pending))
	}
	b.Fails(1, "shorten it to 500", "approval", "deny", id, "--reason", strings.Repeat("x", 501))
	b.Fails(1, "not an approval's id", "approval", "approve", "7")
	b.Must("approval", "approve", id)
	b.ask(`{"amount":100}`)
	mustPass(t, b.agent.Call("pay", sized(longest)))
}

func checkApprovalsInATerminal(t *testing.T, b *bank) {
	b.Push("bank", asksForAll)
	lines := b.Start("approval", "watch", "--json")
	odd := mustBeHeld(t, b.agent.Call("pay\x1b[2K\nStatus: fine\u202e", `{"to\u202e":"\u001b[2J\u009b\r\u2066"}`), "pending")
	shown := lines.Await(odd) + b.Must("approval", "list") + b.Must("approval", "show", odd) + b.Must("approval", "list", "--json")

	skipped := b.ask(`{"amount":1}`)
	watch := b.Stdin("maybe\nn "+strings.Repeat("x", 501)+"\nn not that tool\ns\ny\n").Start("approval", "watch")
	watch.Await(skipped)
	later := b.ask(payFive)
	watch.Await("Approved " + later)
	undecided := b.ask(`{"amount":2}`)
	if watch.Wait() != 0 {
		t.Errorf("at the end of its input the watch failed:\n%s", watch.Output)
	}
	if reason := b.mustBe(odd, "denied").Reason; reason != "not that tool" {
		t.Errorf("the reason is %q", reason)
	}
	b.mustBe(skipped, "pending")
	b.mustBe(undecided, "pending")
	mustPass(t, b.agent.Call("pay", payFive))
	if printed := lines.Await(undecided); strings.Count(printed, `"id":"`+odd) != 1 {
		t.Errorf("--json printed:\n%s", printed)
	}
	shown += watch.Output.String() + b.Must("audit") + b.Must("logs")
	if strings.ContainsAny(shown, "\x1b\r\u009b\u202e\u2066") || strings.Contains(shown, "\nStatus: fine") || !strings.Contains(shown, `"to\u202e": "\u001b[2J\u009b\r\u2066"`) {
		t.Errorf("the terminal got %q", shown)
	}
}

func checkApprovalCrash(t *testing.T, b *bank) {
	pending, given := b.ask(`{"amount":1}`), b.approved(payFive)
	b.d.Restart()
	if b.ask(`{"amount":1}`) != pending {
		t.Error("the pending approval was lost")
	}
	mustPass(t, b.agent.Call("pay", payFive))
	b.mustBe(given, "used")

	// A crash while the tool runs does not make its approval new.
	b.Must("approval", "approve", pending)
	crashed, replies := make(chan struct{}), make(chan harness.Reply, 1)
	b.up.Handle("pay", func(ctx context.Context, _ json.RawMessage) string {
		select {
		case <-crashed:
		case <-ctx.Done():
		}
		return "paid"
	})
	go func() { replies <- b.agent.Call("pay", `{"amount":1}`) }()
	harness.Eventually(t, "the tool to run", func() bool { return b.up.Count() == 2 })
	b.d.Restart()
	close(crashed)
	if reply := <-replies; reply.OK() {
		t.Fatalf("the gateway outlived its crash: %v", reply)
	}
	mustBeHeld(t, b.agent.Call("pay", `{"amount":1}`), "used")
	mustHaveCalls(t, b.up, 2)
}

func checkApprovalsOutliveTheirServer(t *testing.T, b *bank) {
	used, pending := b.approved(payFive), b.ask(`{"amount":6}`)
	mustPass(t, b.agent.Call("pay", payFive))
	b.Must("server", "remove", "bank", "--force")
	if got := b.mustBe(used, "used"); got.DecidedBy != "admin" || got.Arguments != nil {
		t.Errorf("what is left is %+v", got)
	}
	b.mustBe(pending, "expired")
	b.Fails(1, "expired", "approval", "approve", pending)
	if left := b.approvals("pending"); len(left) != 0 {
		t.Errorf("still pending: %+v", left)
	}
}

func TestAFaultAtAClaimNeverDoublesAnApproval(t *testing.T) {
	t.Parallel()
	d := harness.Stack(t)
	b := newBank(t, d, "faults")
	for i, c := range []struct {
		item  string
		fault stack.Fault
		// lasts is set for a fault that goes on until the call has its answer.
		lasts bool
		// first and repeat say whether the disturbed call and the next one run.
		first, repeat bool
	}{
		{item: "/approvals/", fault: stack.DropReply, first: true},
		{item: "/approvals/", fault: stack.FailAfter, first: true},
		{item: "/approvals/", fault: stack.Fail, lasts: true, repeat: true},
		{item: "/approvals/", fault: stack.Crash, repeat: true},
		{item: "/approvals/", fault: stack.CrashAfter},
		{item: "#record#", fault: stack.Fail, lasts: true, repeat: true},
	} {
		arguments, before := fmt.Sprintf(`{"amount":%d}`, i), b.up.Count()
		b.approved(arguments)
		var struck atomic.Bool
		d.Stack.Intercept(func(call stack.Call) stack.Fault {
			if call.Action == "dynamodb:PutItem" && strings.Contains(call.Partitions[0]+"/"+call.SortKey, c.item) && (!struck.Swap(true) || c.lasts) {
				return c.fault
			}
			return stack.Pass
		})
		first := b.agent.Call("pay", arguments)
		d.Stack.Settle()
		d.Stack.Intercept(nil)
		repeat := b.agent.Call("pay", arguments)
		if ran := b.up.Count() - before; !struck.Load() || first.OK() != c.first || repeat.OK() != c.repeat || (ran == 1) != (c.first || c.repeat) || ran > 1 {
			t.Errorf("%+v: %d calls ran; the first got %v, and the repeat %v", c, ran, first, repeat)
		}
	}
}
