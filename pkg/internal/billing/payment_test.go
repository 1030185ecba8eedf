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

func TestNewsInAnyOrderLeavesOneBalance(t *testing.T) {
	f := local(t)
	paid := billing.News{Kind: billing.KindPayment, Amount: 100}
	refund := func(total money.Amount) billing.News { return billing.News{Kind: billing.KindRefund, Amount: total} }
	disputed := billing.News{Kind: billing.KindDispute, Amount: 100}
	won := billing.News{Kind: billing.KindDispute, Amount: 100, Released: true}
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		news []billing.News
		want money.Amount
	}{
		"paid":     {[]billing.News{paid, paid}, 100},
		"unpaid":   {[]billing.News{refund(30), disputed}, 0},
		"refunded": {[]billing.News{paid, refund(30), refund(45)}, 55},
		"both":     {[]billing.News{paid, refund(30), disputed}, 0},
		"won":      {[]billing.News{paid, refund(30), disputed, won}, 70},
	} {
		for trial := range 4 {
			id := fmt.Sprint(name, trial)
			tenant := f.tenant(id, billing.Terms{})
			ok(t, f.Expect(f.ctx, tenant, id, 100))
			var running sync.WaitGroup
			for _, i := range random.Perm(len(c.news)) {
				news := c.news[i]
				news.Payment, news.Of = id, id
				// The first delivery dies somewhere, and the sender repeats it.
				books, _ := f.killedAt(1 + random.IntN(5))
				_ = books.Receive(f.ctx, news)
				running.Go(func() {
					if err := f.Receive(f.ctx, news); err != nil {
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
	ok(t, f.Expect(f.ctx, tenant, "ours", 100))
	ok(t, f.Receive(f.ctx, billing.News{Kind: billing.KindPayment, Payment: "p1", Of: "another shop's", Amount: 100}))
	if err := f.Receive(f.ctx, billing.News{Kind: billing.KindPayment, Payment: "p2", Of: "ours", Amount: 99}); !problem.Invalid.Is(err) {
		t.Errorf("another amount: %v", err)
	}
	same(t, "exhausted", f.standing(tenant).Exhausted, true)
	ok(t, f.Receive(f.ctx, billing.News{Kind: billing.KindPayment, Payment: "p2", Of: "ours", Amount: 100}))
	same(t, "balance", f.balance(tenant), 100)
	same(t, "exhausted once paid", f.standing(tenant).Exhausted, false)
}
