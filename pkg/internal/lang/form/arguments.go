package form

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// Arguments are those of a tool, as conditions name them, each with its type in JSON Schema's words if that is known.
type Arguments map[string]string

// The types that choose an operator.
const textType, listType = "string", "array"

// ArgumentsOf takes the types of a tool's schema, by path.
func ArgumentsOf(types map[string]string) Arguments {
	arguments := Arguments{}
	for path, kind := range types {
		if p, err := rules.ParsePath(path); err == nil && !strings.ContainsFunc(p.Text, plain.Hidden) {
			arguments[argumentOf(p.Text)] = kind
		}
	}
	return arguments
}

// Names returns them in order.
func (a Arguments) Names() []string { return slices.Sorted(maps.Keys(a)) }

func (a Arguments) typeOf(c Clause) string {
	if !c.Tests() || c.About != AboutArgument {
		return ""
	}
	return a[argumentOf(pathOf(c.Argument))]
}

// Operators returns the tests to offer in a clause: its own, and the others that can judge what it is about.
func (a Arguments) Operators(c Clause) []Operator {
	return slices.DeleteFunc(operatorsAbout(c.About), func(op Operator) bool {
		return op.Name != c.Op && (op.either || op.judges == listType && a.typeOf(c) == textType)
	})
}

// Fitted returns the rule with the tests that are new since was made to suit their arguments'
// types. A test of text is made of each element of a list, and one of lists becomes its twin for text.
func (a Arguments) Fitted(r, was Rule) Rule {
	r.Clauses = slices.Clone(r.Clauses)
	for i, c := range r.Clauses {
		op, _ := c.operator()
		switch kind := a.typeOf(c); {
		case slices.ContainsFunc(was.Clauses, func(old Clause) bool { return old.Argument == c.Argument && old.Op == c.Op }):
		case kind == listType && op.judges == textType:
			r.Clauses[i].Argument += "[*]"
		case kind == textType && op.judges == listType:
			r.Clauses[i].Op = op.forText
		}
	}
	return r
}

// Doubts says where a rule's conditions do not do what they seem to.
func (a Arguments) Doubts(r Rule) (doubts []string) {
	if !slices.Contains([]Treatment{Allow, Limit, Approve}, r.Treatment) {
		return nil
	}
	if r.Treatment == Approve && r.Asks() > 0 {
		doubts = append(doubts, "Approve asks about every call; choose Allow or Limit to ask only if the condition holds")
	}
	for _, c := range r.Clauses {
		if doubt := a.doubt(c); doubt != "" {
			doubts = append(doubts, doubt)
		}
	}
	for _, s := range sentencesOf(r.Clauses) {
		for _, c := range s.conditions() {
			if s[0].Effect == Require && c.Searches() {
				doubts = append(doubts, "this lets a call through only if something is found in it; to stop such a call, choose “Refuse if”")
			}
			if s[0].Effect == SetMark && c.About == AboutArgument && negative(c.Op) && !c.Optional {
				doubts = append(doubts, fmt.Sprintf("a call that leaves out %s does not meet the mark's condition; tick “or is absent” if it should", c.Argument))
			}
		}
	}
	return doubts
}

func (a Arguments) doubt(c Clause) string {
	if c.Searches() && c.Argument == AboutArguments {
		return "this searches only an argument whose name is args; to search them all, choose “any argument”"
	}
	if c.Argument == "" || c.Searches() {
		return ""
	}
	op, _ := c.operator()
	if op.judges == listType && a.typeOf(c) == textType {
		return fmt.Sprintf("the argument %s is text and no list, so a call that has it is refused", c.Argument)
	}
	if a.typeOf(c) == listType && (op.either || op.judges == listType) {
		return ""
	}
	for _, name := range a.Names() {
		if name != c.Argument && strings.ReplaceAll(name, "[*]", "") == c.Argument {
			return fmt.Sprintf("the argument %s leads to a list, so a call that has it is refused; write %s to test each element", c.Argument, name)
		}
	}
	return ""
}
