package billing_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
)

func TestEventsInAnyOrderLeaveOneBalance(t *testing.T) {
	f := local(t)
	paid := billing.PaymentEvent{Kind: billing.KindPayment, Amount: 100}
	refund := func(total money.Amount) billing.PaymentEvent {
		return billing.PaymentEvent{Kind: billing.KindRefund, Amount: total}
	}
	disputed := billing.PaymentEvent{Kind: billing.KindDispute, Amount: 100}
	won := billing.PaymentEvent{Kind: billing.KindDispute, Amount: 100, Released: true}
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		events []billing.PaymentEvent
		want   money.Amount
	}{
		"paid":     {[]billing.PaymentEvent{paid, paid}, 100},
		"unpaid":   {[]billing.PaymentEvent{refund(30), disputed}, 0},
		"refunded": {[]billing.PaymentEvent{paid, refund(30), refund(45)}, 55},
		"both":     {[]billing.PaymentEvent{paid, refund(30), disputed}, 0},
		"won":      {[]billing.PaymentEvent{paid, refund(30), disputed, won}, 70},
	} {
		for trial := range orderTrials {
			id := fmt.Sprint(name, trial)
			tenant := f.tenant(id, billing.Terms{})
			ok(t, f.ExpectPayment(f.ctx, tenant, id, 100))
			var running sync.WaitGroup
			for _, i := range random.Perm(len(c.events)) {
				event := c.events[i]
				event.Payment, event.Subject = id, id
				// The first delivery dies somewhere, and the sender repeats it.
				service, _ := f.killedAt(1 + random.IntN(5))
				_ = service.ApplyEvent(f.ctx, event)
				running.Go(func() {
					if err := f.ApplyEvent(f.ctx, event); err != nil {
						t.Error(err)
					}
				})
			}
			running.Wait()
			same(t, id, f.balance(tenant), c.want)
			same(t, id+": difference", f.verify(tenant).Difference, "")
		}
	}
}

func TestOnlyOurCheckoutAtItsAmountBringsCredit(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	ok(t, f.ExpectPayment(f.ctx, tenant, "ours", 100))
	ok(t, f.ApplyEvent(f.ctx, billing.PaymentEvent{Kind: billing.KindPayment, Payment: "p1", Subject: "another shop's", Amount: 100}))
	if err := f.ApplyEvent(f.ctx, billing.PaymentEvent{Kind: billing.KindPayment, Payment: "p2", Subject: "ours", Amount: 99}); !problem.Invalid.Is(err) {
		t.Errorf("another amount: %v", err)
	}
	same(t, "exhausted", f.standing(tenant).Exhausted, true)
	ok(t, f.ApplyEvent(f.ctx, billing.PaymentEvent{Kind: billing.KindPayment, Payment: "p2", Subject: "ours", Amount: 100}))
	same(t, "balance", f.balance(tenant), 100)
	same(t, "exhausted once paid", f.standing(tenant).Exhausted, false)
}
