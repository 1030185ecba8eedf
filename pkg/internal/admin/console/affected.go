package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// directGrants returns the grants of a server or a bundle that are not revoked.
func (req *request) directGrants(server string) ([]client.Grant, error) {
	var grants []client.Grant
	for paging := (control.Paging{Limit: 1000}); ; {
		page, err := req.svc.Grants(req.ctx, req.who, server, paging)
		for _, grant := range page.Items {
			if grant.Status != "revoked" {
				grants = append(grants, grant)
			}
		}
		if paging.Cursor = page.Next; err != nil || page.Next == "" {
			return grants, err
		}
	}
}

// reach is who can call a server or a bundle.
type reach struct {
	// Grants are those that are not revoked. For a server they include its bundles' grants, each
	// with the server's policy there, with its bundle in its label, and with no other server's exception.
	Grants []client.Grant
	// Rules admit people who may have no grant yet. Those of a server's bundles are included likewise.
	Rules  []ruleUse
	Places []control.Place
	// Excepted labels a bundle's grants that have an exception for one of its servers.
	Excepted []string
}

// ruleUse is an access rule as it bears on the calls of a server or a bundle.
type ruleUse struct {
	// Server is the server or bundle that has the rule.
	ID, Server, Label, Policy string
	// Keys rules admit nobody who has no grant.
	Keys bool
}

// directReach returns the grants and rules that a server or a bundle has itself.
func (req *request) directReach(name string) (r reach, err error) {
	if r.Grants, err = req.directGrants(name); err != nil {
		return r, err
	}
	access, err := req.svc.Access(req.ctx, req.who, name)
	for _, rule := range access.Rules {
		r.Rules = append(r.Rules, ruleUse{rule.ID, name, rule.Whom(), rule.Policy, rule.Keys})
	}
	return r, err
}

// judgeBy gives a bundle's grants and rules a policy, and adds to their labels.
func (r *reach) judgeBy(policy, suffix string) {
	for i := range r.Grants {
		r.Grants[i].Policy, r.Grants[i].Label = policy, r.Grants[i].Label+suffix
	}
	for i := range r.Rules {
		r.Rules[i].Policy, r.Rules[i].Label = policy, r.Rules[i].Label+suffix
	}
}

func (req *request) serverReach(server string) (r reach, err error) {
	if r, err = req.directReach(server); err != nil {
		return r, err
	}
	if r.Places, err = req.svc.Places(req.ctx, req.who, server); err != nil {
		return r, err
	}
	for _, place := range r.Places {
		through, err := optional(req.directReach(place.Bundle))
		if err != nil {
			return r, err
		}
		through.judgeBy(place.Policy, " through "+place.Bundle)
		for _, grant := range through.Grants {
			e := grant.ExceptionFor(server)
			if grant.Exceptions = nil; e != nil {
				grant.Exceptions = &[]client.Exception{*e}
			}
			if place.Closed || policyNow(grant, server, place.Policy) == "" {
				grant.Stopped = "policy_removed"
			}
			r.Grants = append(r.Grants, grant)
		}
		r.Rules = append(r.Rules, through.Rules...)
	}
	return r, nil
}

// reachOf gives a bundle's grants and rules the bundle's own policy, if one is in force.
func (req *request) reachOf(h holder) (reach, error) {
	if h.Bundle == nil {
		return req.serverReach(h.Name)
	}
	r, err := req.directReach(h.Name)
	r.judgeBy(h.Bundle.Policy, "")
	for i, grant := range r.Grants {
		if grant.Exceptions != nil {
			r.Excepted = append(r.Excepted, grant.Label)
		}
		r.Grants[i].Exceptions = nil // None lifts that policy.
	}
	return r, err
}

func keeping[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// grantsByTime has a grant with an exception twice: under that policy, and under its standing one.
func (r reach) grantsByTime() (grants []client.Grant) {
	for _, grant := range r.Grants {
		if running := grant.Running(); len(running) > 0 && running[0].Policy != grant.Policy {
			during := grant
			during.Policy, during.Label = running[0].Policy, grant.Label+" during its exception"
			grants, grant.Label = append(grants, during), grant.Label+" after its exception"
		}
		grants = append(grants, grant)
	}
	return grants
}

// under returns the part of it that a policy judges.
func (r reach) under(policy string) reach {
	return reach{
		Grants: keeping(r.grantsByTime(), func(g client.Grant) bool { return g.Policy == policy }),
		Rules:  keeping(r.Rules, func(u ruleUse) bool { return u.Policy == policy && !u.Keys }),
		Places: keeping(r.Places, func(p control.Place) bool { return p.Policy == policy }),
	}
}

// of returns the grants and rules of the servers and bundles whose names pass a test.
func (r reach) of(holder func(name string) bool) reach {
	return reach{
		Grants: keeping(r.Grants, func(g client.Grant) bool { return holder(g.Server) }),
		Rules:  keeping(r.Rules, func(u ruleUse) bool { return holder(u.Server) }),
	}
}

// unhindered leaves out those whose calls are all refused.
func (r reach) unhindered() reach {
	refusing := func(bundle string) bool {
		return slices.ContainsFunc(r.Places, func(p control.Place) bool { return p.Bundle == bundle && p.Refused })
	}
	return reach{
		Grants: keeping(r.Grants, func(g client.Grant) bool { return obstacle(g) == "" }),
		Rules:  keeping(r.Rules, func(u ruleUse) bool { return u.Policy != "" && !u.Keys && !refusing(u.Server) }),
	}
}

// byPolicy returns the grants and rules by the name of their policy, which is empty for none.
func (r reach) byPolicy() map[string]reach {
	users := map[string]reach{}
	for _, grant := range r.grantsByTime() {
		part := users[grant.Policy]
		part.Grants = append(part.Grants, grant)
		users[grant.Policy] = part
	}
	for _, rule := range r.Rules {
		if part := users[rule.Policy]; !rule.Keys {
			part.Rules = append(part.Rules, rule)
			users[rule.Policy] = part
		}
	}
	return users
}

func (r reach) size() int { return len(r.Grants) + len(r.Rules) }

// Who makes "2 grants (a and b) and whoever signs in by 1 access rule (group sre)", or is empty.
func (r reach) Who() string { return r.named("whoever signs in by ") }

func (r reach) named(beforeRules string) string {
	var parts []string
	if len(r.Grants) > 0 {
		parts = append(parts, tallied(r.Grants, "grant", func(g client.Grant) string { return g.Label }))
	}
	if len(r.Rules) > 0 {
		parts = append(parts, beforeRules+tallied(r.Rules, "access rule", func(u ruleUse) string { return u.Label }))
	}
	return strings.Join(parts, " and ")
}

// Bundles makes "the bundle a" or "the bundles a and b", or is empty.
func (r reach) Bundles() string {
	var names []string
	for _, place := range r.Places {
		names = append(names, place.Bundle)
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "the bundle " + names[0]
	}
	return "the bundles " + listed(names)
}

// tallied makes "2 grants (a and b)".
func tallied[T any](items []T, noun string, label func(T) string) string {
	labels := make([]string, len(items))
	for i, item := range items {
		labels[i] = label(item)
	}
	return counted(len(items), noun) + " (" + listed(labels) + ")"
}

// listed makes "a, b and c" of names. Of many it gives the first few, and counts the rest.
func listed(names []string) string {
	const most, longest = 5, 60
	var parts []string
	for _, name := range first(names, most) {
		parts = append(parts, plain.Cut(name, longest))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("%s more", count(int64(len(names)-most))))
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// counted makes "1 grant" or "3 grants".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(int64(n)) + " " + noun
}
