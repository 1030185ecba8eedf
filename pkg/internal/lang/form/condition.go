package form

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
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
	// Argument is a path such as amount or items[*].price, with or without "args." before it.
	Argument, Op string
	// Value is a number, true, false or text; quotes make any of them text. The
	// values of a list are parted by commas.
	Value string
	// Optional lets a call pass that lacks the argument.
	Optional bool
	// Message is what the agent is told, if not the usual words.
	Message string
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
	globList
)

// Operators returns the tests that a form offers.
func Operators() []Operator {
	return []Operator{
		{"eq", "is", anyValue}, {"neq", "is not", anyValue}, {"in", "is one of", anyList}, {"not_in", "is none of", anyList},
		{"lte", "is at most", anyValue}, {"lt", "is less than", anyValue}, {"gte", "is at least", anyValue}, {"gt", "is more than", anyValue},
		{"contains", "contains", anyValue}, {"not_contains", "does not contain", anyValue},
		{"regex", "matches the regex", textValue}, {"not_regex", "does not match the regex", textValue},
		{"under", "is under the folders", textList}, {"not_under", "is outside the folders", textList},
		{"glob", "matches the globs", globList}, {"not_glob", "matches none of the globs", globList},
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
	c := Condition{Effect: effect, Argument: argumentOf(word(n, "path")), Op: op.Name, Message: oneLine(word(predicate, "on_deny"))}
	if !known || n.Get("value") == nil || strings.ContainsFunc(c.Argument, plain.Hidden) {
		return c, false
	}
	holds := effect != Require && (op.Name == "neq" || strings.Contains(op.Name, "not_"))
	if stated := word(n, "if_absent"); stated != "" {
		holds = stated == "true"
	}
	c.Value, c.Optional = op.format(n.Get("value")), holds == (effect == Require)
	return c, pathOf(c.Argument) == word(n, "path") && string(op.parse(c.Value).JSON()) == string(n.Get("value").JSON())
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

// write changes the keys of a predicate in which c differs from what it was.
func (c Condition) write(predicate *tree.Node, was Condition) {
	if len(items(predicate, "conditions")) == 0 {
		predicate.Append("conditions", object())
	}
	n := items(predicate, "conditions")[0]
	op, _ := operatorNamed(c.Op)
	setChanged(n, "path", pathOf(was.Argument), pathOf(c.Argument), text)
	setChanged(n, "op", was.Op, c.Op, text)
	if c.Op != was.Op || c.Value != was.Value {
		set(n, "value", op.parse(c.Value))
	}
	switch {
	case c.Op == was.Op && c.Effect == was.Effect && c.Optional == was.Optional:
	case c.Effect == Require && !c.Optional:
		n.Remove("if_absent")
	default:
		set(n, "if_absent", &tree.Node{Kind: tree.Bool, Text: strconv.FormatBool(c.Optional == (c.Effect == Require))})
	}
	if c.Message != was.Message {
		setText(predicate, "on_deny", c.Message)
	}
}

// argumentOf leaves out a path's "args.", unless what follows would be read as another.
func argumentOf(path string) string {
	if short := strings.TrimPrefix(strings.TrimPrefix(path, "args"), "."); pathOf(short) == path {
		return short
	}
	return path
}

// wholePath matches a path that has its start. A bare args, or args[0], is an argument of that name.
var wholePath = regexp.MustCompile(`^(?i:args)(\.|\[")`)

func pathOf(argument string) string {
	switch {
	case wholePath.MatchString(argument):
		return argument
	case strings.HasPrefix(argument, "["):
		return "args" + argument
	}
	return "args." + argument
}

func quote(s string) string { return plain.Line(string(tree.AppendString(nil, s))) }

func (op Operator) list() bool { return op.operand != anyValue && op.operand != textValue }

func (op Operator) split(typed string) []string {
	if op.operand == globList {
		return splitList(typed, "{[", "}]")
	} else if op.list() {
		return splitList(typed, "", "")
	}
	return []string{typed}
}

// quotedText matches a text in quotes, at the start.
var quotedText = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"`)

// splitList parts a list at its commas, but not at those in quotes or within these brackets.
func splitList(typed, opening, closing string) (parts []string) {
	for {
		typed = strings.TrimLeftFunc(typed, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
		if typed == "" {
			return parts
		}
		end := len(quotedText.FindString(typed))
		if end == 0 {
			end = itemEnd(typed, opening, closing)
		}
		parts, typed = append(parts, strings.TrimSpace(typed[:end])), typed[end:]
	}
}

func itemEnd(typed, opening, closing string) int {
	depth := 0
	for i, c := range typed {
		switch {
		case strings.ContainsRune(opening, c):
			depth++
		case strings.ContainsRune(closing, c):
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			return i
		}
	}
	return len(typed)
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
	textOnly := op.operand != anyValue && op.operand != anyList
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
		op.misquoted(s) || strings.ContainsFunc(s, plain.Hidden) || op.list() && (strings.Contains(s, `"`) || len(op.split(s+",x")) != 2)) {
		return quote(s)
	}
	return s
}

// number returns what was typed as a number if it is one, and else as text.
func number(typed string) *tree.Node { return Operator{}.scalar(typed) }
