package jobs

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func retryNotifications(ctx context.Context, d *deployment.Deployment, tenant account.Tenant) (waiting bool, err error) {
	return notify.For(d, tenant).Retry(ctx)
}
