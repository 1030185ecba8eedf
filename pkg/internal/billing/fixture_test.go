package billing_test

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

const (
	day = 24 * time.Hour
	// sealed is long enough for any call's period to become due.
	sealed = billing.Period + billing.SealDelay
)

type opener func(testing.TB, func() time.Time) store.Backend

// fixture is a deployment's billing, an hour before the end of January 2100.
type fixture struct {
	billing.Service
	t       testing.TB
	ctx     context.Context
	millis  *atomic.Int64
	ids     audit.IDs
	tenants []account.Tenant
}

func newFixture(t testing.TB, open opener) *fixture {
	f := &fixture{t: t, ctx: t.Context(), millis: &atomic.Int64{}, ids: audit.NewIDs()}
	f.millis.Store(time.Date(2100, 1, 31, 23, 0, 0, 0, time.UTC).UnixMilli())
	f.Now = func() time.Time { return time.UnixMilli(f.millis.Load()).UTC() }
	f.Store, f.Retention = open(t, f.Now), audit.MinRetention
	return f
}

func local(t *testing.T) *fixture {
	t.Parallel()
	return newFixture(t, storetest.Local)
}

func onEach(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	for name, open := range backends() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, open))
		})
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func always() bool { return true }
func never() bool  { return false }

func (f *fixture) advance(d time.Duration) { f.millis.Add(d.Milliseconds()) }

func (f *fixture) directory() account.Directory { return account.Directory{Docs: f.Store.Docs} }

// tenant makes one, on a plan of its own name unless terms is zero.
func (f *fixture) tenant(name string, terms billing.Terms) account.Tenant {
	f.t.Helper()
	tenant := account.Tenant{ID: secret.NewID(), Name: name, Created: f.Now()}
	ok(f.t, f.directory().CreateTenant(f.ctx, tenant))
	f.tenants = append(f.tenants, tenant)
	if terms != (billing.Terms{}) {
		f.setPlan(name, terms)
		ok(f.t, f.Assign(f.ctx, tenant, name))
	}
	return tenant
}

func (f *fixture) setPlan(name string, terms billing.Terms) {
	f.t.Helper()
	_, err := f.SetPlan(f.ctx, name, func(t *billing.Terms) { *t = terms })
	ok(f.t, err)
}

func (f *fixture) credit(tenant account.Tenant, key string, amount money.Amount) {
	f.t.Helper()
	_, _, err := f.AddCredit(f.ctx, tenant, billing.Credit{Key: key, Amount: amount})
	ok(f.t, err)
}

func relayed() audit.Record {
	return audit.Record{Server: "s", Grant: "g", Label: "agent", Method: "tools/call", Tool: "save", Decision: audit.Allow, Outcome: "ok", Relayed: true}
}

func refused(rule string) audit.Record {
	r := relayed()
	r.Decision, r.Outcome, r.Relayed, r.Rule = audit.Deny, audit.Refused, false, rule
	return r
}

// record stores r as a call made now, and returns its id.
func (f *fixture) record(tenant account.Tenant, r audit.Record) string {
	f.t.Helper()
	r.ID, r.Time = f.ids.New(f.Now()), f.Now()
	ok(f.t, f.Store.Calls.Settle(f.ctx, store.Record{Tenant: tenant.ID, ID: r.ID, Body: r.Encode(), Expires: r.Time.Add(f.Retention)}, nil))
	return r.ID
}

func (f *fixture) calls(tenant account.Tenant, n int) {
	f.t.Helper()
	for range n {
		f.record(tenant, relayed())
	}
}

// seal lets all calls so far become due, and runs the job.
func (f *fixture) seal() billing.Progress {
	f.t.Helper()
	f.advance(sealed)
	return f.run()
}

func (f *fixture) run() billing.Progress {
	f.t.Helper()
	progress, err := f.runOn(f.Service)
	ok(f.t, err)
	return progress
}

// runOn seals for every tenant, and returns the last one's progress.
func (f *fixture) runOn(service billing.Service) (progress billing.Progress, err error) {
	for _, tenant := range f.tenants {
		var failure error
		progress, failure = service.Seal(f.ctx, tenant, always)
		err = errors.Join(err, failure)
	}
	progress.SealedUntil = time.Time{} // The tests of the jobs depend on it.
	return progress, err
}

func (f *fixture) balance(tenant account.Tenant) money.Amount {
	f.t.Helper()
	status, err := f.Status(f.ctx, tenant)
	ok(f.t, err)
	return status.Balance
}

func (f *fixture) standing(tenant account.Tenant) account.Standing {
	f.t.Helper()
	stored, err := f.directory().TenantByID(f.ctx, tenant.ID)
	ok(f.t, err)
	return stored.Standing
}

// usage covers all days that tests use.
func (f *fixture) usage(tenant account.Tenant) billing.Usage {
	f.t.Helper()
	since := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	u, err := f.Usage(f.ctx, tenant, "", since, since.Add(90*day), always)
	ok(f.t, err)
	return u
}

func (f *fixture) verify(tenant account.Tenant) billing.Verification {
	f.t.Helper()
	verification, err := f.Verify(f.ctx, tenant, 0, always)
	ok(f.t, err)
	return verification
}

func (f *fixture) blobs(prefix string) []string {
	f.t.Helper()
	keys, err := f.Store.Blobs.List(f.ctx, prefix, "", 10_000)
	ok(f.t, err)
	return keys
}

var errKilled = errors.New("killed")

// dying is a store whose process is killed after a number of writes. The last
// of them is applied and never acknowledged.
type dying struct {
	writes atomic.Int64
}

type dyingDocs struct {
	store.Docs
	*dying
}

type dyingBlobs struct {
	store.Blobs
	*dying
}

func (d *dying) write(apply func() error) error {
	left := d.writes.Add(-1)
	if left < 0 {
		return errKilled
	}
	err := apply()
	if left > 0 {
		return err
	}
	return errKilled
}

func (d dyingDocs) Put(ctx context.Context, doc store.Doc) (rev store.Rev, err error) {
	err = d.write(func() error {
		rev, err = d.Docs.Put(ctx, doc)
		return err
	})
	return rev, err
}

func (d dyingBlobs) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	return d.write(func() error { return d.Blobs.Put(ctx, key, content) })
}

// killedAt returns a service that dies with its nth write, and whether it has.
func (f *fixture) killedAt(n int) (service billing.Service, died func() bool) {
	d := &dying{}
	d.writes.Store(int64(n))
	service = f.Service
	service.Store.Docs, service.Store.Blobs = dyingDocs{f.Store.Docs, d}, dyingBlobs{f.Store.Blobs, d}
	return service, func() bool { return d.writes.Load() <= 0 }
}
