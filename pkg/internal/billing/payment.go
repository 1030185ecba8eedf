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

// paymentWait is how long a checkout waits for its payment, and the event of a
// payment for its checkout. A bank debit can take weeks.
const paymentWait = 90 * day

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

// ExpectPayment notes that paying the checkout with this id buys the tenant credit.
func (b Service) ExpectPayment(ctx context.Context, tenant account.Tenant, id string, amount money.Amount) error {
	_, err := store.Save(ctx, b.Store.Docs, store.Item[checkout]{
		Key: checkoutKey(id), Expires: b.now().Add(paymentWait),
		Value: checkout{ID: id, Tenant: tenant.ID, Since: tenant.Created, Amount: amount},
	})
	return err
}

// PaymentEvent is what one authentic webhook says of a payment. Events repeat and come in
// any order.
type PaymentEvent struct {
	// Kind is KindPayment, KindRefund or KindDispute.
	Kind    Kind
	Payment string
	// Subject is the id of the checkout that was paid, or of the dispute.
	Subject string
	// Amount is what was paid, all that has been refunded so far, or what is disputed.
	Amount money.Amount
	// Released says that a dispute has ended in the operator's favor.
	Released bool
}

// payment gathers the events of one payment, in a form that does not depend on
// their order, and the entries that they have called for.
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

func (p *payment) record(event PaymentEvent, paid checkout) {
	switch event.Kind {
	case KindPayment:
		p.Checkout = paid
	case KindRefund:
		p.Refunded = max(p.Refunded, event.Amount)
	case KindDispute:
		if p.Disputes == nil {
			p.Disputes = map[string]dispute{}
		}
		old := p.Disputes[event.Subject]
		p.Disputes[event.Subject] = dispute{Amount: max(old.Amount, event.Amount), Released: old.Released || event.Released}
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

// ApplyEvent brings the ledger into line with an event. One of a payment that no
// checkout of this deployment led to changes no balance.
func (b Service) ApplyEvent(ctx context.Context, event PaymentEvent) error {
	var paid store.Item[checkout]
	if event.Kind == KindPayment {
		var err error
		if paid, err = store.Load[checkout](ctx, b.Store.Docs, checkoutKey(event.Subject)); err != nil || !paid.Exists() {
			return err
		}
		if event.Amount != paid.Value.Amount {
			return problem.Invalid.Errorf("checkout %s was opened for %s but paid with %s, so nothing was credited", event.Subject, paid.Value.Amount, event.Amount)
		}
	}
	it, err := store.Update(ctx, b.Store.Docs, store.Key{Partition: store.System, Sort: "payment/" + event.Payment}, func(it *store.Item[payment]) error {
		it.Value.record(event, paid.Value)
		it.Expires = time.Time{}
		if it.Value.Checkout.ID == "" {
			it.Expires = b.now().Add(paymentWait)
		}
		return nil
	})
	if err != nil || len(it.Value.Moves) == 0 {
		return err
	}
	return b.postMoves(ctx, it.Value)
}

// postMoves posts them all, since an earlier event may have crashed half way.
func (b Service) postMoves(ctx context.Context, p payment) error {
	// The tenant may have been deleted; its ledger stays.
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
