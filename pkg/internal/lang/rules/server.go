package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Mismatch is a place where a policy names what its server does not have.
type Mismatch struct {
	Rule string `json:"rule"`
	// Argument and Tools are set when admitted tools lack an argument that the rule reads.
	Argument string   `json:"argument,omitempty"`
	Tools    []string `json:"tools,omitempty"`
	Message  string   `json:"message"`
}

// Compare checks the document against a server's tools, each given with the
// names of its top-level arguments.
func (d *Document) Compare(tools map[string][]string) []Mismatch {
	names := slices.Sorted(maps.Keys(tools))
	found := unmatched("/hide", d.Hide.All, names)
	governed := map[*Rule][]string{}
	for _, name := range names {
		if m := d.Match(name, nil, new(work.Meter)); d.Offers(m) {
			for _, rule := range m.Rules {
				governed[rule] = append(governed[rule], name)
			}
		}
	}
	for _, rule := range d.Rules {
		if !rule.AllTools && !rule.Included {
			found = append(found, unmatched(rule.ID, []Pattern{rule.Pattern}, names)...)
			found = append(found, unmatched(rule.ID+"/except", rule.Except.All, names)...)
		}
		for _, argument := range rule.arguments() {
			found = append(found, undeclaredArgument(rule, argument, governed[rule], tools)...)
		}
	}
	return found
}

func unmatched(id string, patterns []Pattern, names []string) []Mismatch {
	var found []Mismatch
	for _, p := range patterns {
		if !slices.ContainsFunc(names, p.Match) {
			found = append(found, Mismatch{Rule: id, Message: "the server has no tool that matches " + tree.Quote(p.Text) + tree.Suggest(p.Text, names)})
		}
	}
	return found
}

func undeclaredArgument(rule *Rule, argument string, governed []string, tools map[string][]string) []Mismatch {
	m := Mismatch{Rule: rule.ID, Argument: argument}
	var quoted []string
	for _, name := range governed {
		if !slices.Contains(tools[name], argument) {
			m.Tools, quoted = append(m.Tools, name), append(quoted, tree.Quote(name))
		}
	}
	if m.Tools == nil {
		return nil
	}
	m.Message = fmt.Sprintf("the rule reads the argument %s, which is not declared by %s", tree.Quote(argument), strings.Join(quoted, ", "))
	if len(governed) == 1 {
		m.Message += tree.Suggest(argument, tools[governed[0]])
	}
	return []Mismatch{m}
}

// conditions returns those of all the rule's predicates and limits.
func (rule *Rule) conditions() []*Condition {
	var all []*Condition
	for _, p := range slices.Concat(rule.Require, rule.DenyIf, rule.ApproveIf) {
		all = append(append(all, p.When...), p.Conditions...)
	}
	for _, l := range rule.Limits {
		all = append(all, l.Conditions...)
	}
	return all
}

// arguments returns the top-level arguments that the rule reads, sorted.
func (rule *Rule) arguments() []string {
	var names []string
	for _, l := range rule.Limits {
		for _, p := range l.Per {
			names = append(names, p.Argument())
		}
		if l.From != nil {
			names = append(names, l.From.Argument())
		}
	}
	for _, c := range leaves(rule.conditions()) {
		names = append(names, c.Path.Argument())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
