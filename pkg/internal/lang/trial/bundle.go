package trial

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Servers holds the policies of a bundle's servers, by alias.
type Servers map[string]*policy.Policy

// ReadServers reads the policy in each alias's file.
func ReadServers(files map[string]string) (Servers, error) {
	servers := Servers{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !alias.Valid(name) {
			return nil, fmt.Errorf("%s cannot be an alias, which has only lower-case letters, digits and -", tree.Quote(name))
		}
		file, err := source.ReadFile(files[name])
		if err != nil {
			return nil, err
		}
		servers[name] = file.Policy
	}
	return servers, nil
}

// Verdict is what the policies that a request has to pass say of it.
type Verdict struct {
	// Enforced comes first. Where it lets the call through, Shadowed is only recorded.
	// One that no policy has a part in allows, and has no Rule.
	Enforced, Shadowed policy.Decision
	// Alias is that of the server whose policy had a part, if any.
	Alias string
	// Listed reports whether every policy lists the name.
	Listed func() bool
}

// Judge evaluates p and, if there are servers, the policy of the one that the request names.
// A resource or a method names none, and is left to p.
func (s Servers) Judge(p *policy.Policy, req policy.Request, now time.Time) (v Verdict, err error) {
	policies, requests := []*policy.Policy{p}, []policy.Request{req}
	if len(s) > 0 && (req.Kind == policy.Tool || req.Kind == policy.Prompt) {
		server, name, merged := alias.Split(req.Name)
		if !merged || s[server] == nil {
			return v, fmt.Errorf("%s is not ALIAS_NAME for a server whose policy is given", tree.Quote(req.Name))
		}
		own := req
		v.Alias, own.Name = server, name
		policies, requests = []*policy.Policy{s[server], p}, []policy.Request{own, req}
	}
	decide := func(shadow bool) policy.Decision {
		parts := [2]policy.Decision{{Effect: policy.Allow}, {Effect: policy.Allow}}
		for i, p := range policies {
			if p.Shadow() == shadow {
				parts[i] = p.Evaluate(requests[i], now)
			}
		}
		return policy.Both(parts[0], parts[1])
	}
	v.Enforced, v.Shadowed = decide(false), decide(true)
	v.Listed = func() bool { return policies[0].Lists(req.Kind, requests[0].Name) && p.Lists(req.Kind, req.Name) }
	return v, nil
}
