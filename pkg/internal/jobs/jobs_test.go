package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestOneTenantsFailureStopsNothingElse(t *testing.T) {
	const tenants = tenantsAtOnce + 3
	w := newWorker(t)
	for i := 1; i < tenants; i++ {
		w.ok(w.Directory().CreateTenant(t.Context(), account.Tenant{ID: secret.NewID(), Name: fmt.Sprintf("t%02d", i)}))
	}
	var served atomic.Int64
	jobs := []Job{
		{"breaks", func(_ context.Context, _ *deployment.Deployment, tenant account.Tenant) error {
			if tenant.Name == "t01" {
				panic("bug")
			}
			return map[string]error{"t09": errors.New("down")}[tenant.Name]
		}},
		{"counts", func(context.Context, *deployment.Deployment, account.Tenant) error { served.Add(1); return nil }},
	}
	// With less than leastTime left, a round ends after its first tenants.
	short, cancel := context.WithTimeout(t.Context(), leastTime)
	defer cancel()
	first, err := Run(short, w.Deployment, jobs, "")
	if err != nil || first.Tenants != tenantsAtOnce || len(first.Failures) != 1 {
		t.Fatalf("the first round: %+v, %v", first, err)
	}
	rest, err := Run(t.Context(), w.Deployment, jobs, first.Next)
	if err != nil || rest.Next != "" || len(rest.Failures) != 1 || served.Load() != tenants {
		t.Errorf("the rest: %+v, %v; %d served", rest, err, served.Load())
	}
}
