package jobs

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/core"
)

func runLedger(context.Context, *core.Core, account.Tenant) error { return nil }
