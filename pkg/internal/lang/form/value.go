package form

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

func quote(s string) string { return plain.Line(string(tree.AppendString(nil, s))) }

func (op Operator) list() bool {
	return op.operand == anyList || op.operand == textList || op.operand == globList
}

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

// several reports a list where one name is meant, which as a name would never match.
func (op Operator) several(typed string) bool {
	return op.operand == nameValue && len(splitList(typed, "", "")) > 1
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
		op.misquoted(s) || strings.ContainsFunc(s, plain.Hidden) || op.several(s) ||
		op.list() && (strings.Contains(s, `"`) || len(op.split(s+",x")) != 2)) {
		return quote(s)
	}
	return s
}

// number returns what was typed as a number if it is one, and else as text.
func number(typed string) *tree.Node { return Operator{}.scalar(typed) }

// fitsFields reports whether fields would give these texts back as they are.
func fitsFields(texts ...string) bool {
	for _, s := range texts {
		if s != strings.TrimSpace(s) || strings.ContainsFunc(s, plain.Hidden) {
			return false
		}
	}
	return true
}

// texts returns a text, or those of a list. A nil node has none.
func texts(n *tree.Node) (all []string) {
	switch {
	case n == nil:
	case n.Kind == tree.Array:
		for _, item := range n.Items {
			all = append(all, item.Text)
		}
	default:
		all = append(all, n.Text)
	}
	return all
}

func textItems(all []string) (list []*tree.Node) {
	for _, s := range all {
		list = append(list, text(s))
	}
	return list
}
