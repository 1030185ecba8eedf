package rewrite

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Comments has the paragraphs that stand above values. Whatever they hold stays a comment.
type Comments map[*tree.Node][]string

// commented is a new text in the making.
type commented struct {
	strings.Builder
	comments Comments
	sign     string
}

// CommentedYAML returns an object as a new YAML text with comments.
func CommentedYAML(root *tree.Node, comments Comments) string {
	c := &commented{comments: comments, sign: "#"}
	c.comment(root, "")
	c.yaml(root, "")
	return c.String()
}

// CommentedJSON is CommentedYAML for JSON with comments.
func CommentedJSON(root *tree.Node, comments Comments) string {
	c := &commented{comments: comments, sign: "//"}
	c.comment(root, "")
	c.json(root, "")
	return c.String() + "\n"
}

func (c *commented) comment(n *tree.Node, indent string) {
	const longestLine = 110
	for _, paragraph := range c.comments[n] {
		line := indent + c.sign
		for i, word := range strings.Fields(plain.Line(paragraph)) {
			if i > 0 && len(line)+len(word) >= longestLine {
				c.WriteString(line + "\n")
				line = indent + c.sign
			}
			line += " " + word
		}
		c.WriteString(line + "\n")
	}
}

// within reports whether a comment stands anywhere inside n.
func (c *commented) within(n *tree.Node) bool {
	return slices.ContainsFunc(children(n), func(child *tree.Node) bool { return len(c.comments[child]) > 0 || c.within(child) })
}

// yaml writes a container as a block. A value with no comment in it has one line, unless that would be long.
func (c *commented) yaml(n *tree.Node, indent string) {
	const longestValue = 120
	for i, value := range children(n) {
		c.comment(value, indent)
		head := "-"
		if n.Kind == tree.Object {
			head = flowYAML(change{now: n.New(tree.String, n.Members[i].Key)}) + ":"
		}
		line := flowYAML(change{now: value})
		if len(children(value)) == 0 || !c.within(value) && len(line) <= longestValue {
			c.WriteString(indent + head + " " + line + "\n")
			continue
		}
		inner := &commented{comments: c.comments, sign: c.sign}
		inner.yaml(value, indent+step)
		if block := strings.TrimPrefix(inner.String(), indent+step); n.Kind == tree.Array && !strings.HasPrefix(block, c.sign) {
			c.WriteString(indent + "- " + block)
		} else {
			c.WriteString(indent + head + "\n" + inner.String())
		}
	}
}

func (c *commented) json(n *tree.Node, indent string) {
	if indent != "" && !c.within(n) {
		c.WriteString(plain.Text(layout(n, indent, false)))
		return
	}
	brackets := "[]"
	if n.Kind == tree.Object {
		brackets = "{}"
	}
	c.WriteString(brackets[:1] + "\n")
	values := children(n)
	for i, value := range values {
		c.comment(value, indent+step)
		c.WriteString(indent + step)
		if n.Kind == tree.Object {
			c.WriteString(plain.Line(string(tree.AppendString(nil, n.Members[i].Key))) + ": ")
		}
		c.json(value, indent+step)
		if i < len(values)-1 {
			c.WriteString(",")
		}
		c.WriteString("\n")
	}
	c.WriteString(indent + brackets[1:])
}
