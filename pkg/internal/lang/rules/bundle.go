package rules

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// WithoutAlias returns the places where a bundle's policy has a name or pattern that can
// match no merged name of these aliases, so that what is written there never applies.
func (d *Document) WithoutAlias(aliases []string) (found []Mismatch) {
	check := func(id string, patterns ...Pattern) {
		for _, p := range patterns {
			if !slices.ContainsFunc(aliases, p.reaches) {
				message := tree.Quote(p.Text) + " matches nothing in the bundle, whose tools and prompts are named ALIAS_NAME"
				found = append(found, Mismatch{Pos: p.Pos, Rule: id, Pattern: p.Text, Message: message})
			}
		}
	}
	check("/hide", d.Hide.All...)
	for _, rule := range d.Rules {
		if !rule.AllTools {
			check(rule.ID, rule.Pattern)
		}
		check(rule.ID+"/except", rule.Except.All...)
	}
	check("/prompts/allow", d.Prompts.Allow.All...)
	check("/prompts/deny", d.Prompts.Deny.All...)
	return found
}

// reaches reports whether the pattern matches some merged name with this alias.
func (p Pattern) reaches(name string) bool {
	head, prefix := p.strict[0], alias.Join(name, "")
	if p.Exact() {
		return len(head) > len(prefix) && head[:len(prefix)] == prefix
	}
	// The first star stands for whatever of the prefix is not written before it.
	shared := min(len(head), len(prefix))
	return head[:shared] == prefix[:shared]
}
