package jobs

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func runNotify(ctx context.Context, c *deployment.Core, tenant account.Tenant) error {
	return notify.For(c, tenant).Retry(ctx)
}
