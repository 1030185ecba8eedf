package rules

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Lint warns about what is valid, but does less than it seems to.
func (d *Document) Lint(notes *tree.Reader) {
	d.lintCounters(notes)
	for _, rule := range d.Rules {
		lintPadding(rule.conditions(), notes)
		d.lintReach(rule, notes)
		d.lintLimits(rule, notes)
		for _, p := range rule.Require {
			lintContradiction(p.When, notes)
			lintContradiction(p.Conditions, notes)
			lintAnchors(p.Conditions, notes)
		}
		for _, p := range slices.Concat(rule.DenyIf, rule.ApproveIf) {
			conditions := slices.Concat(p.When, p.Conditions)
			lintContradiction(conditions, notes)
			lintAbsence(conditions, slices.Concat(conditions, rule.demands()), notes)
		}
	}
	for _, a := range []*Access{&d.Resources, &d.Prompts, &d.Methods} {
		for _, p := range a.Allow.All {
			if entry, denied := a.Deny.find(p.Text); denied {
				notes.Warnf(p.Pos, "%s is never allowed: %s denies it, and deny wins", tree.Quote(p.Text), tree.Quote(entry))
			}
		}
	}
}

func (rule *Rule) conditional() bool {
	return len(rule.Require)+len(rule.DenyIf)+len(rule.ApproveIf)+len(rule.Limits) > 0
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

func (d *Document) lintReach(rule *Rule, notes *tree.Reader) {
	name := tree.Quote(rule.Pattern.Text)
	switch {
	case rule.Reason != "" && (rule.Action == "" || rule.Action == ActionAllow):
		notes.Warnf(rule.Pos, `"reason" is never shown: it goes with the action "deny" or "require_approval"`)
	case rule.Action == ActionDeny && rule.conditional():
		notes.Warnf(rule.Pos, "%s is always denied, so its conditions and limits never apply", name)
	case tree.Keyword(rule.Pattern.Text) == "all_tools":
		notes.Warnf(rule.Pos, `this is the rule of one tool named %s; for every tool, put it beside "tools" and not in it`, name)
	case rule.AllTools || rule.Included:
	case d.Hide.Has(rule.Pattern.Text):
		notes.Warnf(rule.Pos, "%s is hidden, so its rule never applies", name)
	case !rule.Admits && !d.DefaultAllow && !d.admitsAny(rule):
		notes.Warnf(rule.Pos, `the pattern %s only restricts, and matches no tool that the policy admits; to admit its tools, add "action": "allow"`, name)
	case !rule.Admits && !rule.conditional():
		notes.Warnf(rule.Pos, `the pattern %s neither admits nor restricts; to admit its tools, add "action": "allow"`, name)
	}
}

func (d *Document) admitsAny(rule *Rule) bool {
	return slices.ContainsFunc(d.Rules, func(other *Rule) bool {
		return other.Admits && rule.Pattern.overlaps(other.Pattern) && !rule.Except.Has(other.Pattern.Text)
	})
}

func (d *Document) lintLimits(rule *Rule, notes *tree.Reader) {
	for _, l := range rule.Limits {
		lintContradiction(l.Conditions, notes)
		lintAbsence(l.Conditions, slices.Concat(l.Conditions, rule.demands()), notes)
		switch {
		case l.From == nil && l.Increment == 0:
			notes.Warnf(l.Pos, "the increment is 0, so this limit counts nothing")
		case l.Increment > l.Max && l.Max > 0:
			notes.Warnf(l.Pos, "the increment is more than max, so no call can pass")
		case l.Scope == "session" && !d.limitedBeyondSession(rule):
			notes.Warnf(l.Pos, `an agent can open a new session, and with it a new count; add a limit of scope "grant"`)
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
func lintPadding(conditions []*Condition, notes *tree.Reader) {
	for _, c := range leaves(conditions) {
		if !slices.Contains([]string{"eq", "neq", "in", "not_in"}, c.Op) {
			continue
		}
		for _, n := range append([]*tree.Node{c.Value}, c.Value.Items...) {
			if bare := strings.TrimFunc(n.Text, invisible); bare != n.Text && bare != "" {
				notes.Warnf(n.Pos, "%s has space around it, which is compared too; did you mean %s?", tree.Quote(n.Text), tree.Quote(bare))
			}
		}
	}
}

func (d *Document) limitedBeyondSession(rule *Rule) bool {
	return slices.ContainsFunc(d.Match(rule.Pattern.Text, nil).Rules, func(applies *Rule) bool {
		return slices.ContainsFunc(applies.Limits, func(l *Limit) bool { return l.Scope != "session" })
	})
}

// lintAbsence warns where leaving an argument out escapes a condition, unless
// one of beside shows that the author has thought of it.
func lintAbsence(conditions, beside []*Condition, notes *tree.Reader) {
	for _, c := range leaves(conditions) {
		considered := slices.ContainsFunc(leaves(beside), func(other *Condition) bool {
			return other.Path.Text == c.Path.Text && (other.Op == "exists" || other.demanded && !other.ifAbsent && slices.Contains(beside, other))
		})
		if !c.ifAbsent && !c.stated && !considered {
			notes.Warnf(c.Pos, `a call without %s escapes this condition; add "if_absent": true to catch it, or false if that is meant`, c.Path.Text)
		}
	}
}

func lintAnchors(conditions []*Condition, notes *tree.Reader) {
	for _, c := range leaves(conditions) {
		if c.Op != "regex" {
			continue
		}
		if re, err := syntax.Parse(c.Value.Text, syntax.Perl); err == nil && !anchored(re, true) && !anchored(re, false) {
			notes.Warnf(c.Value.Pos, "the regular expression is not anchored, so it passes any text that holds a match; write ^(…)$")
		}
	}
}

// anchored reports whether every match touches the text's start, or else its end.
func anchored(re *syntax.Regexp, start bool) bool {
	switch re.Op {
	case syntax.OpBeginText:
		return start
	case syntax.OpEndText:
		return !start
	case syntax.OpCapture, syntax.OpConcat:
		if start {
			return anchored(re.Sub[0], start)
		}
		return anchored(re.Sub[len(re.Sub)-1], start)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !anchored(sub, start) })
	default:
		return false
	}
}

// lintContradiction finds two conditions on one path that no value meets together.
func lintContradiction(conditions []*Condition, notes *tree.Reader) {
	const nearby = 32 // keeps the work linear in a list of thousands
	for i, a := range conditions {
		for _, b := range conditions[max(0, i-nearby):i] {
			if a.Any == nil && a.Path.Text == b.Path.Text && !a.Path.hasWildcard() && (!a.ifAbsent || !b.ifAbsent) && (a.excludes(b) || b.excludes(a)) {
				notes.Warnf(a.Pos, `these conditions never hold together: %s, and %s; for either one, use "any"`, b, a)
			}
		}
	}
}

// excludes reports whether other fails for every value that meets c.
func (c *Condition) excludes(other *Condition) bool {
	fails := func(n *tree.Node) bool {
		return other.judgeOne(found{truthOf(true), &value{raw: n.JSON()}}).truth == False
	}
	switch {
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
		return low.Cmp(high) > 0 || low.Cmp(high) == 0 && (c.Op == "gt" || other.Op == "lt")
	default:
		return false
	}
}
