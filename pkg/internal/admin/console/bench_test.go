package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/console"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/signin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// BenchmarkOverview draws the overview of a day's calls by 20 agents to 50 tools:
// before any is sealed, which is the worst case, and after all are.
func BenchmarkOverview(b *testing.B) {
	for _, records := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			r := newRig(b)
			r.call(records)
			b.Run("unsealed", func(b *testing.B) { r.draw(b, "<b>2,000</b>") })
			r.passed.Add(int64(time.Hour))
			for more := true; more; {
				run, err := r.svc.RunLedger(b.Context(), r.who, client.LedgerRunRequest{})
				r.check(err)
				more = run.Next != ""
			}
			b.Run("sealed", func(b *testing.B) {
				r.draw(b, map[int]string{10_000: "<b>10,000</b>", 1_000_000: "<b>1,000,000</b>"}[records])
			})
		})
	}
}

type rig struct {
	b          *testing.B
	passed     atomic.Int64
	deployment *deployment.Deployment
	svc        *control.Service
	who        control.Caller
}

const token = "the operator's token"

func (r *rig) check(err error) {
	r.b.Helper()
	if err != nil {
		r.b.Fatal(err)
	}
}

func (r *rig) now() time.Time {
	return time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(r.passed.Load()))
}

func newRig(b *testing.B) *rig {
	r, unset := &rig{b: b}, func(string) string { return "" }
	vault := secret.File(filepath.Join(b.TempDir(), "root"))
	r.check(vault.Save(b.Context(), secret.NewRoot()))
	var err error
	r.deployment, err = deployment.New(deployment.Platform{Store: storetest.Local(b, r.now), Vault: vault, Now: r.now, Log: slog.New(slog.DiscardHandler)}, unset)
	r.check(err)
	r.svc = control.New(r.deployment, control.Options{OperatorToken: func(context.Context) (string, error) { return token, nil }})
	r.who, err = r.svc.Authenticate(b.Context(), control.Credentials{Token: token})
	r.check(err)
	return r
}

// call stores records over 20 hours.
func (r *rig) call(records int) {
	ctx := r.b.Context()
	_, err := r.svc.AddServer(ctx, r.who, client.NewServer{Name: "shop", URL: "https://shop.example/mcp"})
	r.check(err)
	policy := client.PolicySource{Text: `{"version":"1","default":"allow","all_tools":{"rate_limit":"60/minute"}}`}
	_, err = r.svc.PushPolicy(ctx, r.who, "shop", "main", client.PolicyPush{PolicySource: policy})
	r.check(err)
	var grants [20]client.GrantKey
	for i := range grants {
		grants[i], err = r.svc.CreateGrant(ctx, r.who, client.NewGrant{Server: "shop", Label: fmt.Sprint("agent-", i), Policy: "main"})
		r.check(err)
	}
	tenant, err := r.deployment.Directory().Default(ctx, r.now())
	r.check(err)
	ids, writers := audit.NewIDs(), errgroup.Group{}
	writers.SetLimit(64)
	for i := range records {
		r.passed.Add(int64(20*time.Hour) / int64(records))
		grant := grants[i%len(grants)]
		record := audit.Record{
			ID: ids.New(r.now()), Time: r.now(), Server: "shop", Grant: grant.ID, Label: grant.Label,
			Method: "tools/call", Tool: fmt.Sprint("tool_", i%50), Decision: audit.Allow, Outcome: "ok", Relayed: true,
		}
		writers.Go(func() error {
			return r.deployment.Store.Calls.Settle(ctx, store.Record{Tenant: tenant.ID, ID: record.ID, Body: record.Encode(), Expires: record.Time.Add(r.deployment.Retention)}, nil)
		})
	}
	r.check(writers.Wait())
}

func (r *rig) draw(b *testing.B, want string) {
	signIn := signin.New(r.deployment, r.svc, signin.Options{})
	session, err := signIn.WithToken(b.Context(), control.Credentials{Token: token})
	r.check(err)
	mux := http.NewServeMux()
	console.Mount(mux, r.svc, signIn, r.deployment.Site)
	for b.Loop() {
		request, page := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/console/", nil), httptest.NewRecorder()
		request.Header.Set("Cookie", "tollgate_session="+string(session.Value))
		mux.ServeHTTP(page, request)
		if !strings.Contains(page.Body.String(), want) {
			b.Fatalf("%s is not in the page: %d %s", want, page.Code, page.Body)
		}
	}
}
