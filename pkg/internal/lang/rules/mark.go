package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// The bounds on marks.
const (
	// MaxMarks is how many names a policy may use.
	MaxMarks = 32
	// MaxMarkValues is how many values one call may mark, or one condition look up.
	MaxMarkValues = 100
	MaxMarkTime   = 30 * 24 * time.Hour
)

// MarkScopes returns the scopes of a mark, narrowest first.
func MarkScopes() []string { return []string{"session", "grant", "person", "global"} }

// MarkRef is a place where a policy names a mark.
type MarkRef struct {
	tree.Pos
	// Name is in its Loose form.
	Name, Scope string
	Per         []Path
}

// Mark is an entry of mark.
type Mark struct {
	MarkRef
	ID           string
	For          time.Duration
	AfterSuccess bool
	// Firm is set where losing the mark to an unmark that overlaps the call could allow more.
	Firm       bool
	Conditions []*Condition

	// stated is set if the author wrote after.
	stated bool
}

// Unmark is an entry of unmark.
type Unmark struct {
	MarkRef
	ID           string
	AfterSuccess bool
}

// MarkKey identifies one of an owner's marks.
type MarkKey struct{ Name, Scope, Per string }

// MarkState is what is stored of a mark.
type MarkState struct {
	Until    time.Time
	Spelling int64
}

// Key returns the mark that ref names for these values, or with none the mark as a whole.
func (ref *MarkRef) Key(facts *Facts, values Values) MarkKey {
	return MarkKey{ref.Name, facts.Scope(ref.Scope), values.Per()}
}

// Values returns each combination of the call's per values. A mark without per has one, which is empty.
func (ref *MarkRef) Values(args *Args) ([]Values, Judgment) {
	if j := args.Facts.Owned(ref.Scope); j.Truth != True {
		return nil, j
	}
	return valuesAt(ref.Per, args)
}

// judgeMark also returns the end of the mark that settled it, if that is set.
func (c *Condition) judgeMark(args *Args) (j Judgment, until time.Time) {
	all, j := c.mark.Values(args)
	if j.Truth != True {
		return c.settles(j), until
	}
	decisive := c.decisive()
	result := outcome{truth: decisive.not()}
	for i, values := range all {
		o, end := c.mark.isSet(args, values)
		if c.negated {
			o.truth = o.truth.not()
		}
		if i == 0 || o.truth.outranks(result.truth, decisive) {
			result, until = o, end
		}
	}
	return c.settles(result.about("The mark " + tree.Quote(c.mark.Name))), until
}

func (ref *MarkRef) isSet(args *Args, values Values) (outcome, time.Time) {
	facts := &args.Facts
	state, supplied := MarkState{}, false
	if args.Spend(1, 2*priceMessage) && facts.Mark != nil {
		state, supplied = facts.Mark(ref.Key(facts, values))
	}
	switch {
	case !supplied && args.skimming:
		// The work may have run out before the mark was asked for, and that is then the reason to give.
		return outcome{truth: Unknown}, time.Time{}
	case !supplied:
		return facts.lacking("its state"), time.Time{}
	case facts.Now.IsZero():
		return facts.lacking("the time"), time.Time{}
	case !facts.Now.Before(state.Until):
		return truthOf(false), time.Time{}
	case state.Spelling != values.Spelling():
		return unclear("it is set for this " + describePaths(ref.Per) + " in another letter case or number form; send the value exactly as it was then"), time.Time{}
	default:
		return truthOf(true), state.Until
	}
}

// MarksRead returns the marks that the rule's conditions name.
func (rule *Rule) MarksRead() []*MarkRef { return rule.marksRead }

// MarksInTheWay tells, in sentences, of the marks for which a predicate refuses or asks a person.
func (p *Predicate) MarksInTheWay(args *Args) string {
	const most = 3
	var told []string
	// A choice that require demands stands in nobody's way once another of its conditions is met.
	met := func(c *Condition) (holds bool) {
		args.Skim(func() { holds = c.demanded && c.Any != nil && c.judge(args).Truth == True })
		return holds
	}
	for _, c := range leaves(slices.DeleteFunc(slices.Concat(p.When, p.Conditions), met)) {
		if c.mark == nil || len(told) == most {
			continue
		}
		j, until := c.judgeMark(args)
		if j.Truth != c.decisive() {
			continue
		}
		text := "The mark " + tree.Quote(c.mark.Name) + " is set" + c.mark.forValues()
		if until.IsZero() {
			text = "The mark " + tree.Quote(c.mark.Name) + " is not set" + c.mark.forValues() + "."
		} else {
			text += " until " + until.Add(time.Second-1).UTC().Format(time.DateTime) + " UTC."
		}
		if !slices.Contains(told, text) {
			told = append(told, text)
		}
	}
	return strings.Join(told, " ")
}

func (ref *MarkRef) forValues() string {
	if len(ref.Per) == 0 {
		return ""
	}
	return " for this " + describePaths(ref.Per)
}
