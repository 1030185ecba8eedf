// Package deploymenttest gives a test a real deployment over SQLite and files,
// with a clock that moves only when the test says so. A failure ends the test.
package deploymenttest

import (
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// Options say how a deployment differs from one that has Lambda's capabilities
// and no settings.
type Options struct {
	Can     deployment.Capabilities
	Env     map[string]string
	Metrics metrics.Sink
	// WrapStore, unless nil, comes between the deployment and its store, to
	// watch it or to make it fail.
	WrapStore func(store.Backend) store.Backend
}

// Clock stands still at the start of 2030 until it is advanced. It is safe for
// concurrent use.
type Clock struct{ passed atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.passed.Load()))
}

// Advance moves the clock on.
func (c *Clock) Advance(d time.Duration) { c.passed.Add(int64(d)) }

// New returns an empty deployment, closed with the test, and its clock.
func New(tb testing.TB, opts Options) (*deployment.Deployment, *Clock) {
	tb.Helper()
	clock, vault := &Clock{}, secret.File(filepath.Join(tb.TempDir(), "root"))
	check(tb, vault.Save(tb.Context(), secret.NewRoot()))
	backend := storetest.Local(tb, clock.Now)
	if opts.WrapStore != nil {
		backend = opts.WrapStore(backend)
	}
	d, err := deployment.New(
		deployment.Platform{Store: backend, Vault: vault, Now: clock.Now, Log: slog.New(slog.DiscardHandler), Metrics: opts.Metrics, Can: opts.Can},
		func(name string) string { return opts.Env[name] },
	)
	check(tb, err)
	return d, clock
}

// AddServer stores a server with this address in the default tenant, and returns
// both. It draws an id for a server that has none.
func AddServer(tb testing.TB, d *deployment.Deployment, server account.Server, address account.Address) (account.Tenant, account.Server) {
	tb.Helper()
	tenant, err := d.Directory().Default(tb.Context(), d.Now())
	check(tb, err)
	if server.ID == "" {
		server.ID = secret.NewID()
	}
	if !server.Command {
		check(tb, server.SetAddress(tb.Context(), d.Ring, tenant.ID, address))
	}
	check(tb, d.Directory().CreateServer(tb.Context(), tenant.ID, server))
	return tenant, server
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
