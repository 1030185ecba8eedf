package counter

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func example() (Owner, policy.Charge) {
	return Owner{Tenant: "t", Grant: &account.Grant{ID: "g", Server: "s", Policy: "p"}, Session: "x"},
		policy.Charge{Counter: "ab", Scope: policy.ScopeGrant, Window: "minute", Start: time.Unix(1800, 0), Per: "c"}
}

func TestWhatSeparatesCounts(t *testing.T) {
	scopes := []policy.Scope{policy.ScopeSession, policy.ScopeGrant, policy.ScopePolicy, policy.ScopeServer, policy.ScopeGlobal}
	for what, c := range map[string]struct {
		change    func(*Owner, *policy.Charge)
		separated []policy.Scope
	}{
		"session":       {func(o *Owner, _ *policy.Charge) { o.Session = "y" }, scopes[:1]},
		"grant":         {func(o *Owner, _ *policy.Charge) { o.Grant.ID = "h" }, scopes[:2]},
		"reset":         {func(o *Owner, _ *policy.Charge) { o.Grant.Reset++ }, scopes[:2]},
		"policy":        {func(o *Owner, _ *policy.Charge) { o.Grant.Policy = "q" }, scopes[2:3]},
		"server":        {func(o *Owner, _ *policy.Charge) { o.Grant.Server = "z" }, scopes[3:4]},
		"tenant":        {func(o *Owner, _ *policy.Charge) { o.Tenant = "u" }, scopes},
		"shadow":        {func(o *Owner, _ *policy.Charge) { o.Shadow = true }, scopes},
		"window":        {func(_ *Owner, c *policy.Charge) { c.Window = "hour" }, scopes},
		"start":         {func(_ *Owner, c *policy.Charge) { c.Start = c.Start.Add(time.Minute) }, scopes},
		"moved letters": {func(_ *Owner, c *policy.Charge) { c.Counter, c.Per = "a", "bc" }, scopes},
		"max and rule":  {func(_ *Owner, c *policy.Charge) { c.Max, c.Rule = 9, "other" }, scopes[:0]},
	} {
		separated := slices.DeleteFunc(slices.Clone(scopes), func(scope policy.Scope) bool {
			owner, charge := example()
			charge.Scope = scope
			before := owner.Counter(charge)
			c.change(&owner, &charge)
			return owner.Counter(charge) == before
		})
		if diff := cmp.Diff(c.separated, separated); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
}

// Another name would give every deployment its budgets anew.
func TestCounterNamesAreAStoredFormat(t *testing.T) {
	owner, charge := example()
	if got, want := owner.Counter(charge).Name, "8d2ce6c7a2f91c16dd71ea71b429a8eb"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
