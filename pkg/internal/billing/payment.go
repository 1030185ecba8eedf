package billing

import (
	"context"
	"strconv"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// The least that Stripe charges, and the most that one purchase may be.
const (
	MinPurchase = 50 * money.Cent
	MaxPurchase = 100_000 * money.Dollar
)

// paymentPatience is how long a checkout waits for its payment, and news of a
// payment for its checkout. A bank debit can take weeks.
const paymentPatience = 90 * day

// CheckPurchase refuses an amount that cannot be bought.
func CheckPurchase(amount money.Amount) error {
	if amount < MinPurchase || amount > MaxPurchase || amount%money.Cent != 0 {
		return problem.Field("amount", "%s cannot be bought; the amount must be whole cents, from %s to %s", amount, MinPurchase, MaxPurchase)
	}
	return nil
}

// checkout is a payment page that this deployment opened. Only such a page can
// bring credit, whatever else the operator's Stripe account sells.
type checkout struct {
	ID     string       `json:"id"`
	Tenant string       `json:"tenant"`
	Since  time.Time    `json:"since"`
	Amount money.Amount `json:"amount"`
}

func checkoutKey(id string) store.Key {
	return store.Key{Partition: store.System, Sort: "checkout/" + id}
}

// Expect notes that paying the checkout with this id buys the tenant credit.
func (b Books) Expect(ctx context.Context, tenant account.Tenant, id string, amount money.Amount) error {
	_, err := store.Save(ctx, b.Store.Docs, store.Item[checkout]{
		Key: checkoutKey(id), Expires: b.now().Add(paymentPatience),
		Value: checkout{ID: id, Tenant: tenant.ID, Since: tenant.Created, Amount: amount},
	})
	return err
}

// News is what one authentic event says of a payment. Events repeat and come in
// any order.
type News struct {
	// Kind is KindPayment, KindRefund or KindDispute.
	Kind    Kind
	Payment string
	// Of is the id of the checkout that was paid, or of the dispute.
	Of string
	// Amount is what was paid, all that has been refunded so far, or what is disputed.
	Amount money.Amount
	// Released says that a dispute has ended in the operator's favor.
	Released bool
}

// payment gathers the news of one payment, in a form that does not depend on
// its order, and the entries that the news has called for.
type payment struct {
	Checkout checkout           `json:"checkout,omitzero"`
	Refunded money.Amount       `json:"refunded,omitzero"`
	Disputes map[string]dispute `json:"disputes,omitempty"`
	Moves    []move             `json:"moves,omitempty"`
}

type dispute struct {
	Amount   money.Amount `json:"amount"`
	Released bool         `json:"released,omitzero"`
}

type move struct {
	Kind   Kind         `json:"kind"`
	Amount money.Amount `json:"amount"`
}

func (p *payment) learn(news News, paid checkout) {
	switch news.Kind {
	case KindPayment:
		p.Checkout = paid
	case KindRefund:
		p.Refunded = max(p.Refunded, news.Amount)
	case KindDispute:
		if p.Disputes == nil {
			p.Disputes = map[string]dispute{}
		}
		old := p.Disputes[news.Of]
		p.Disputes[news.Of] = dispute{Amount: max(old.Amount, news.Amount), Released: old.Released || news.Released}
	}
	var disputed money.Amount
	for _, d := range p.Disputes {
		if !d.Released {
			disputed += d.Amount
		}
	}
	// No more is taken back than was given.
	refunded := min(p.Refunded, p.Checkout.Amount)
	p.moveTo(KindPayment, p.Checkout.Amount)
	p.moveTo(KindRefund, -refunded)
	p.moveTo(KindDispute, -min(disputed, p.Checkout.Amount-refunded))
}

// moveTo adds the move that brings the sum of its kind to total.
func (p *payment) moveTo(kind Kind, total money.Amount) {
	for _, m := range p.Moves {
		if m.Kind == kind {
			total -= m.Amount
		}
	}
	if total != 0 {
		p.Moves = append(p.Moves, move{Kind: kind, Amount: total})
	}
}

// Receive brings the ledger into line with news. News of a payment that no
// checkout of this deployment led to changes no balance.
func (b Books) Receive(ctx context.Context, news News) error {
	var paid store.Item[checkout]
	if news.Kind == KindPayment {
		var err error
		if paid, err = store.Load[checkout](ctx, b.Store.Docs, checkoutKey(news.Of)); err != nil || !paid.Exists() {
			return err
		}
		if news.Amount != paid.Value.Amount {
			return problem.Invalid.Errorf("checkout %s was opened for %s but paid with %s, so nothing was credited", news.Of, paid.Value.Amount, news.Amount)
		}
	}
	it, err := store.Update(ctx, b.Store.Docs, store.Key{Partition: store.System, Sort: "payment/" + news.Payment}, func(it *store.Item[payment]) error {
		it.Value.learn(news, paid.Value)
		if it.Expires = (time.Time{}); it.Value.Checkout.ID == "" {
			it.Expires = b.now().Add(paymentPatience)
		}
		return nil
	})
	if err != nil || len(it.Value.Moves) == 0 {
		return err
	}
	return b.postMoves(ctx, it.Value)
}

// postMoves posts them all, since an earlier event may have crashed half way.
func (b Books) postMoves(ctx context.Context, p payment) error {
	// The tenant may have been deleted; its books stay.
	tenant := account.Tenant{ID: p.Checkout.Tenant, Created: p.Checkout.Since}
	for i, m := range p.Moves {
		entry := Entry{Source: "stripe/" + p.Checkout.ID, Kind: m.Kind, Amount: m.Amount}
		if i > 0 {
			entry.Source += "/" + strconv.Itoa(i)
		}
		if _, _, err := b.post(ctx, tenant, entry, nil); err != nil {
			return err
		}
	}
	return b.Refresh(ctx, tenant)
}
