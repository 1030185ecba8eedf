package billing_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// outbox notes the balances that were warned of.
type outbox struct {
	mu       sync.Mutex
	balances []money.Amount
	broken   error
}

func (o *outbox) warn(_ context.Context, _ account.Tenant, status billing.Status) (func(context.Context), error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken == nil {
		o.balances = append(o.balances, status.Balance)
	}
	return func(context.Context) {}, o.broken
}

func TestLowBalanceWarnsOnce(t *testing.T) {
	f, out := local(t), &outbox{}
	f.Warn = out.warn
	tenant := f.tenant("a", billing.Terms{CallPrice: 10})
	f.credit(tenant, "1", 100)
	for _, calls := range []int{8, 1, 0, 2} {
		f.calls(tenant, calls)
		f.advance(sealed)
		var running sync.WaitGroup
		for range 4 {
			running.Go(func() {
				if _, err := f.runOn(f.Service); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
	}
	f.credit(tenant, "2", 50)
	f.calls(tenant, 4)
	out.broken = errors.New("no room for the notification")
	f.advance(sealed)
	if _, err := f.runOn(f.Service); !errors.Is(err, out.broken) {
		t.Errorf("a warning that failed: %v", err)
	}
	out.broken = nil
	f.run()
	f.run()
	same(t, "warnings", out.balances, []money.Amount{10, 0})
}

func TestWarningSurvivesAKillAtEachStep(t *testing.T) {
	f := local(t)
	for step, died := 1, always; died(); step++ {
		out := &outbox{}
		f.Warn, f.tenants = out.warn, nil
		tenant := f.tenant(fmt.Sprint("t", step), billing.Terms{CallPrice: 10})
		f.credit(tenant, "1", 10)
		f.calls(tenant, 1)
		f.advance(sealed)
		var service billing.Service
		service, died = f.killedAt(step)
		_, _ = f.runOn(service)
		f.run()
		f.seal()
		same(t, fmt.Sprint("warnings after a kill at step ", step), out.balances, []money.Amount{0})
	}
}
