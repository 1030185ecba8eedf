package stripe

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// SecretVariable names the setting that holds the keys of the operator's account.
const SecretVariable = "TOLLGATE_STRIPE_SECRET" //nolint:gosec // The name of a variable.

// Shop sells a deployment's credit through the operator's Stripe account.
type Shop struct {
	// Secret returns the value of a secret setting, or "" if it is not set.
	Secret  func(ctx context.Context, variable string) (string, error)
	Billing billing.Service
	Log     *slog.Logger
}

func (s Shop) account(ctx context.Context) (Account, error) {
	secret, err := s.Secret(ctx, SecretVariable)
	if err != nil {
		return Account{}, fmt.Errorf("reading the Stripe keys: %w", err)
	}
	if secret == "" {
		return Account{}, problem.Advise(problem.NotFound.Errorf("this deployment does not sell credit through Stripe"),
			"ask its operator, who can run `tollgate credit add`", "ask its operator to add some")
	}
	seller, err := ParseAccount(secret)
	if err != nil {
		return Account{}, problem.Unavailable.Errorf("the operator must mend %s: %v", SecretVariable, err)
	}
	return seller, nil
}

// OpenCheckout opens a page that sells the tenant an amount of credit, and tells
// the ledger to expect its payment.
func (s Shop) OpenCheckout(ctx context.Context, tenant account.Tenant, amount money.Amount, back string) (client.Checkout, error) {
	seller, err := s.account(ctx)
	if err != nil {
		return client.Checkout{}, err
	}
	page, err := seller.OpenCheckout(ctx, tenant, amount, back)
	if err != nil {
		s.Log.WarnContext(ctx, "opening a payment page", "tenant", tenant.Name, "error", err)
		return client.Checkout{}, err
	}
	// Nobody can pay before they have the link, so this comes in time.
	if err := s.Billing.ExpectPayment(ctx, tenant, page.ID, amount); err != nil {
		return client.Checkout{}, err
	}
	return client.Checkout{ID: page.ID, URL: page.URL, Amount: int64(amount)}, nil
}

// ReceiveWebhook takes a webhook. Its signature stands in for a caller, and
// the ledger for the audit trail.
func (s Shop) ReceiveWebhook(ctx context.Context, body []byte, signature string) error {
	seller, err := s.account(ctx)
	if err != nil {
		return err
	}
	event, moves, err := seller.ReadEvent(body, signature)
	if err != nil || !moves {
		return err
	}
	return s.Billing.ApplyEvent(ctx, event)
}
