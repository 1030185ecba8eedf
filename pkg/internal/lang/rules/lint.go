package rules

import (
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// linter looks over one document. Its meter pays wherever parts are compared with each other.
type linter struct {
	*Document
	notes *tree.Reader
	meter *work.Meter
	// admitting holds the rules that admit, sorted by their patterns' first parts, and heads their places.
	admitting []*Rule
	heads     affixes
}

// Lint warns about what is valid, but does less than it seems to. It needs a document from Read.
func (d *Document) Lint(notes *tree.Reader) {
	l := &linter{Document: d, notes: notes, meter: d.checkingMeter()}
	l.admitting = slices.DeleteFunc(slices.Clone(d.Rules), func(rule *Rule) bool { return !rule.Admits })
	slices.SortFunc(l.admitting, func(a, b *Rule) int { return strings.Compare(a.Pattern.strict[0], b.Pattern.strict[0]) })
	for i, rule := range l.admitting {
		l.heads.add(rule.Pattern.strict[0], i)
	}
	d.lintCounters(notes)
	d.lintMarks(notes)
	for _, rule := range d.Rules {
		l.reach(rule)
	}
	for _, rule := range d.everyRule() {
		l.rule(rule)
	}
	for _, a := range []*Access{&d.Resources, &d.Prompts, &d.Methods} {
		for _, p := range a.Allow.All {
			if entry, denied := a.Deny.find(p.Text, l.meter); denied {
				notes.Warnf(p.Pos, "%s is never allowed: %s denies it, and deny wins", tree.Quote(p.Text), tree.Quote(entry))
			}
		}
	}
	if l.meter.Stopped() {
		notes.Warnf(d.start, "the policy has too many patterns or conditions to compare them all, so some warnings may be missing")
	}
}

func (l *linter) rule(rule *Rule) {
	demanded := considered(rule.demands())
	for _, c := range leaves(rule.conditions()) {
		lintPadding(c, l.notes)
		lintEitherType(c, l.notes)
	}
	rule.eachPath(func(p Path, at tree.Pos) {
		if p.posesAsCaller() {
			l.notes.Warnf(at, "%s is whatever the agent sends; if no argument is meant, %v", p.Text, wrongRoot(strings.TrimPrefix(p.Text, "args."), rootArgs|rootCaller))
		}
	})
	l.limits(rule, demanded)
	for _, m := range rule.Marks {
		l.contradiction(m.Conditions)
		if use := l.markUse(m.Name); use.Forbids || !use.Permits {
			lintAbsence(m.Conditions, demanded, l.notes)
		}
	}
	for _, p := range rule.Require {
		l.contradiction(p.When)
		l.contradiction(p.Conditions)
		lintAnchors(p.Conditions, l.notes)
		lintDemandedFind(p.Conditions, l.notes)
	}
	for _, p := range slices.Concat(rule.DenyIf, rule.ApproveIf) {
		conditions := slices.Concat(p.When, p.Conditions)
		l.contradiction(conditions)
		lintAbsence(conditions, demanded, l.notes)
	}
}

func (rule *Rule) conditional() bool {
	return len(rule.Require)+len(rule.DenyIf)+len(rule.ApproveIf)+len(rule.Limits)+len(rule.Marks)+len(rule.Unmarks) > 0 || rule.Results != nil
}

// demands returns the conditions that every call must meet.
func (rule *Rule) demands() []*Condition {
	var all []*Condition
	for _, p := range rule.Require {
		if len(p.When) == 0 {
			all = append(all, p.Conditions...)
		}
	}
	return all
}

func (l *linter) reach(rule *Rule) {
	notes, name := l.notes, tree.Quote(rule.Pattern.Text)
	switch {
	case rule.Reason != "" && (rule.Action == "" || rule.Action == ActionAllow):
		notes.Warnf(rule.Pos, `"reason" is never shown: it goes with the action "deny" or "require_approval"`)
	case rule.Action == ActionDeny && rule.conditional():
		notes.Warnf(rule.Pos, "%s is always denied, so its conditions and limits never apply", name)
	case tree.Keyword(rule.Pattern.Text) == "all_tools":
		notes.Warnf(rule.Pos, `this is the rule of one tool named %s; for every tool, put it beside "tools" and not in it`, name)
	case rule.AllTools || rule.Included:
	case l.Hide.has(rule.Pattern.Text, l.meter):
		notes.Warnf(rule.Pos, "%s is hidden, so its rule never applies", name)
	case !rule.Admits && !l.DefaultAllow && !l.admitsAny(rule):
		notes.Warnf(rule.Pos, `the pattern %s only restricts, and matches no tool that the policy admits; to admit its tools, add "action": "allow"`, name)
	case !rule.Admits && !rule.conditional():
		notes.Warnf(rule.Pos, `the pattern %s neither admits nor restricts; to admit its tools, add "action": "allow"`, name)
	}
}

// admitsAny is also true if the meter has stopped. Of two patterns that overlap,
// one's first part starts with the other's.
func (l *linter) admitsAny(rule *Rule) bool {
	admits := func(i int) bool {
		other := l.admitting[i].Pattern
		return rule.Pattern.overlaps(other, l.meter) && !rule.Except.has(other.Text, l.meter) || l.meter.Stopped()
	}
	head := rule.Pattern.strict[0]
	i, _ := slices.BinarySearchFunc(l.admitting, head, func(other *Rule, head string) int { return strings.Compare(other.Pattern.strict[0], head) })
	for ; i < len(l.admitting) && strings.HasPrefix(l.admitting[i].Pattern.strict[0], head); i++ {
		if admits(i) {
			return true
		}
	}
	return slices.ContainsFunc(l.heads.find(head, nil, l.meter), admits) || l.meter.Stopped()
}

func (l *linter) limits(rule *Rule, demanded map[string]bool) {
	limitedBeyondSession := sync.OnceValue(func() bool { return l.limitedBeyondSession(rule) })
	for _, limit := range rule.Limits {
		l.contradiction(limit.Conditions)
		lintAbsence(limit.Conditions, demanded, l.notes)
		switch {
		case limit.From == nil && limit.Increment == 0:
			l.notes.Warnf(limit.Pos, "the increment is 0, so this limit counts nothing")
		case limit.Increment > limit.Max && limit.Max > 0:
			l.notes.Warnf(limit.Pos, "the increment is more than max, so no call can pass")
		case limit.Scope == "session" && !limitedBeyondSession():
			l.notes.Warnf(limit.Pos, `an agent can open a new session, and with it a new count; add a limit of scope "grant"`)
		}
	}
}

// lintCounters finds a budget that is doubled because its name is spelt in two ways.
func (d *Document) lintCounters(notes *tree.Reader) {
	first := map[counterKey]string{}
	for _, rule := range d.Rules {
		for _, l := range rule.Limits {
			key := counterKey{Loose(l.Counter), l.Scope, l.Window.Name}
			if other, seen := first[key]; !seen {
				first[key] = l.Counter
			} else if other != l.Counter && !strings.HasSuffix(l.ID, "/rate_limit") {
				notes.Warnf(l.Pos, "the counters %s and %s differ only in case, and share no count", tree.Quote(l.Counter), tree.Quote(other))
			}
		}
	}
}

// lintPadding finds a stray space, with which a value never equals the one that was meant.
func lintPadding(c *Condition, notes *tree.Reader) {
	if c.Value == nil || !slices.Contains([]string{"eq", "neq", "in", "not_in", "contains_item", "not_contains_item"}, c.Op) {
		return
	}
	for _, n := range append([]*tree.Node{c.Value}, c.Value.Items...) {
		if bare := strings.TrimFunc(n.Text, invisible); bare != n.Text && bare != "" {
			notes.Warnf(n.Pos, "%s has space around it, which is compared too; did you mean %s?", tree.Quote(n.Text), tree.Quote(bare))
		}
	}
}

// limitedBeyondSession is also true if the meter has stopped.
func (l *linter) limitedBeyondSession(rule *Rule) bool {
	return l.meter.Stopped() || slices.ContainsFunc(l.Match(rule.Pattern.Text, nil, l.meter).Rules, func(applies *Rule) bool {
		return !l.meter.Spend(len(applies.Limits), priceText) || slices.ContainsFunc(applies.Limits, func(limit *Limit) bool { return limit.Scope != "session" })
	}) || l.meter.Stopped()
}

// considered returns the paths whose absence the conditions show that the author has thought of.
func considered(conditions []*Condition) (paths map[string]bool) {
	for _, c := range leaves(conditions) {
		if c.Op == "exists" {
			paths = with(paths, c.Path.Text)
		}
	}
	for _, c := range conditions {
		if c.demanded && !c.ifAbsent {
			paths = with(paths, c.Path.Text)
		}
	}
	return paths
}

// lintAbsence warns where leaving an argument out escapes a condition, unless that was considered.
func lintAbsence(conditions []*Condition, demanded map[string]bool, notes *tree.Reader) {
	beside := considered(conditions)
	for _, c := range leaves(conditions) {
		const advice = `escapes this condition; add "if_absent": true to catch it, or false if that is meant`
		switch {
		case c.ifAbsent || c.stated || c.sought != nil || beside[c.Path.Text] || demanded[c.Path.Text]:
		case c.Path.root == rootArgs:
			notes.Warnf(c.Pos, "a call without %s "+advice, c.Path.Text)
		case c.Path.root == rootCaller && c.Path.steps[0].key != "label" && c.Op != "exists":
			notes.Warnf(c.Pos, "a grant that belongs to no person "+advice)
		}
	}
}

func lintAnchors(conditions []*Condition, notes *tree.Reader) {
	for _, c := range leaves(conditions) {
		if c.Op == "regex" && c.unanchored {
			notes.Warnf(c.Value.Pos, "the regular expression is not anchored, so it passes any text that holds a match; write ^(…)$")
		}
	}
}

func lintDemandedFind(conditions []*Condition, notes *tree.Reader) {
	for _, c := range leaves(conditions) {
		if c.sought != nil {
			notes.Warnf(c.Pos, `under "require", this lets a call through only if something is found; to refuse such a call, put it under "deny_if"`)
		}
	}
}

// contradiction finds two conditions on one path that no value meets together.
func (l *linter) contradiction(conditions []*Condition) {
	const nearby = 32 // keeps the work linear in a list of thousands
	for i, a := range conditions {
		for _, b := range conditions[max(0, i-nearby):i] {
			alike := a.Value != nil && b.Value != nil && a.Path.Text == b.Path.Text && !a.Path.hasWildcard() && (!a.ifAbsent || !b.ifAbsent)
			if alike && (l.excludes(a, b) || l.excludes(b, a)) && !l.meter.Stopped() {
				l.notes.Warnf(a.Pos, `these conditions never hold together: %s, and %s; for either one, use "any"`, b, a)
				break
			}
		}
	}
}

// excludes reports whether other fails for every value that meets c.
func (l *linter) excludes(c, other *Condition) bool {
	fails := func(n *tree.Node) bool {
		if !l.meter.Spend(1, priceMessage+priceText*len(n.Text)) {
			return false
		}
		args := &Args{Meter: *l.meter, root: value{raw: n.JSON()}}
		result := other.judgeOne(args, found{truthOf(true), &args.root})
		*l.meter = args.Meter
		return result.truth == False
	}
	switch {
	case l.meter.Stopped():
		return false
	case c.Op == "exists":
		return c.Value.Text == "false"
	case c.ignoreCase:
		return false
	case c.Op == "eq":
		return fails(c.Value)
	case c.Op == "in":
		return !slices.ContainsFunc(c.Value.Items, func(n *tree.Node) bool { return !fails(n) })
	case (c.Op == "gt" || c.Op == "gte") && (other.Op == "lt" || other.Op == "lte"):
		low, _ := decimal(c.Value.Text)
		high, _ := decimal(other.Value.Text)
		l.meter.Spend(4, numberPrice(low)+numberPrice(high))
		return low.Cmp(high) > 0 || low.Cmp(high) == 0 && (c.Op == "gt" || other.Op == "lt")
	default:
		return false
	}
}
