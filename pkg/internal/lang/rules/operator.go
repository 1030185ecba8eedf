package rules

import (
	"slices"

	"github.com/cockroachdb/apd/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// operator is one test, under its own name and that of its negation.
type operator struct {
	name, phrase           string
	negative, negativeText string
	// caseless marks the operators that take ignore_case.
	caseless bool
	build    func(*reader, *Condition) test
}

func operators() []operator {
	return []operator{
		{"eq", "is", "neq", "is not", true, (*reader).equal},
		{"in", "is one of", "not_in", "is none of", true, (*reader).among},
		{"lt", "is less than", "", "", false, compare(-1, -1)},
		{"lte", "is at most", "", "", false, compare(-1, 0)},
		{"gt", "is more than", "", "", false, compare(1, 1)},
		{"gte", "is at least", "", "", false, compare(0, 1)},
		{"regex", "matches", "not_regex", "does not match", true, (*reader).regex},
		{"contains", "contains", "not_contains", "does not contain", true, (*reader).contains},
		{"contains_text", "contains the text", "not_contains_text", "does not contain the text", true, (*reader).containsText},
		{"contains_item", "has the item", "not_contains_item", "does not have the item", true, (*reader).containsItem},
		{"exists", "", "", "", false, (*reader).exists},
		{"max_len", "has a length of at most", "", "", false, (*reader).maxLength},
		{"max_chars", "is a text with a length of at most", "", "", false, (*reader).maxChars},
		{"max_items", "is a list with a length of at most", "", "", false, (*reader).maxItems},
		{"under", "is under", "not_under", "is not under", true, (*reader).under},
		{"glob", "matches", "not_glob", "does not match", true, (*reader).glob},
		{"host_in", "is a URL on", "host_not_in", "is not a URL on", true, (*reader).hosts},
		{opDetect, "holds", "", "", false, (*reader).detect},
	}
}

func operatorNamed(name string) operator {
	all := operators()
	return all[slices.IndexFunc(all, func(op operator) bool { return op.name == name || op.negative == name })]
}

// Operators returns the name of every operator.
func Operators() []string {
	var names []string
	for _, op := range operators() {
		names = append(names, op.name)
		if op.negative != "" {
			names = append(names, op.negative)
		}
	}
	return names
}

func (r *reader) equal(c *Condition) test {
	return r.oneOf(c, []*tree.Node{c.Value})
}

func (r *reader) among(c *Condition) test {
	operand := c.Value
	if r.Is(operand, tree.Array, `the value of "in" or "not_in"`) && len(operand.Items) == 0 {
		r.Warnf(operand.Pos, "the list is empty, so no argument is ever in it")
	}
	return r.oneOf(c, operand.Items)
}

// scalars is the values that an argument is compared with, by type.
type scalars struct {
	texts, booleans map[string]bool
	numbers         []*apd.Decimal
	kind            tree.Kind
	hasText         test
}

func (r *reader) oneOf(c *Condition, items []*tree.Node) test {
	s := &scalars{}
	r.grow(c.Pos, sizeSet)
	for item := range r.each(items) {
		s.kind = item.Kind
		switch item.Kind {
		case tree.String:
			s.texts = with(s.texts, cased(normalizeAccents(item), c.ignoreCase))
		case tree.Bool:
			s.booleans = with(s.booleans, item.Text)
		case tree.Number:
			s.numbers = append(s.numbers, r.number(item, "the value"))
		default:
			r.Errorf(item.Pos, `the value must be a string, a number or a boolean, not %s; "in" takes a list, and "exists" tests for null`, item.Describe())
		}
		r.grow(item.Pos, sizeItem+len(item.Text))
	}
	s.hasText = onText(func(a *Args, text string) outcome { return truthOf(s.texts[a.cased(text, c.ignoreCase)]) })
	return s.has
}

// with adds a member to a set, which it makes if need be.
func with[T comparable](set map[T]bool, member T) map[T]bool {
	if set == nil {
		set = map[T]bool{}
	}
	set[member] = true
	return set
}

func (s *scalars) has(a *Args, v *value) outcome {
	switch kind := v.kind(); {
	case s.kind == tree.Null:
		return truthOf(false)
	case kind == tree.Bool && len(s.booleans) > 0:
		return truthOf(s.booleans[string(v.raw)])
	case kind == tree.String && len(s.texts) > 0:
		if len(s.numbers) > 0 && a.Spend(len(v.raw), 4*priceText) {
			if _, numeric := plainNumber(v.text()); numeric {
				return s.hasText(a, v).or(s.hasNumber(a, v))
			}
		}
		return s.hasText(a, v)
	case len(s.numbers) > 0:
		return s.hasNumber(a, v)
	default:
		return unclear("it must be " + s.kind.String() + ", not " + kind.String())
	}
}

func (s *scalars) hasNumber(a *Args, v *value) outcome {
	n, want := a.number(v)
	if want != "" {
		return unclear(want)
	}
	return n.judge(func(d *apd.Decimal) bool {
		return slices.ContainsFunc(s.numbers, func(other *apd.Decimal) bool { return a.compare(d, other) == 0 })
	})
}

// compare builds an operator that holds when the comparison's sign is from low to high.
func compare(low, high int) func(*reader, *Condition) test {
	return func(r *reader, c *Condition) test {
		bound := r.number(c.Value, "the value")
		return func(a *Args, v *value) outcome {
			n, want := a.number(v)
			if want != "" {
				return unclear(want)
			}
			return n.judge(func(d *apd.Decimal) bool {
				sign := a.compare(d, bound)
				return low <= sign && sign <= high
			})
		}
	}
}

func (r *reader) regex(c *Condition) test {
	if !r.Is(c.Value, tree.String, "a regular expression") {
		return nil
	}
	re := r.expression(c.Value, c.ignoreCase)
	c.costly, c.unanchored = true, !re.Anchored()
	return onText(func(a *Args, s string) outcome { return truthOf(a.machine.Regexp(re, s, &a.Meter)) })
}

func (r *reader) exists(c *Condition) test {
	wanted := r.Bool(c.Value, `the value of "exists"`)
	return func(*Args, *value) outcome { return truthOf(wanted) }
}

// normalizeAccents gives a policy's string one encoding of its accents, whichever editor saved it.
func normalizeAccents(n *tree.Node) string {
	n.Text = norm.NFC.String(n.Text)
	return n.Text
}
