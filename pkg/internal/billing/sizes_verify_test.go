//go:build verify

package billing_test

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest/hosted"
)

const exactCalls, orderTrials = 10_000, 4

func backends() map[string]opener {
	return map[string]opener{"local": storetest.Local, "hosted": hosted.Backend}
}
