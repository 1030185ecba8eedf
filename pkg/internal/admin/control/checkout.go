package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// BuyCredit opens a page on which the tenant can pay for credit.
func (s *Service) BuyCredit(ctx context.Context, who Caller, in client.NewCheckout) (client.Checkout, error) {
	amount := money.Amount(in.Amount)
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "credit.buy", amount.String()}, func(n *auditNote) (client.Checkout, error) {
		if err := billing.CheckPurchase(amount); err != nil {
			return client.Checkout{}, err
		}
		page, err := s.opts.OpenCheckout(ctx, who.tenant, amount, who.base+"/console/")
		n.detail = page.ID
		return page, err
	})
}
