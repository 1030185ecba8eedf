package form

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// The effects of a condition, which are the keys that hold it.
const (
	Require   = "require"
	DenyIf    = "deny_if"
	ApproveIf = "approve_if"
)

// MaxConditions is how many conditions a row shows.
const MaxConditions = 8

func effects() []string { return []string{Require, DenyIf, ApproveIf} }

// Condition is a predicate with one condition.
type Condition struct {
	Effect string
	// Argument is the path after "args.", such as amount or items[*].price.
	Argument, Op string
	// Value is a number, true, false or text; quotes make any of them text. The
	// values of a list are parted by commas.
	Value string
	// Optional lets a call pass that lacks the argument.
	Optional bool
}

// Operator is a test that a form offers.
type Operator struct {
	Name, Phrase string
	operand      operand
}

type operand int

const (
	anyValue operand = iota
	anyList
	textValue
	textList
)

// Operators returns the tests that a form offers.
func Operators() []Operator {
	return []Operator{
		{"eq", "is", anyValue}, {"neq", "is not", anyValue}, {"in", "is one of", anyList}, {"not_in", "is none of", anyList},
		{"lte", "is at most", anyValue}, {"lt", "is less than", anyValue}, {"gte", "is at least", anyValue}, {"gt", "is more than", anyValue},
		{"contains", "contains", anyValue}, {"not_contains", "does not contain", anyValue},
		{"regex", "matches the regex", textValue}, {"not_regex", "does not match the regex", textValue},
		{"under", "is under the folders", textList}, {"not_under", "is outside the folders", textList},
		{"glob", "matches the globs", textList}, {"not_glob", "matches none of the globs", textList},
		{"host_in", "is a URL on the hosts", textList}, {"host_not_in", "is a URL off the hosts", textList},
		{"max_len", "is no longer than", anyValue},
	}
}

func operatorNamed(name string) (Operator, bool) {
	all := Operators()
	if i := slices.IndexFunc(all, func(op Operator) bool { return op.Name == name }); i >= 0 {
		return all[i], true
	}
	return Operator{}, false
}

// readCondition reports false for a predicate that its fields would not write again.
func readCondition(effect string, predicate *tree.Node) (Condition, bool) {
	conditions := items(predicate, "conditions")
	if len(conditions) != 1 || !hasOnlyKeys(predicate, "conditions", "on_deny") || !hasOnlyKeys(conditions[0], "path", "op", "value", "if_absent") {
		return Condition{}, false
	}
	n := conditions[0]
	op, known := operatorNamed(word(n, "op"))
	c := Condition{Effect: effect, Argument: argumentOf(word(n, "path")), Op: op.Name}
	if !known || n.Get("value") == nil || strings.ContainsFunc(c.Argument, plain.Hidden) {
		return c, false
	}
	holds := effect != Require && (op.Name == "neq" || strings.Contains(op.Name, "not_"))
	if stated := word(n, "if_absent"); stated != "" {
		holds = stated == "true"
	}
	c.Value, c.Optional = op.format(n.Get("value")), holds == (effect == Require)
	return c, c.path() == word(n, "path") && string(op.parse(c.Value).JSON()) == string(n.Get("value").JSON())
}

func (c Condition) check() error {
	switch op, known := operatorNamed(c.Op); {
	case !known || !slices.Contains(effects(), c.Effect):
		return fmt.Errorf("the condition on %s is not one that the form offers", c.Argument)
	case c.Argument == "":
		return errors.New("name the argument of the condition")
	case c.Value == "":
		return fmt.Errorf(`give the condition on %s a value; empty text is ""`, c.Argument)
	case slices.ContainsFunc(op.split(c.Value), op.misquoted):
		return fmt.Errorf(`write the value for %s without brackets or other quotes than "these"; put those round a text that starts with one`, c.Argument)
	}
	return nil
}

func (c Condition) predicate() *tree.Node {
	op, _ := operatorNamed(c.Op)
	n := object().Add("path", text(c.path())).Add("op", text(c.Op)).Add("value", op.parse(c.Value))
	if c.Effect != Require || c.Optional {
		n.Add("if_absent", &tree.Node{Kind: tree.Bool, Text: strconv.FormatBool(c.Optional == (c.Effect == Require))})
	}
	predicate := object()
	predicate.Append("conditions", n)
	return predicate
}

func argumentOf(path string) string { return strings.TrimPrefix(strings.TrimPrefix(path, "args"), ".") }

func (c Condition) path() string {
	if strings.HasPrefix(c.Argument, "[") {
		return "args" + c.Argument
	}
	return "args." + c.Argument
}

var plainArgument = regexp.MustCompile(`^[\w-]+$`)

// Argument returns the name of a tool's argument as a Condition takes it.
func Argument(name string) string {
	if plainArgument.MatchString(name) {
		return name
	}
	return "[" + quote(name) + "]"
}

func quote(s string) string { return plain.Line(string(tree.AppendString(nil, s))) }

// listItem is a quoted text, or all up to the next comma.
var listItem = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[^,\s][^,]*`)

func (op Operator) list() bool { return op.operand == anyList || op.operand == textList }

func (op Operator) split(typed string) []string {
	if op.list() {
		return listItem.FindAllString(typed, -1)
	}
	return []string{typed}
}

// misquoted reports a value such as 'main' or [main, which as text would never match.
func (op Operator) misquoted(typed string) bool {
	first, _ := utf8.DecodeRuneInString(typed)
	return op.operand != textValue && strings.ContainsRune("[\"'`“”„‘’«", first) && op.scalar(typed).Text == strings.TrimSpace(typed)
}

func (op Operator) parse(typed string) *tree.Node {
	if !op.list() {
		return op.scalar(typed)
	}
	list := &tree.Node{Kind: tree.Array}
	for _, item := range op.split(typed) {
		list.Items = append(list.Items, op.scalar(item))
	}
	return list
}

func (op Operator) scalar(typed string) *tree.Node {
	typed = strings.TrimSpace(typed)
	n, err := tree.ParseJSON([]byte(typed))
	textOnly := op.operand == textValue || op.operand == textList
	if err == nil && (n.Kind == tree.String || !textOnly && (n.Kind == tree.Number || n.Kind == tree.Bool)) {
		return n
	}
	return text(typed)
}

func (op Operator) format(value *tree.Node) string {
	if value.Kind == tree.Array {
		var parts []string
		for _, item := range value.Items {
			parts = append(parts, op.format(item))
		}
		return strings.Join(parts, ", ")
	}
	s := value.Text
	if back := op.scalar(s); value.Kind == tree.String && (back.Kind != tree.String || back.Text != s || s == "" ||
		op.misquoted(s) || strings.ContainsFunc(s, plain.Hidden) || op.list() && strings.ContainsAny(s, `,"`)) {
		return quote(s)
	}
	return s
}

// number returns what was typed as a number if it is one, and else as text.
func number(typed string) *tree.Node { return Operator{}.scalar(typed) }
