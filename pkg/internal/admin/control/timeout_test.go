package control_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestATimeoutIsAsLongAsThePlatformAllows(t *testing.T) {
	s := newShop(t)
	for _, c := range []struct {
		anyTime bool
		timeout time.Duration
		refusal string
		// short is what a version without long timeouts reads afterwards.
		short int64
	}{
		{false, 280 * time.Second, "", 280_000},
		{false, 281 * time.Second, "between 0.001s and 280s here, because API Gateway and Lambda", 280_000},
		{true, 24 * time.Hour, "", 280_000},
		{true, 24*time.Hour + time.Millisecond, "between 0.001s and 1d", 280_000},
		{true, time.Minute, "", 60_000},
	} {
		s.Can.TakeAnyTime = c.anyTime
		_, err := s.UpdateServer(s.ctx, s.Operator, "shop", client.ServerChange{ServerSettings: client.ServerSettings{TimeoutMs: new(c.timeout.Milliseconds())}})
		taken := admintest.Must(s.Server(s.ctx, s.Operator, "shop"))(t).TimeoutMs == c.timeout.Milliseconds()
		if taken != (c.refusal == "") || taken != (err == nil) || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: taken is %t, with %v; want %q", c.timeout, taken, err, c.refusal)
		}
		type released struct {
			Timeout int64 `json:"timeoutMs"`
		}
		stored := admintest.Must(store.Load[released](s.ctx, s.Store.Docs, account.ServerKey(s.tenant.ID, s.server.ID)))(t)
		if stored.Value.Timeout != c.short {
			t.Errorf("%s: timeoutMs is stored as %d; want %d", c.timeout, stored.Value.Timeout, c.short)
		}
	}
}
