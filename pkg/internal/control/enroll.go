package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/account"
)

// enroll prepares a tenant that is about to be stored for billing.
func (s *Service) enroll(ctx context.Context, tenant *account.Tenant) error {
	return s.books().Enroll(ctx, tenant)
}
