package policy

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// Both returns what a server's policy and a bundle's decide together. A denial by either
// comes before an approval, and the charges of both are due. A global counter that both
// name is charged once. A Decision of Allow and nothing else stands for no policy.
func Both(server, bundle Decision) Decision {
	bundle.ByBundle = bundle.Rule != ""
	both := server
	switch {
	case server.Effect == Deny:
		return server
	case bundle.Effect == Deny:
		return bundle
	case server.Effect == Approval && bundle.Effect == Approval && server.Message != bundle.Message:
		both.Message += " " + bundle.Message
	case server.Effect == Allow && (bundle.Effect == Approval || server.Rule == ""):
		both = bundle
	}
	both.Charges = server.Charges
	if len(bundle.Charges) > 0 {
		both.Charges = append(make([]Charge, 0, len(server.Charges)+len(bundle.Charges)), server.Charges...)
	}
	for _, charge := range bundle.Charges {
		charge.ByBundle = true
		i := slices.IndexFunc(both.Charges, func(held Charge) bool {
			return charge.Scope == ScopeGlobal && held.Key(Caller{}) == charge.Key(Caller{})
		})
		if i >= 0 {
			both.Charges[i].merge(charge)
		} else {
			both.Charges = insertSorted(both.Charges, &charge)
		}
	}
	return both
}

// Hidden returns the decision on a name that a policy hides.
func Hidden(kind Kind, name string) Decision {
	nouns := map[Kind]string{Tool: "tool", Resource: "resource", ResourceTemplate: "resource", Prompt: "prompt", Method: "method"}
	return unavailable(cmp.Or(nouns[kind], "request"), name, rules.RuleHidden)
}

// RecordBoth is Record for the values that either policy keeps.
func RecordBoth(server, bundle *Policy, req Request) (values []byte, finished bool) {
	return record(slices.Concat(server.recorded(), bundle.recorded()), req)
}
