package approval

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func numbered(i int) string { return fmt.Sprintf(`{"n":%d}`, i) }

func TestConcurrentRepeatsOpenOneApprovalAndOneClaimsIt(t *testing.T) {
	o := newRig(t)
	var opened, held atomic.Int64
	refs := make([]Ref, 50)
	together(len(refs), func(i int) {
		answer, err := o.Ask(t.Context(), o.call("{}"))
		refs[i] = answer.Ref
		if err != nil {
			t.Error(err)
		} else if answer.Opened != nil {
			opened.Add(1)
		}
	})
	docs, err := o.Docs.List(t.Context(), store.Listing{Partition: store.State(o.Tenant), Limit: 200})
	if opened.Load() != 1 || len(docs) != 4 || err != nil {
		t.Fatalf("%d were opened, leaving %d documents, %v; want 1 and 4", opened.Load(), len(docs), err)
	}
	o.decide(refs[0], true)
	together(len(refs), func(i int) {
		state, err := o.Claim(t.Context(), refs[i], strconv.Itoa(i), time.Minute)
		if err != nil || state.Status != Used {
			t.Errorf("got %+v, %v", state, err)
		} else if state.HeldBy(strconv.Itoa(i)) {
			held.Add(1)
		}
	})
	if held.Load() != 1 {
		t.Errorf("%d calls hold the claim", held.Load())
	}
}

func TestOnlyAnApprovedApprovalCanBeClaimed(t *testing.T) {
	o := newRig(t)
	expired := o.approved(numbered(0))
	o.advance(time.Hour)
	pending, denied, withdrawn := o.ask(numbered(1), Pending).Ref, o.ask(numbered(2), Pending).Ref, o.approved(numbered(3))
	o.decide(denied, false)
	o.decide(withdrawn, false)
	for r, status := range map[Ref]Status{expired: Expired, pending: Pending, denied: Denied, withdrawn: Denied, o.run(numbered(4)): Used} {
		if o.claims(r, "late") {
			t.Errorf("one that is %s was claimed", status)
		}
		o.mustBe(r, status)
	}
}

func TestOnlyTheHolderGivesBack(t *testing.T) {
	o := newRig(t)
	r := o.approved("{}")
	if !o.claims(r, "first") || o.claims(r, "second") {
		t.Fatal("the first call is not the only holder")
	}
	o.check(o.GiveBack(t.Context(), r, "second"))
	o.mustBe(r, Used)
	o.check(o.GiveBack(t.Context(), r, "first"))
	if !o.claims(r, "second") {
		t.Fatal("it was not given back")
	}
	o.check(o.GiveBack(t.Context(), r, "first"))
	o.mustBe(r, Used)

	// The holder outlasts its deadline, and the call is asked for anew.
	o.ask("{}", Used)
	o.advance(time.Minute)
	o.ask("{}", Pending)
	o.check(o.GiveBack(t.Context(), r, "second"))
	o.mustBe(r, Used)
}

func TestGivingBackDoesNotExtendAnApproval(t *testing.T) {
	o := newRig(t)
	r := o.approved("{}")
	o.advance(time.Hour - time.Millisecond)
	if !o.claims(r, "first") {
		t.Fatal("it expired early")
	}
	o.advance(time.Millisecond)
	o.check(o.GiveBack(t.Context(), r, "first"))
	o.mustBe(r, Expired)
}

func TestARepeatSentWhileTheCallRanOpensNothing(t *testing.T) {
	o := newRig(t)
	early := o.call("{}")
	o.advance(time.Second)
	r := o.run("{}")
	if answer, err := o.Ask(t.Context(), early); err != nil || answer.Ref != r || answer.State.Status != Used {
		t.Errorf("got %+v, %v", answer, err)
	}
	if again := o.ask("{}", Pending); again.Ref == r || !again.Opened.LastRan.Equal(o.now()) {
		t.Errorf("a later repeat got %+v", again.Opened)
	}
}

func TestAnAgentIsToldOfExpiryOnceAndOfDenialUntilThen(t *testing.T) {
	o := newRig(t)
	lapsed := o.ask(numbered(1), Pending).Ref
	o.decide(o.ask(numbered(2), Pending).Ref, false)
	o.advance(time.Hour - time.Millisecond)
	o.ask(numbered(2), Denied)
	o.advance(time.Millisecond)
	if o.ask(numbered(1), Expired).Ref != lapsed || o.ask(numbered(1), Pending).Ref == lapsed || o.ask(numbered(2), Pending).Opened == nil {
		t.Error("the repeats did not open new approvals")
	}
}

func TestADecisionThatComesTooLateSaysWhy(t *testing.T) {
	o := newRig(t)
	expired := o.ask(numbered(0), Pending).Ref
	o.advance(time.Hour)
	denied, used := o.ask(numbered(1), Pending).Ref, o.run(numbered(2))
	o.decide(denied, false)
	for _, c := range []struct {
		id     string
		review Review
		want   string
	}{
		{expired.ID, Review{Approve: true}, "expired at 2030-01-01 01:00:00 UTC"},
		{denied.ID, Review{Approve: true}, `denied already, by "approver"`},
		{strings.ToLower(used.ID), Review{Approve: true, By: "approver"}, "used at"},
		{used.ID, Review{}, "used at"},
		{o.approved(numbered(3)).ID, Review{Approve: true, By: "approver"}, "approved already"},
		{o.ask(numbered(4), Pending).Ref.ID, Review{Reason: strings.Repeat("x", MaxReason+1)}, "shorten it"},
		{o.ids.New(o.now()), Review{}, "there is no approval"},
		{"../notify", Review{}, "not an approval's id"},
	} {
		if _, err := o.Decide(t.Context(), c.id, c.review); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTheCapOnPendingApprovalsIsExact(t *testing.T) {
	o := newRig(t)
	var refused atomic.Int64
	together(MaxPending+10, func(i int) {
		if _, err := o.Ask(t.Context(), o.call(numbered(i))); problem.Conflict.Is(err) {
			refused.Add(1)
		}
	})
	pending := o.listed(Pending)
	if len(pending) != MaxPending || refused.Load() != 10 {
		t.Fatalf("%d are pending and %d were refused", len(pending), refused.Load())
	}
	o.decide(pending[0].Facts.ref(), false)
	o.ask(numbered(100), Pending)
	o.ask(numbered(100), Pending)
	o.advance(time.Hour)
	o.ask(numbered(101), Pending)
}

func TestHistoryOutlivesTheQueueWhichStaysSmall(t *testing.T) {
	o := newRig(t)
	const others = 3 * keptClosed
	first, ran, waiting := o.run("{}"), o.now(), o.approved(`{"waits":true}`)
	for i := range others {
		o.advance(time.Second)
		o.run(numbered(i))
	}
	q, err := store.Load[queue](t.Context(), o.Docs, o.queueKey(first))
	if err != nil || len(q.Value.States) > keptClosed+2 || q.Value.byID(first.ID) != nil {
		t.Fatalf("the queue has %d states, %v", len(q.Value.States), err)
	}
	if o.claims(first, "late") || !o.claims(waiting, "patient") {
		t.Error("pruning changed what can be claimed")
	}
	if used := o.listed(Used); len(used) != others+2 || used[len(used)-1].Facts.ID != first.ID {
		t.Errorf("%d are listed as used", len(used))
	}
	if got := o.ask("{}", Pending).Opened.LastRan; !got.Equal(ran) {
		t.Errorf("it last ran at %v, want %v", got, ran)
	}
	if _, err := o.List(t.Context(), "", "\xff", 1); !problem.Invalid.Is(err) {
		t.Errorf("a wrong cursor got %v", err)
	}
}

func TestEveryChangeSurvivesALostReply(t *testing.T) {
	o := newRig(t)
	o.Docs = faultyDocs{o.Docs, func(key store.Key) (apply, reply bool) { return true, !strings.Contains(key.Sort, "approvals/") }}
	answer := o.ask("{}", Pending)
	if answer.Opened == nil {
		t.Fatal("the call does not know that it opened the approval")
	}
	o.decide(answer.Ref, true)
	if !o.claims(answer.Ref, "first") {
		t.Fatal("the call does not know its own claim")
	}
	o.check(o.GiveBack(t.Context(), answer.Ref, "first"))
	o.mustBe(answer.Ref, Approved)
}

// Calls behave as the gateway's do, while a third of all writes or their replies
// are lost.
func TestNoFaultLetsAnApprovalRunTwice(t *testing.T) {
	o := newRig(t)
	var mu sync.Mutex
	dice, faulty := rand.New(rand.NewPCG(1, 2)), o.Store
	faulty.Docs = faultyDocs{o.Docs, func(store.Key) (apply, reply bool) {
		mu.Lock()
		defer mu.Unlock()
		roll := dice.IntN(6)
		return roll != 0, roll != 1
	}}
	total := int64(0)
	for round := range 60 {
		var runs atomic.Int64
		r := o.approved(numbered(round))
		together(8, func(i int) {
			call := strconv.Itoa(i)
			state, err := faulty.Claim(t.Context(), r, call, time.Second)
			if limited := i%2 == 0; err == nil && state.HeldBy(call) && !limited {
				runs.Add(1)
				_ = faulty.Finish(t.Context(), r, call)
			} else {
				_ = faulty.GiveBack(t.Context(), r, call)
			}
		})
		if o.claims(r, "last") {
			runs.Add(1)
		}
		total += runs.Load()
		if runs.Load() > 1 {
			t.Fatalf("one approval ran %d calls", runs.Load())
		}
		o.advance(time.Minute)
	}
	if total == 0 {
		t.Error("no call ever ran")
	}
}

func TestWaitEndsWithADecisionOrTheClient(t *testing.T) {
	o := newRig(t)
	answer, gone := o.ask("{}", Pending), make(chan struct{})
	close(gone)
	for _, p := range []WaitOptions{{}, {For: time.Millisecond, Pause: time.Hour}, {For: time.Hour, Pause: time.Hour, Gone: gone}} {
		if state := o.Wait(t.Context(), answer.Ref, answer.State, p); state.Status != Pending {
			t.Errorf("with %+v: %s", p, state.Status)
		}
	}
	o.decide(answer.Ref, false)
	if state := o.Wait(t.Context(), answer.Ref, answer.State, WaitOptions{For: time.Hour, Pause: time.Millisecond}); state.Status != Denied {
		t.Errorf("after the denial: %s", state.Status)
	}
}
