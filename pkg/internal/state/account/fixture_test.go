package account

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

func noon() time.Time { return time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC) }

// fixture is the tenant acme, with its admin ann, a server notes and a grant of it.
type fixture struct {
	Directory
	tenant Tenant
	server Server
	grant  Grant
	key    string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{
		Directory: Directory{storetest.Local(t, time.Now).Docs},
		tenant:    Tenant{ID: secret.NewID(), Name: "acme"},
		server:    Server{ID: secret.NewID(), Name: "notes", Policies: Policies{{ID: "p1", Name: "first"}, {ID: "p2", Name: "second"}}},
	}
	f.grant = Grant{ID: secret.NewID(), Server: f.server.ID, Label: "agent", Policy: "p2"}
	f.key = f.grant.NewKey(f.tenant.ID)
	must(t, f.CreateTenant(t.Context(), f.tenant, Member{ID: "a", Name: "ann", Role: Admin, Email: "ann@example.com"}))
	must(t, f.CreateServer(t.Context(), f.tenant.ID, f.server))
	must(t, f.CreateGrant(t.Context(), f.tenant.ID, f.grant))
	return f
}

func (f *fixture) changeGrant(t *testing.T, change func(*Grant)) {
	t.Helper()
	must(t, errorOf(f.UpdateGrant(t.Context(), f.tenant.ID, f.grant.ID, func(g *Grant) error { change(g); return nil })))
}

func (f *fixture) changeTenant(t *testing.T, change func(*Tenant)) {
	t.Helper()
	must(t, errorOf(f.UpdateTenant(t.Context(), f.tenant.ID, func(tenant *Tenant) error { change(tenant); return nil })))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantProblem(t *testing.T, err error, kind problem.Kind, text string) {
	t.Helper()
	if !kind.Is(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a problem of kind %d with %q", err, kind, text)
	}
}

var errDown = errors.New("the store is down")

// unreadable fails every read.
type unreadable struct{ store.Docs }

func (unreadable) Get(context.Context, ...store.Key) ([]store.Doc, error)   { return nil, errDown }
func (unreadable) List(context.Context, store.Listing) ([]store.Doc, error) { return nil, errDown }
