package rules

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
)

// Condition tests one path, the time or a mark or, when Any is set, holds if one of Any does.
type Condition struct {
	tree.Pos
	Any  []*Condition
	Path Path
	Op   string
	// Value is nil beside value_from, and in a document that was loaded, since only Lint needs it.
	Value *tree.Node

	// At most one of these is set: the path of value_from, the operand of during, and that of marked.
	from   *Path
	period *period
	mark   *MarkRef

	// sought is the operand of detect, and wider what it searches beside the arguments.
	sought *inspect.List
	wider  beyondArgs

	test       test
	ignoreCase bool
	// costly marks a regular expression, a glob or a search, and unanchored the first if it is.
	costly, unanchored bool
	// negated turns test's result round.
	negated bool
	// demanded marks a condition that require demands, of every element.
	demanded bool
	// ifAbsent is the result for an absent argument; stated, that the author chose it.
	ifAbsent, stated bool
	phrase           string
}

// test judges a value that is present.
type test func(*Args, *value) outcome

// AllHold judges whether every condition holds.
func AllHold(conditions []*Condition, args *Args) Judgment { return combine(conditions, args, False) }

func combine(conditions []*Condition, args *Args, decisive Truth) Judgment {
	result := Judgment{Truth: decisive.not()}
	for _, c := range conditions {
		if !args.Spend(1, priceCompare) {
			return Judgment{}
		}
		if j := c.judge(args); j.Truth.outranks(result.Truth, decisive) {
			result = j
			if j.Truth == decisive {
				break
			}
		}
	}
	return result
}

func (c *Condition) judge(args *Args) Judgment {
	switch who := args.Facts.Caller; {
	case c.Any != nil:
		j := combine(c.Any, args, True)
		if j.Condition == nil {
			j.Condition = c
		}
		return j
	case c.costly && args.skimming:
		return Judgment{Truth: Unknown, Condition: c}
	case c.period != nil:
		return c.judgeClock(args)
	case c.mark != nil:
		j, _ := c.judgeMark(args)
		return j
	case who != nil && len(who.LapsedGroups) > 0 && (c.Path.readsGroups() || c.from != nil && c.from.readsGroups()):
		return c.judgeAsLapsed(args)
	case c.from != nil:
		return c.judgeAgainstCaller(args)
	default:
		return c.settles(c.judgePath(args))
	}
}

func (c *Condition) settles(j Judgment) Judgment {
	j.Condition = c
	return j
}

// decisive is the result of one element that settles the condition for all of them.
func (c *Condition) decisive() Truth {
	if c.demanded {
		return False
	}
	return True
}

func (c *Condition) judgePath(args *Args) Judgment {
	decisive := c.decisive()
	result := outcome{truth: decisive.not()}
	c.Path.visit(args, func(f found) bool {
		if o := c.judgeOne(args, f); o.truth.outranks(result.truth, decisive) {
			result = o
		}
		return result.truth != decisive || c.sought != nil // Every find is counted.
	})
	return result.at(c.Path)
}

func (c *Condition) judgeOne(args *Args, f found) outcome {
	switch f.truth {
	case False:
		return truthOf(c.ifAbsent)
	case True:
		o := c.test(args, f.value)
		if c.negated {
			o.truth = o.truth.not()
		}
		return o
	default:
		return f.outcome
	}
}

// Holds judges a predicate of deny_if or approve_if.
func (p *Predicate) Holds(args *Args) Judgment {
	return cheapFirst(p.mixed, args, func() Judgment { return p.guardedByWhen(args, AllHold(p.Conditions, args)) })
}

// Broken judges whether a predicate of require applies and is not met.
func (p *Predicate) Broken(args *Args) Judgment {
	return cheapFirst(p.mixed, args, func() Judgment {
		j := AllHold(p.Conditions, args)
		j.Truth = j.Truth.not()
		return p.guardedByWhen(args, j)
	})
}

// cheapFirst spares the costly conditions where the cheap ones make the result False.
// Any other result names the first condition to settle it, so it is judged in order.
func cheapFirst(mixed bool, args *Args, judge func() Judgment) Judgment {
	if mixed && !args.skimming {
		var j Judgment
		args.Skim(func() { j = judge() })
		if j.Truth == False {
			return j
		}
	}
	return judge()
}

// isMixed reports whether some of the conditions are costly, and some cheap.
func isMixed(conditions []*Condition) bool {
	all := leaves(conditions)
	return slices.ContainsFunc(all, func(c *Condition) bool { return c.costly != all[0].costly })
}

func (p *Predicate) guardedByWhen(args *Args, j Judgment) Judgment {
	if j.Truth == False {
		return j
	}
	if when := AllHold(p.When, args); when.Truth.outranks(j.Truth, False) {
		return when
	}
	return j
}

// Rule names the predicate in a decision: by the condition that settled it, or its first.
func (p *Predicate) Rule(j Judgment) string {
	switch {
	case j.Condition != nil:
		return p.ID + "/" + j.Condition.Name()
	case len(p.Conditions) > 0:
		return p.ID + "/" + p.Conditions[0].Name()
	case len(p.When) > 0:
		return p.ID + "/" + p.When[0].Name()
	default:
		return p.ID + "/always"
	}
}

// Name is the condition's part of a rule's path: args.amount-gt.
func (c *Condition) Name() string {
	switch {
	case c.Any != nil:
		return c.Any[0].Name()
	case c.period != nil:
		return c.Op
	case c.mark != nil:
		return c.Op + "-" + c.mark.Name
	default:
		return c.Path.Text + "-" + c.Op
	}
}

// String says in words when the condition holds.
func (c *Condition) String() string {
	switch {
	case c.Any != nil:
		return "(" + Describe(c.Any, " or ") + ")"
	case c.Path.Text == "":
		return c.phrase
	case c.wider == inURI:
		return "its URI " + c.phrase
	case c.Path.Text == "args":
		return "it " + c.phrase
	case c.stated && c.ifAbsent:
		return c.Path.Text + " " + c.phrase + " or is absent"
	default:
		return c.Path.Text + " " + c.phrase
	}
}

// Describe joins the conditions' words.
func Describe(conditions []*Condition, separator string) string {
	words := make([]string, len(conditions))
	for i, c := range conditions {
		words[i] = c.String()
	}
	return strings.Join(words, separator)
}

// leaves returns the conditions that hold no others, from any depth.
func leaves(conditions []*Condition) []*Condition { return appendLeaves(nil, conditions) }

func appendLeaves(all, conditions []*Condition) []*Condition {
	for _, c := range conditions {
		if c.Any == nil {
			all = append(all, c)
		}
		all = appendLeaves(all, c.Any)
	}
	return all
}
