package account

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestAVersionWithoutExceptionsTakesAGrantWithOneForDisabled(t *testing.T) {
	type olderGrant struct {
		Disabled bool `json:"disabled"`
	}
	f := newFixture(t)
	one := []Exception{{Server: f.server.ID, Policy: "p1", Until: noon()}}
	for _, tt := range []struct {
		exceptions         []Exception
		disabled, forOlder bool
	}{{one, false, true}, {one, true, true}, {nil, true, true}, {nil, false, false}} {
		f.changeGrant(t, func(g *Grant) { g.Exceptions, g.Disabled = tt.exceptions, tt.disabled })
		older, err := store.Load[olderGrant](t.Context(), f.Docs, GrantKey(f.tenant.ID, f.grant.ID))
		must(t, err)
		grant, err := f.Grant(t.Context(), f.tenant.ID, f.grant.ID)
		must(t, err)
		if older.Value.Disabled != tt.forOlder || grant.Disabled != tt.disabled || len(grant.Exceptions) != len(tt.exceptions) {
			t.Errorf("%+v: an older version reads %+v, and this one %+v", tt, older.Value, grant)
		}
	}
}
