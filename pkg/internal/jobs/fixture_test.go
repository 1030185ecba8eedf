package jobs

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// meter counts the requests that DynamoDB would get, and can slow or fail them.
type meter struct {
	store.Docs
	store.Calls
	requests atomic.Int64
	// before, unless nil, is given the partition of each operation.
	before atomic.Pointer[func(partition string) error]
	// hangs, unless nil, says whose records take as long to read as the caller allows.
	hangs func(tenant string) bool
}

func (m *meter) open(tb testing.TB, now func() time.Time) store.Backend {
	b := storetest.Local(tb, now)
	m.Docs, m.Calls = b.Docs, b.Calls
	return store.Backend{Docs: m, Calls: m, Marks: b.Marks, Blobs: b.Blobs}
}

func (m *meter) intercept(before func(partition string) error) { m.before.Store(&before) }

func metered[T any](m *meter, partition string, requests int, do func() (T, error)) (none T, err error) {
	m.requests.Add(int64(requests))
	if before := m.before.Load(); before != nil {
		if err := (*before)(partition); err != nil {
			return none, err
		}
	}
	return do()
}

func (m *meter) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	return metered(m, keys[0].Partition, (len(keys)+99)/100, func() ([]store.Doc, error) { return m.Docs.Get(ctx, keys...) })
}

func (m *meter) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	return metered(m, doc.Key.Partition, 1, func() (store.Rev, error) { return m.Docs.Put(ctx, doc) })
}

func (m *meter) Delete(ctx context.Context, key store.Key, rev store.Rev) error {
	m.requests.Add(1)
	return m.Docs.Delete(ctx, key, rev)
}

func (m *meter) List(ctx context.Context, page store.Listing) ([]store.Doc, error) {
	return metered(m, page.Partition, 1, func() ([]store.Doc, error) { return m.Docs.List(ctx, page) })
}

func (m *meter) Records(ctx context.Context, span store.Span) ([]store.Record, error) {
	if m.hangs != nil && m.hangs(span.Tenant) {
		<-ctx.Done()
	}
	return metered(m, span.Tenant+"#record", store.Shards, func() ([]store.Record, error) { return m.Calls.Records(ctx, span) })
}

func isAgenda(partition string) bool { return strings.HasPrefix(partition, store.System+"#") }

// team is a tenant with a server, a policy and a grant.
type team struct {
	account.Tenant
	server account.Server
	grant  account.Grant
	key    string
}

// addTeams adds tenants whose ids sort as they were added.
func (w *worker) addTeams(n int) []team {
	teams := make([]team, n)
	for i := range teams {
		id := "aaaaaaaaaaaa" + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprintf("%04d", i))
		tenant := account.Tenant{ID: id, Name: fmt.Sprint("team-", i), Created: w.Now()}
		w.ok(w.Directory().CreateTenant(w.t.Context(), tenant))
		teams[i] = w.equip(tenant, "shop")
	}
	return teams
}

func (w *worker) equip(tenant account.Tenant, server string) team {
	t := team{Tenant: tenant, server: account.Server{ID: secret.NewID(), Name: server, Policies: account.Policies{{ID: secret.NewID(), Name: "main"}}}}
	t.grant = account.Grant{ID: secret.NewID(), Server: t.server.ID, Label: "bot", Policy: t.server.Policies[0].ID}
	t.key = t.grant.NewKey(t.ID)
	w.ok(w.Directory().CreateServer(w.t.Context(), t.ID, t.server))
	w.ok(w.Directory().CreateGrant(w.t.Context(), t.ID, t.grant))
	return t
}

// call does what a new gateway instance does for a call.
func (w *worker) call(t team) {
	w.t.Helper()
	_, err := account.NewAuthenticator(w.Store.Docs).Identify(w.t.Context(), t.key, t.server.Name, account.Reach{}, w.Now())
	w.ok(err)
	w.record(t)
}

// record stores a call that the jobs are not told of.
func (w *worker) record(t team) {
	w.t.Helper()
	r := audit.Record{ID: audit.NewIDs().New(w.Now()), Time: w.Now(), Decision: audit.Allow, Outcome: "ok", Relayed: true}
	w.ok(w.Store.Calls.Settle(w.t.Context(), store.Record{Tenant: t.ID, ID: r.ID, Body: r.Encode(), Expires: w.Now().Add(w.Retention)}, nil))
}

// runFor runs a round every minute.
func (w *worker) runFor(d time.Duration) {
	w.t.Helper()
	for range d / Interval {
		if round := w.runAfter(Interval); round.Failures > 0 || round.LedgerLag > 0 {
			w.t.Fatalf("the round at %s is %+v", w.Now(), round)
		}
	}
}

// billed returns how many calls are in the tenant's ledger.
func (w *worker) billed(t team) (calls int64) {
	w.t.Helper()
	entries, err := Billing(w.Deployment).Entries(w.t.Context(), t.Tenant, 0, 1000)
	w.ok(err)
	for _, entry := range entries {
		calls += entry.Tally.Calls
	}
	return calls
}
