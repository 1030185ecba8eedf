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

// priceArgument is that of seeking an argument among a tool's, and of naming the tool if it lacks it.
const priceArgument = 10_000

// Mismatch is a place where a policy names what its server does not have.
type Mismatch struct {
	tree.Pos `json:"-"`
	Rule     string `json:"rule"`
	// Pattern is set when that matches no tool.
	Pattern string `json:"-"`
	// Argument and Tools are set when admitted tools lack an argument that the rule reads.
	Argument string   `json:"argument,omitempty"`
	Tools    []string `json:"tools,omitempty"`
	Message  string   `json:"message"`
}

// Compare checks the document against a server's tools, each given with the
// names of its top-level arguments.
func (d *Document) Compare(tools map[string][]string) []Mismatch {
	return d.CompareWithin(tools, &work.Meter{Limit: math.MaxInt64})
}

// CompareWithin is Compare with a bound on its work. If that is not enough, the last mismatch says so.
func (d *Document) CompareWithin(tools map[string][]string, meter *work.Meter) []Mismatch {
	return d.compareWith("server", tools, meter)
}

func (d *Document) compareWith(holder string, tools map[string][]string, meter *work.Meter) []Mismatch {
	found := d.compare(holder, tools, meter)
	if meter.Stopped() {
		found = append(found, Mismatch{Message: "the policy is too large to compare with all of the " + holder + "'s tools, so some warnings may be missing"})
	}
	return found
}

func (d *Document) compare(holder string, tools map[string][]string, meter *work.Meter) []Mismatch {
	names := slices.Sorted(maps.Keys(tools))
	c := comparison{holder: holder, names: names, matched: d.matchedBy(names, meter)}
	if meter.Stopped() {
		return nil
	}
	found := c.unmatched("/hide", d.Hide.All)
	governed := map[*Rule][]string{}
	for _, name := range names {
		if m := d.Match(name, nil, meter); d.Offers(m) && meter.Spend(len(m.Rules), priceMessage) {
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
		read := rule.arguments()
		for _, argument := range slices.Sorted(maps.Keys(read)) {
			if !meter.Spend(len(governed[rule]), priceArgument) {
				return found
			}
			m := Mismatch{Pos: read[argument], Rule: rule.ID, Argument: argument}
			found = append(found, undeclaredArgument(m, governed[rule], tools)...)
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
	// holder is "server" or "bundle".
	holder  string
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
		m := Mismatch{Pos: p.Pos, Rule: id, Pattern: p.Text, Message: "the " + c.holder + " has no tool that matches " + tree.Quote(p.Text)}
		if c.guesses++; c.guesses <= maxGuesses {
			m.Message += tree.Suggest(p.Text, c.names)
		}
		found = append(found, m)
	}
	return found
}

func undeclaredArgument(m Mismatch, governed []string, tools map[string][]string) []Mismatch {
	var quoted []string
	for _, name := range governed {
		if !slices.Contains(tools[name], m.Argument) {
			m.Tools, quoted = append(m.Tools, name), append(quoted, tree.Quote(name))
		}
	}
	if m.Tools == nil {
		return nil
	}
	m.Message = fmt.Sprintf("the rule reads the argument %s, which is not declared by %s", tree.Quote(m.Argument), strings.Join(quoted, ", "))
	if len(governed) == 1 {
		m.Message += tree.Suggest(m.Argument, tools[governed[0]])
	}
	return []Mismatch{m}
}

// deciding returns the conditions of the rule's predicates and limits.
func (rule *Rule) deciding() []*Condition {
	var all []*Condition
	for _, p := range slices.Concat(rule.Require, rule.DenyIf, rule.ApproveIf) {
		all = append(append(all, p.When...), p.Conditions...)
	}
	for _, l := range rule.Limits {
		all = append(all, l.Conditions...)
	}
	return all
}

// conditions adds those of its marks.
func (rule *Rule) conditions() []*Condition {
	all := rule.deciding()
	for _, m := range rule.Marks {
		all = append(all, m.Conditions...)
	}
	return all
}

// eachPath passes fn each path that the rule reads, with a place where it does.
func (rule *Rule) eachPath(fn func(Path, tree.Pos)) {
	each := func(at tree.Pos, paths ...Path) {
		for _, p := range paths {
			fn(p, at)
		}
	}
	for _, l := range rule.Limits {
		each(l.Pos, l.Per...)
		if l.From != nil {
			fn(*l.From, l.Pos)
		}
	}
	for _, m := range rule.Marks {
		each(m.Pos, m.Per...)
	}
	for _, c := range leaves(rule.conditions()) {
		if c.mark != nil {
			each(c.Pos, c.mark.Per...)
		} else if c.period == nil {
			fn(c.Path, c.Pos)
		}
	}
}

// arguments returns the top-level arguments that the rule reads, each with a place where it does.
func (rule *Rule) arguments() map[string]tree.Pos {
	read := map[string]tree.Pos{}
	rule.eachPath(func(p Path, at tree.Pos) {
		if p.root == rootArgs && len(p.steps) > 0 {
			read[p.Argument()] = at
		}
	})
	return read
}

// ArgumentsRead returns the paths of the top-level arguments that any tool's rule reads, sorted.
// Where one counts identical calls, args itself is among them.
func (d *Document) ArgumentsRead() []string {
	var paths []string
	for _, rule := range d.Rules {
		rule.eachPath(func(p Path, _ tree.Pos) {
			if p.root == rootArgs && len(p.steps) > 0 {
				paths = append(paths, "args"+p.steps[0].String())
			} else if p.root == rootArgs {
				paths = append(paths, p.Text)
			}
		})
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
