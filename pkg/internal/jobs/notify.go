package jobs

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/core"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func runNotify(ctx context.Context, c *core.Core, tenant account.Tenant) error {
	return notify.For(c, tenant).Retry(ctx)
}
