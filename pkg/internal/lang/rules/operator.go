package rules

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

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
	build    func(r *reader, operand *tree.Node, ignoreCase bool) test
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
		{"exists", "", "", "", false, (*reader).exists},
		{"max_len", "has a length of at most", "", "", false, (*reader).maxLength},
		{"under", "is under", "not_under", "is not under", true, (*reader).under},
		{"glob", "matches", "not_glob", "does not match", true, (*reader).glob},
		{"host_in", "is a URL on", "host_not_in", "is not a URL on", true, (*reader).hosts},
	}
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

// onText makes a test of strings. An accent has two encodings, which some
// upstreams tell apart and others do not, so both must give one result.
func onText(judge func(string) outcome) test {
	return func(v *value) outcome {
		if v.kind() != tree.String {
			return unclear("it must be a string, not " + v.kind().String())
		}
		s := v.text()
		if isASCII(s) || norm.NFC.IsNormalString(s) {
			return judge(s)
		}
		return agreed(judge(s), judge(norm.NFC.String(s)), "its accents must be in composed form (Unicode NFC)")
	}
}

func caseOf(ignoreCase bool) func(string) string {
	if ignoreCase {
		return fold
	}
	return func(s string) string { return s }
}

func (r *reader) equal(operand *tree.Node, ignoreCase bool) test {
	return r.oneOf([]*tree.Node{operand}, ignoreCase)
}

func (r *reader) among(operand *tree.Node, ignoreCase bool) test {
	if r.Is(operand, tree.Array, `the value of "in" or "not_in"`) && len(operand.Items) == 0 {
		r.Warnf(operand.Pos, "the list is empty, so no argument is ever in it")
	}
	return r.oneOf(operand.Items, ignoreCase)
}

// scalars is the values that an argument is compared with, by type.
type scalars struct {
	texts, booleans map[string]bool
	numbers         []*apd.Decimal
	kind            tree.Kind
	hasText         test
}

func (r *reader) oneOf(items []*tree.Node, ignoreCase bool) test {
	s, cased := &scalars{texts: map[string]bool{}, booleans: map[string]bool{}}, caseOf(ignoreCase)
	for _, item := range items {
		s.kind = item.Kind
		switch item.Kind {
		case tree.String:
			s.texts[cased(normalizeAccents(item))] = true
		case tree.Bool:
			s.booleans[item.Text] = true
		case tree.Number:
			s.numbers = append(s.numbers, r.number(item, "the value"))
		default:
			r.Errorf(item.Pos, `the value must be a string, a number or a boolean, not %s; "in" takes a list, and "exists" tests for null`, item.Describe())
		}
	}
	s.hasText = onText(func(text string) outcome { return truthOf(s.texts[cased(text)]) })
	return s.has
}

func (s *scalars) has(v *value) outcome {
	switch kind := v.kind(); {
	case s.kind == tree.Null:
		return truthOf(false)
	case kind == tree.Bool && len(s.booleans) > 0:
		return truthOf(s.booleans[string(v.raw)])
	case kind == tree.String && len(s.texts) > 0:
		if len(s.numbers) > 0 {
			if _, numeric := plainNumber(v.text()); numeric {
				return s.hasText(v).or(s.hasNumber(v))
			}
		}
		return s.hasText(v)
	case len(s.numbers) > 0:
		return s.hasNumber(v)
	default:
		return unclear("it must be " + s.kind.String() + ", not " + kind.String())
	}
}

func (s *scalars) hasNumber(v *value) outcome {
	n, want := v.number()
	if want != "" {
		return unclear(want)
	}
	return n.judge(func(d *apd.Decimal) bool {
		return slices.ContainsFunc(s.numbers, func(other *apd.Decimal) bool { return d.Cmp(other) == 0 })
	})
}

// compare builds an operator that holds when the comparison's sign is from low to high.
func compare(low, high int) func(*reader, *tree.Node, bool) test {
	return func(r *reader, operand *tree.Node, _ bool) test {
		bound := r.number(operand, "the value")
		return func(v *value) outcome {
			n, want := v.number()
			if want != "" {
				return unclear(want)
			}
			return n.judge(func(d *apd.Decimal) bool {
				sign := d.Cmp(bound)
				return low <= sign && sign <= high
			})
		}
	}
}

func (r *reader) regex(operand *tree.Node, ignoreCase bool) test {
	if !r.Is(operand, tree.String, "a regular expression") {
		return nil
	}
	expression := normalizeAccents(operand)
	if strings.Contains(expression, "\b") {
		r.Errorf(operand.Pos, `the regular expression holds a backspace; in double quotes, write a word boundary as \\b`)
	}
	if ignoreCase {
		expression = "(?i)" + expression
	}
	re, err := regexp.Compile(expression)
	if err != nil {
		r.Errorf(operand.Pos, "%s is not an RE2 regular expression: %s", tree.Quote(operand.Text), regexFault(err))
	}
	return onText(func(s string) outcome { return truthOf(re.MatchString(s)) })
}

func (r *reader) contains(operand *tree.Node, ignoreCase bool) test {
	equal, cased := r.equal(operand, ignoreCase), caseOf(ignoreCase)
	part := cased(operand.Text)
	substring := onText(func(s string) outcome { return truthOf(strings.Contains(cased(s), part)) })
	return func(v *value) outcome {
		if v.kind() != tree.Array {
			if operand.Kind == tree.String {
				return substring(v)
			}
			return unclear("it must be a list, not " + v.kind().String())
		}
		result := truthOf(false)
		walkArray(v, []step{{index: everyElement}}, func(f found) bool {
			if f.truth == True {
				f.outcome = equal(f.value)
			}
			result = result.or(f.outcome)
			return result.truth != True
		})
		return result
	}
}

func (r *reader) exists(operand *tree.Node, _ bool) test {
	wanted := r.Bool(operand, `the value of "exists"`)
	return func(*value) outcome { return truthOf(wanted) }
}

func (r *reader) maxLength(operand *tree.Node, _ bool) test {
	longest := r.wholeNumber(operand, `the value of "max_len"`, 0, 1<<31-1)
	ofText := onText(func(s string) outcome { return truthOf(int64(utf8.RuneCountInString(s)) <= longest) })
	return func(v *value) outcome {
		switch v.kind() {
		case tree.String:
			return ofText(v)
		case tree.Array:
			for i := range v.elements {
				if int64(i) >= longest {
					return truthOf(false)
				}
			}
			return truthOf(true)
		default:
			return unclear("it must be a string or a list, not " + v.kind().String())
		}
	}
}

// normalizeAccents gives a policy's string one encoding of its accents, whichever editor saved it.
func normalizeAccents(n *tree.Node) string {
	n.Text = norm.NFC.String(n.Text)
	return n.Text
}
