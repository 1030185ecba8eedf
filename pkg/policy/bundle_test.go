package policy_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestWhatTwoPoliciesDecideTogether(t *testing.T) {
	type decision = policy.Decision
	decided := func(effect policy.Effect, rule string, charges ...policy.Charge) decision {
		return decision{Effect: effect, Rule: rule, Charges: charges}
	}
	ofBundle := func(d decision) decision { d.ByBundle = true; return d }
	charge := func(scope policy.Scope, amount, most policy.Amount, byBundle bool) policy.Charge {
		return policy.Charge{Counter: "c", Scope: scope, Window: "total", Amount: amount, Max: most, ByBundle: byBundle}
	}
	const allow, asks, deny = policy.Allow, policy.Approval, policy.Deny
	none, grant, global := decided(allow, ""), charge(policy.ScopeGrant, 1, 9, false), charge(policy.ScopeGlobal, 2, 9, false)
	for name, tt := range map[string]struct{ server, bundle, want decision }{
		"no policies":                 {none, none, none},
		"only the bundle's":           {none, decided(allow, "b"), ofBundle(decided(allow, "b"))},
		"a zero decision":             {decided(allow, "s", grant), decision{}, decision{}},
		"both deny":                   {decided(deny, "s"), decided(deny, "b"), decided(deny, "s")},
		"the bundle does not name it": {decided(deny, "s"), decided(deny, "(default deny)"), ofBundle(decided(deny, "(default deny)"))},
		"the bundle asks":             {decided(allow, "s", grant), decided(asks, "b"), ofBundle(decided(asks, "b", grant))},
		"both ask":                    {decided(asks, "s"), decided(asks, "b"), decided(asks, "s")},
		"one name in a narrow scope is two counters, which come first": {
			decided(allow, "s", grant, global), decided(allow, "b", grant), decided(allow, "s", grant, charge(policy.ScopeGrant, 1, 9, true), global),
		},
		"a global counter takes the larger amount, under the lower maximum": {
			decided(allow, "s", global), decided(allow, "b", charge(policy.ScopeGlobal, 1, 5, false)), decided(allow, "s", charge(policy.ScopeGlobal, 2, 5, true)),
		},
	} {
		if diff := cmp.Diff(tt.want, policy.Both(tt.server, tt.bundle)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
