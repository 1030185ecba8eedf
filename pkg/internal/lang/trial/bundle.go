package trial

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Servers holds the policies of a bundle's servers, by alias.
type Servers map[string]*policy.Policy

// Read adds the policy in a file, as that of the server with the alias name.
func (s Servers) Read(name, path string) error {
	if !alias.Valid(name) {
		return fmt.Errorf("%s cannot be an alias, which has only lower-case letters, digits and -", tree.Quote(name))
	}
	if s[name] != nil {
		return fmt.Errorf("the alias %q is given twice", name)
	}
	file, err := source.ReadFile(path)
	if err == nil {
		s[name] = file.Policy
	}
	return err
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

	results resultRules
	// detects is set if one of the policies has a detector.
	detects bool
}

// Judge evaluates, in a scene, p and, if there are servers, the policy of the one that the request names.
// A resource or a method names none, and is left to p.
func (s Servers) Judge(p *policy.Policy, req policy.Request, scene *Scene) (v Verdict, err error) {
	// The server's part comes first, and then the bundle's.
	policies, requests := [2]*policy.Policy{nil, p}, [2]policy.Request{req, req}
	if len(s) == 0 {
		policies = [2]*policy.Policy{p, nil}
	} else if req.Kind == policy.Tool || req.Kind == policy.Prompt {
		server, name, merged := alias.Split(req.Name)
		if !merged || s[server] == nil {
			return v, fmt.Errorf("%s is not ALIAS_NAME for a server whose policy is given", tree.Quote(req.Name))
		}
		v.Alias, policies[0], req.Name = server, s[server], name
		requests = [2]policy.Request{req, req.InBundle(server)}
	}
	decide := func(shadow bool) policy.Decision {
		parts := [2]policy.Decision{{Effect: policy.Allow}, {Effect: policy.Allow}}
		for i, p := range policies {
			if p != nil && p.Shadow() == shadow {
				parts[i] = p.Evaluate(scene.Request(p, requests[i]), scene.Now)
				parts[i].Message = concealed(parts[i].Message, requests[i].Name, policies)
			}
		}
		return policy.Both(parts[0], parts[1])
	}
	lists := func(i int) bool { return policies[i] == nil || policies[i].Listing(requests[i]).Effect == policy.Allow }
	v.Enforced, v.Shadowed, v.Listed = decide(false), decide(true), func() bool { return lists(0) && lists(1) }
	for i, p := range policies {
		v.results.add(p, requests[i])
		v.detects = v.detects || p.Detects()
	}
	return v, nil
}

// concealed keeps what the policies find in a request's name out of a message that quotes it, as the gateway does.
func concealed(message, name string, policies [2]*policy.Policy) string {
	if message == "" {
		return ""
	}
	shown := policies[1].Conceal(policies[0].Conceal(name)...)[0]
	return strings.Replace(message, tree.Quote(name), tree.Quote(shown), 1)
}
