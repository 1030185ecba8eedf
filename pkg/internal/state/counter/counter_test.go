package counter

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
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
	for scope, want := range map[policy.Scope]struct{ minute, shadowTotalAfterReset string }{
		policy.ScopeSession: {"6ac21157cdcc26a67ed6dae5c8a68c2b", "a05ec796369b9b345f21f470514039ff"},
		policy.ScopeGrant:   {"8d2ce6c7a2f91c16dd71ea71b429a8eb", "d14807952721f4ea934f4ec8f16f82cd"},
		policy.ScopePolicy:  {"d7c97bf52fb8d0f1ed925d32a76c3bda", "6c5c5babac73ab6463e1e278d97d545e"},
		policy.ScopeServer:  {"9d2b331668063e8198405d65997f4191", "64dc530d36392313511f31f235073607"},
		policy.ScopeGlobal:  {"0d0a009e2a1df5d1537401ae582af3fe", "5be1571084944e18bc1c87914602e1da"},
	} {
		owner, charge := example()
		charge.Scope = scope
		if got := owner.Counter(charge).Name; got != want.minute {
			t.Errorf("%s: got %s, want %s", scope, got, want.minute)
		}
		owner.Shadow, owner.Grant.Reset = true, 3
		charge.Window, charge.Start, charge.Per = "total", time.Time{}, ""
		if got := owner.Counter(charge).Name; got != want.shadowTotalAfterReset {
			t.Errorf("%s in total: got %s, want %s", scope, got, want.shadowTotalAfterReset)
		}
	}
	if got, _ := Request("t", 5, time.Unix(1830, 0)); got.Counter.Name != "1fea54698b3a469e97eceb7d422bd33f" {
		t.Errorf("a plan's cap: got %s", got.Counter.Name)
	}
}

// The path says with what a total is deleted.
func TestABundlesCountersAreAStoredFormat(t *testing.T) {
	type stored struct{ name, path string }
	for scope, want := range map[policy.Scope]struct{ ofServer, ofBundle stored }{
		policy.ScopeGrant:  {stored{"3d87ed77ce043f45dcc8a75ac012e4cf", "/b/g/g/1/"}, stored{"40a04b65d7c2431bc08afcc0b44b0aae", "/b/g/g/1/"}},
		policy.ScopePolicy: {stored{"ade818b60a5d8ca6c892361356ff6f46", "/s/p/p/"}, stored{"ec35ed390cc24eb8c5c15ad71cf31fc0", "/b/p/q/"}},
		policy.ScopeServer: {stored{"97ff0e2c33d11d66a38ca5defaf427e5", "/s/"}, stored{"a900a79c63f6eb1487efc97e56dbcfc9", "/b/"}},
	} {
		owner := Owner{Tenant: "t", Grant: &account.Grant{ID: "g", Server: "b"}, Server: "s", Policy: "p", BundlePolicy: "q"}
		for byBundle, want := range map[bool]stored{false: want.ofServer, true: want.ofBundle} {
			got := owner.Charges([]policy.Charge{{Counter: "c", Scope: scope, Window: "total", ByBundle: byBundle}})[0]
			if (stored{got.Counter.Name, got.Owner}) != want {
				t.Errorf("%s: got %s at %s, want %v", scope, got.Counter.Name, got.Owner, want)
			}
		}
	}
}

func TestAPersonsCountIsSharedOnlyByTheirGrantsInOnePlace(t *testing.T) {
	for what, c := range map[string]struct {
		change func(*Owner, *policy.Charge)
		shared bool
	}{
		"another grant":        {func(o *Owner, _ *policy.Charge) { o.Grant.ID = "h" }, true},
		"a reset":              {func(o *Owner, _ *policy.Charge) { o.Grant.Reset++ }, true},
		"another policy":       {func(o *Owner, _ *policy.Charge) { o.Policy = "q" }, true},
		"another person":       {func(o *Owner, _ *policy.Charge) { o.Grant.Person = "bo" }, false},
		"another bundle":       {func(o *Owner, _ *policy.Charge) { o.Grant.Server = "c" }, false},
		"another of its own":   {func(o *Owner, _ *policy.Charge) { o.Server = "z" }, false},
		"the server's own key": {func(o *Owner, _ *policy.Charge) { o.Grant.Server = "s" }, false},
		"the bundle's policy":  {func(_ *Owner, c *policy.Charge) { c.ByBundle = true }, false},
		"a grant of no person": {func(o *Owner, _ *policy.Charge) { o.Grant.Person = "" }, false},
	} {
		owner := Owner{Tenant: "t", Grant: &account.Grant{ID: "g", Server: "b", Person: "ann"}, Server: "s", Policy: "p"}
		charge := policy.Charge{Counter: "c", Scope: policy.ScopePerson, Window: "total"}
		before := owner.Charges([]policy.Charge{charge})[0]
		if before.Counter.Name != "587aadfa3c89fb1f22b7deb62f093d3e" || before.Owner != "/b/" {
			t.Fatalf("a stored format has changed: %+v", before)
		}
		if c.change(&owner, &charge); (owner.Counter(charge) == before.Counter) != c.shared {
			t.Errorf("%s: want shared to be %v", what, c.shared)
		}
	}
}

func TestAGrantOfNoPersonHasAPersonsCountToItself(t *testing.T) {
	owner, charge := example()
	charge.Window, charge.Start = "total", time.Time{}
	want := owner.Charges([]policy.Charge{charge})
	charge.Scope = policy.ScopePerson
	if diff := cmp.Diff(want, owner.Charges([]policy.Charge{charge})); diff != "" {
		t.Error(diff)
	}
}

func TestASlidingChargeFallsOnTheWindowInWhichItIsAdmitted(t *testing.T) {
	owner, charge := example()
	charge.End = charge.Start.Add(time.Minute)
	later := charge
	later.Start, later.End = charge.Start.Add(2*time.Minute), charge.End.Add(2*time.Minute)
	for at, window := range map[time.Time]policy.Charge{charge.End.Add(-time.Second): charge, later.Start: later, later.End.Add(-time.Second): later} {
		owner.At = at
		want := owner.Charges([]policy.Charge{window})
		want[0].Counter.Log, want[0].Leaves = "5eac52d429bf55e9fb7447fe99072b87", at.Add(time.Minute)
		sliding := charge
		sliding.Sliding = true
		if diff := cmp.Diff(want, owner.Charges([]policy.Charge{sliding})); diff != "" {
			t.Errorf("at %v (-want +got):\n%s", at, diff)
		}
	}
}

func TestNamingACounterAllocatesOnlyTheName(t *testing.T) {
	owner, charge := example()
	var named store.Counter
	if n := testing.AllocsPerRun(10, func() { named = owner.Counter(charge) }); n > 2 {
		t.Errorf("%s took %v allocations", named.Name, n)
	}
}
