package jobs

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/catalog"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
)

// worker is a deployment whose default tenant may reach loopback, and its clock.
type worker struct {
	*deployment.Deployment
	metrics.Discard
	t      *testing.T
	tenant account.Tenant
	passed atomic.Int64
	rounds []metrics.Round
}

func (w *worker) Round(_ context.Context, r metrics.Round) { w.rounds = append(w.rounds, r) }

func (w *worker) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func newWorker(t *testing.T) *worker {
	t.Parallel()
	return newWorkerOn(t, storetest.Local)
}

// backend opens an empty store.
type backend = func(testing.TB, func() time.Time) store.Backend

func newWorkerOn(t *testing.T, open backend) *worker {
	w := &worker{t: t}
	now := func() time.Time {
		return time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(w.passed.Load()))
	}
	vault := secret.File(filepath.Join(t.TempDir(), "root"))
	w.ok(vault.Save(t.Context(), secret.NewRoot()))
	var err error
	w.Deployment, err = deployment.New(deployment.Platform{
		Store: open(t, now), Vault: vault, Now: now, Log: slog.New(slog.DiscardHandler), Metrics: w, Can: deployment.Capabilities{ReachPrivate: true},
	}, func(string) string { return "" })
	w.ok(err)
	// A tenant's id chooses the minute of its routine visit, which a random id would move between rounds.
	w.tenant = account.Tenant{ID: "thedefaulttenant", Name: account.DefaultTenant, Created: now()}
	w.ok(w.Directory().CreateTenant(t.Context(), w.tenant))
	return w
}

// runAfter lets time pass, runs a scheduled round, and returns its measurements.
func (w *worker) runAfter(d time.Duration) metrics.Round {
	w.t.Helper()
	w.passed.Add(int64(d))
	_, err := Scheduled(w.t.Context(), w.Deployment)
	w.ok(err)
	return w.rounds[len(w.rounds)-1]
}

func (w *worker) serve(h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	w.t.Cleanup(server.Close)
	return server.URL
}

func (w *worker) store(id string, body []byte) {
	w.t.Helper()
	w.ok(w.Store.Calls.Settle(w.t.Context(), store.Record{Tenant: w.tenant.ID, ID: id, Body: body, Expires: w.Now().Add(w.Retention)}, nil))
}

func TestRoundsBillCallsAndDeliverOneWarning(t *testing.T) {
	w, ctx := newWorker(t), t.Context()
	var tries atomic.Int64
	delivered := make(chan string, 9)
	receiver := w.serve(func(answer http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			answer.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		delivered <- string(body)
	})
	_, _, err := notify.For(w.Deployment, w.tenant).Set(ctx, "webhook", notify.Change{URL: receiver})
	w.ok(err)
	_, err = Billing(w.Deployment).SetPlan(ctx, "basic", func(terms *billing.Terms) { terms.CallPrice = money.Cent })
	w.ok(errors.Join(err, Billing(w.Deployment).Assign(ctx, w.tenant, "basic")))
	call := audit.Record{ID: audit.NewIDs().New(w.Now()), Time: w.Now(), Decision: audit.Allow, Outcome: "ok", Relayed: true}
	w.store(call.ID, call.Encode())

	for range 3 {
		if round := w.runAfter(billing.Period + billing.SealDelay); round != (metrics.Round{Tenants: 1}) {
			t.Errorf("the round is %+v", round)
		}
	}
	if len(delivered) != 1 {
		t.Fatalf("%d tries delivered %d warnings", tries.Load(), len(delivered))
	}
	if warning := <-delivered; !strings.Contains(warning, "-$0.01, so calls are being refused") {
		t.Errorf("the warning is %s", warning)
	}
}

func TestALedgerThatCannotBeSealedShowsInTheMetrics(t *testing.T) {
	w := newWorker(t)
	w.store(audit.NewIDs().New(w.Now()), []byte("{"))
	if round := w.runAfter(billing.Period + billing.SealDelay + time.Hour); round.Failures != 1 || round.LedgerLag < time.Hour || round.Broken {
		t.Errorf("the round is %+v", round)
	}
}

func TestOnlyPinnedServersAreRescannedAndSoonerAfterAFailure(t *testing.T) {
	w, ctx := newWorker(t), t.Context()
	var down atomic.Bool
	tools := mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{HasTools: true})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true})
	address := account.Address{URL: w.serve(func(answer http.ResponseWriter, r *http.Request) {
		if down.Load() {
			answer.WriteHeader(http.StatusNotFound)
			return
		}
		handler.ServeHTTP(answer, r)
	})}
	scanner := catalog.NewScanner(w.Deployment)
	servers := []account.Server{{Name: "pinned"}, {Name: "disabled", Disabled: true}, {Name: "free"}}
	for i := range servers {
		server := &servers[i]
		server.ID, server.Timeout = secret.NewID(), account.InMillis(account.DefaultTimeout)
		if server.Name != "free" {
			var err error
			server.Pin, err = scanner.Pins.Store(ctx, w.tenant.ID, server.ID, pin.Set{At: w.Now()})
			w.ok(err)
		}
		w.ok(server.SetAddress(ctx, w.Ring, w.tenant.ID, address))
		w.ok(w.Directory().CreateServer(ctx, w.tenant.ID, *server))
	}
	for i, step := range []struct {
		after         time.Duration
		down, scanned bool
	}{
		{0, false, true}, {rescanEvery - time.Second, false, false}, {time.Second, true, true},
		{retryScanAfter - time.Second, false, false}, {time.Second, false, true}, {retryScanAfter, false, false},
	} {
		down.Store(step.down)
		round := w.runAfter(step.after)
		entries, err := scanner.Entries(ctx, w.tenant.ID, servers...)
		w.ok(err)
		if round.Failures != 0 || entries[0].Tried.Equal(w.Now()) != step.scanned || !entries[1].Tried.IsZero() || !entries[2].Tried.IsZero() {
			t.Errorf("step %d: the round is %+v, and the catalog %+v", i, round, entries)
		}
	}
}
