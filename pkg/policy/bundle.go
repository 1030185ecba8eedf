package policy

import (
	"slices"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// InBundle returns a request to the server with this alias as a bundle's policy sees it, where
// tools and prompts are named ALIAS_NAME. Every policy refuses the result if NAME starts with
// space: a server may trim that, and behind the alias the name looks like no other.
func (r Request) InBundle(serverAlias string) Request {
	if r.Kind == Tool || r.Kind == Prompt {
		first, _ := utf8.DecodeRuneInString(r.Name)
		r.Name, r.ambiguous = alias.Join(serverAlias, r.Name), rules.Loose(string(first)) == ""
	}
	return r
}

// Both returns what a server's policy and a bundle's decide together. A denial by either
// comes before an approval, and the charges and marks of both are due. A global counter that both
// name is charged once. A Decision of Allow and nothing else stands for no policy.
//
// Of two denials the server's stands, unless its reason would tell of a name that the bundle's
// policy does not offer.
func Both(server, bundle Decision) Decision {
	server.Found = server.Found.With(bundle.Found)
	bundle.Found = server.Found
	bundle.ByBundle = bundle.Rule != ""
	both := server
	switch {
	case bundle.Rule == rules.RuleHidden, bundle.Rule == rules.RuleDefaultDeny:
		return bundle
	case server.Effect == Deny:
		return server
	case bundle.Effect == Deny:
		return bundle
	case server.Effect == Approval && bundle.Effect == Approval && server.Message != bundle.Message:
		both.Message += " " + bundle.Message
	case server.Effect == Allow && (bundle.Effect == Approval || server.Rule == ""):
		both = bundle
	}
	both.Charges, both.Marking = server.Charges, server.Marking.With(bundle.Marking)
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
func Hidden(kind Kind, name string) Decision { return unavailable(kind.noun(), name, rules.RuleHidden) }

// RecordBoth is Record for the values that either policy keeps.
func RecordBoth(server, bundle *Policy, req Request) (values []byte, finished bool) {
	return record(slices.Concat(server.recorded(), bundle.recorded()), req)
}
