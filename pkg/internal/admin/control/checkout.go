package control

import (
	"context"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing/stripe"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const stripeSecret = "TOLLGATE_STRIPE_SECRET" //nolint:gosec // The name of a variable.

func (s *Service) stripe(ctx context.Context) (stripe.Account, error) {
	secret, err := s.opts.Secret(ctx, stripeSecret)
	if err != nil {
		return stripe.Account{}, fmt.Errorf("reading the Stripe keys: %w", err)
	}
	if secret == "" {
		return stripe.Account{}, problem.NotFound.Errorf("this deployment does not sell credit through Stripe; ask its operator, who can run `tollgate credit add`")
	}
	seller, err := stripe.ParseAccount(secret)
	if err != nil {
		return stripe.Account{}, problem.Unavailable.Errorf("the operator must mend %s: %v", stripeSecret, err)
	}
	return seller, nil
}

// BuyCredit opens a page on which the tenant can pay for credit.
func (s *Service) BuyCredit(ctx context.Context, who Caller, in client.NewCheckout) (client.Checkout, error) {
	amount := money.Amount(in.Amount)
	return do(ctx, s, who, op{account.Admin, "credit.buy", amount.String()}, func(n *note) (client.Checkout, error) {
		if err := billing.CheckPurchase(amount); err != nil {
			return client.Checkout{}, err
		}
		seller, err := s.stripe(ctx)
		if err != nil {
			return client.Checkout{}, err
		}
		page, err := seller.OpenCheckout(ctx, who.tenant, amount, who.base+"/console/")
		if err != nil {
			s.deployment.Log.WarnContext(ctx, "opening a payment page", "tenant", who.tenant.Name, "error", err)
			return client.Checkout{}, err
		}
		// Nobody can pay before they have the link, so this comes in time.
		if err := s.books().Expect(ctx, who.tenant, page.ID, amount); err != nil {
			return client.Checkout{}, err
		}
		n.detail = page.ID
		return client.Checkout{ID: page.ID, URL: page.URL, Amount: in.Amount}, nil
	})
}

// ReceiveStripeEvent takes a webhook. Its signature stands in for a caller, and
// the ledger for the trail.
func (s *Service) ReceiveStripeEvent(ctx context.Context, body []byte, signature string) error {
	seller, err := s.stripe(ctx)
	if err != nil {
		return err
	}
	news, has, err := seller.ReadEvent(body, signature)
	if err != nil || !has {
		return err
	}
	return s.books().Receive(ctx, news)
}
