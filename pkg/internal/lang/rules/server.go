package rules

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// maxGuesses bounds the missing names for which a like one is sought, among all of a server's.
const maxGuesses = 20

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
	c := comparison{names: names, matched: d.matchedBy(names, &work.Meter{Limit: math.MaxInt64})}
	found := c.unmatched("/hide", d.Hide.All)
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
			found = append(found, c.unmatched(rule.ID, []Pattern{rule.Pattern})...)
			found = append(found, c.unmatched(rule.ID+"/except", rule.Except.All)...)
		}
		for _, argument := range rule.arguments() {
			found = append(found, undeclaredArgument(rule, argument, governed[rule], tools)...)
		}
	}
	return found
}

// matchedBy returns the names, and the texts of the patterns of tools that match one.
func (d *Document) matchedBy(names []string, meter *work.Meter) map[string]bool {
	written := slices.Concat(d.Hide.patterns.all, d.patterns.all)
	for _, rule := range d.Rules {
		written = append(written, rule.Except.patterns.all...)
	}
	var set patternSet
	for _, p := range written {
		set.add(p)
	}
	matched := map[string]bool{}
	for _, name := range names {
		matched[name] = true
		var buffer [fewPatterns]int
		for _, i := range set.candidates(name, "", &buffer, meter) {
			if p := set.all[i]; p.Match(name, meter) {
				matched[p.Text] = true
			}
		}
	}
	return matched
}

// comparison holds a server's tools, and what in a document matches them.
type comparison struct {
	names   []string
	matched map[string]bool
	guesses int
}

func (c *comparison) unmatched(id string, patterns []Pattern) []Mismatch {
	var found []Mismatch
	for _, p := range patterns {
		if c.matched[p.Text] {
			continue
		}
		m := Mismatch{Rule: id, Message: "the server has no tool that matches " + tree.Quote(p.Text)}
		if c.guesses++; c.guesses <= maxGuesses {
			m.Message += tree.Suggest(p.Text, c.names)
		}
		found = append(found, m)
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
