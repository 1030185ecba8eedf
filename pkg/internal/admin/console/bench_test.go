package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/jobs"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// BenchmarkOverview draws the overview of a day's calls by 20 agents to 50 tools:
// before any is sealed, which is the worst case, and after all are.
func BenchmarkOverview(b *testing.B) {
	for _, records := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			r := rig{admintest.NewAt(b, nil, time.Date(2100, 3, 10, 0, 0, 0, 0, time.UTC)), b}
			r.call(records)
			all := map[int]string{10_000: "<b>10,000</b>", 1_000_000: "<b>1,000,000</b>"}[records]
			tenant := admintest.Must(r.Directory().Default(b.Context(), r.Now()))(b)
			admintest.OK(b, jobs.Billing(r.Deployment).Subtotal(b.Context(), tenant, func() bool { return true }))
			b.Run("unsealed", func(b *testing.B) { r.draw(b, all) })
			r.Advance(time.Hour)
			for more := true; more; {
				run, err := r.Control.RunLedger(b.Context(), r.Operator, client.LedgerRunRequest{})
				admintest.OK(r.b, err)
				more = run.Next != ""
			}
			b.Run("sealed", func(b *testing.B) { r.draw(b, all) })
		})
	}
}

type rig struct {
	*admintest.Fixture
	b *testing.B
}

// call stores records over 20 hours.
func (r rig) call(records int) {
	ctx := r.b.Context()
	_, err := r.Control.AddServer(ctx, r.Operator, client.NewServer{Name: "shop", URL: "https://shop.example/mcp"})
	admintest.OK(r.b, err)
	policy := client.PolicySource{Text: `{"version":"1","default":"allow","all_tools":{"rate_limit":"60/minute"}}`}
	_, err = r.Control.PushPolicy(ctx, r.Operator, "shop", "main", client.PolicyPush{PolicySource: policy})
	admintest.OK(r.b, err)
	var grants [20]client.GrantKey
	for i := range grants {
		grants[i], err = r.Control.CreateGrant(ctx, r.Operator, client.NewGrant{Server: "shop", Label: fmt.Sprint("agent-", i), Policy: "main"})
		admintest.OK(r.b, err)
	}
	tenant, err := r.Directory().Default(ctx, r.Now())
	admintest.OK(r.b, err)
	ids, writers := audit.NewIDs(), errgroup.Group{}
	writers.SetLimit(64)
	for i := range records {
		r.Advance(20 * time.Hour / time.Duration(records))
		grant := grants[i%len(grants)]
		record := audit.Record{
			ID: ids.New(r.Now()), Time: r.Now(), Server: "shop", Grant: grant.ID, Label: grant.Label,
			Method: "tools/call", Tool: fmt.Sprint("tool_", i%50), Decision: audit.Allow, Outcome: "ok", Relayed: true,
		}
		writers.Go(func() error {
			return r.Store.Calls.Settle(ctx, store.Record{Tenant: tenant.ID, ID: record.ID, Body: record.Encode(), Expires: record.Time.Add(r.Retention)}, nil)
		})
	}
	admintest.OK(r.b, writers.Wait())
}

func (r rig) draw(b *testing.B, want string) {
	session, err := r.SignIn.WithToken(b.Context(), control.Credentials{Token: r.Token()})
	admintest.OK(r.b, err)
	mux, read := r.Handler(), storetest.CountReads(&r.Store)
	for b.Loop() {
		request, page := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/console/", nil), httptest.NewRecorder()
		request.Header.Set("Cookie", "tollgate_session="+string(session.Value))
		mux.ServeHTTP(page, request)
		if !strings.Contains(page.Body.String(), want) {
			b.Fatalf("%s is not in the page: %d %s", want, page.Code, page.Body)
		}
	}
	b.ReportMetric(float64(read.Load())/float64(b.N), "records/op")
}
