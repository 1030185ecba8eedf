package rules

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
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
	for _, rule := range d.Prompts.Rules {
		check(rule.ID, rule.Pattern)
	}
	return found
}

// CompareBundle is CompareWithin for a bundle's policy, with tools by merged name. An alias
// that has none among them is taken to have any, since its server may not have been scanned.
func (d *Document) CompareBundle(aliases []string, tools map[string][]string, meter *work.Meter) []Mismatch {
	unknown := slices.Clone(aliases)
	for name := range tools {
		known, _, _ := alias.Split(name)
		unknown = slices.DeleteFunc(unknown, func(other string) bool { return other == known })
	}
	found := d.WithoutAlias(aliases)
	for _, m := range d.compareWith("bundle", tools, meter) {
		p := newPattern(m.Pattern, m.Pos)
		if m.Pattern == "" || slices.ContainsFunc(aliases, p.reaches) && !slices.ContainsFunc(unknown, p.reaches) {
			found = append(found, m)
		}
	}
	for _, name := range aliases {
		if d.overlooks(name, meter) {
			message := "no rule admits a tool of " + tree.Quote(name) + `, so the default refuses them all; a bundle's policy usually says "default": "allow"`
			found = append(found, Mismatch{Pos: d.start, Rule: "/default", Message: message})
		}
	}
	return found
}

// overlooks reports whether the default refuses every tool with this alias, and no entry says
// that this is meant.
func (d *Document) overlooks(name string, meter *work.Meter) bool {
	if all := d.Match(alias.Join(name, "*"), nil, meter); d.DefaultAllow || all.Hidden || all.Admitted != nil {
		return false
	}
	return !slices.ContainsFunc(d.Rules, func(rule *Rule) bool {
		return rule.Admits && rule.Action != ActionDeny && rule.Pattern.reaches(name)
	})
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
