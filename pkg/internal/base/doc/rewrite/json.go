package rewrite

import (
	"bytes"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

const (
	step = "  "
	// width is that of the longest value written on one line.
	width = 64
)

// Layout returns a value as JSON for people: a short list or object on one line,
// and others indented.
func Layout(n *tree.Node) string { return layout(n, "", true) + "\n" }

func layout(n *tree.Node, indent string, open bool) string {
	values := children(n)
	if len(values) == 0 {
		return string(n.JSON())
	}
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = layout(value, indent+step, false)
		if n.Kind == tree.Object {
			parts[i] = string(tree.AppendString(nil, n.Members[i].Key)) + ": " + parts[i]
		}
	}
	start, end := "[", "]"
	if n.Kind == tree.Object {
		start, end = "{", "}"
	}
	if line := strings.Join(parts, ", "); !open && len(indent)+len(line) <= width && !strings.Contains(line, "\n") {
		return start + line + end
	}
	inner := "\n" + indent + step
	return start + inner + strings.Join(parts, ","+inner) + "\n" + indent + end
}

func rewriteJSON(text []byte, was, now *tree.Node) ([]byte, error) {
	// A comment on the last line needs its line break.
	value, err := hujson.Parse(append(bytes.TrimRight(bytes.Clone(text), "\r\n"), '\n'))
	if err != nil {
		return nil, err
	}
	return mergeJSON(value, was, now, "").Pack(), nil
}

func mergeJSON(v hujson.Value, was, now *tree.Node, indent string) hujson.Value {
	if equal(was, now) {
		return v
	}
	// Without comments nothing is lost by laying a one-line value out anew.
	if !alike(was, now) || indent != "" && oneLine(v) {
		v.Value = hujson.Literal(layout(now, indent, false))
		return v
	}
	old, values := children(was), children(now)
	switch container := v.Value.(type) {
	case *hujson.Object:
		members, space := container.Members, spaceOf(container.Members[0].Name.BeforeExtra)
		container.Members = nil
		for i, from := range origins(was, now) {
			inner := indentOf(space, indent)
			member := hujson.ObjectMember{
				Name:  hujson.Value{BeforeExtra: space, Value: hujson.Literal(tree.AppendString(nil, now.Members[i].Key))},
				Value: freshJSON(values[i], hujson.Extra(" "), inner),
			}
			if from >= 0 {
				member = members[from]
				member.Value = mergeJSON(member.Value, old[from], values[i], inner)
			}
			container.Members = append(container.Members, member)
		}
	case *hujson.Array:
		items, space := container.Elements, spaceOf(container.Elements[0].BeforeExtra)
		container.Elements = nil
		for i, from := range origins(was, now) {
			item := freshJSON(values[i], space, indentOf(space, indent))
			if from >= 0 {
				item = mergeJSON(items[from], old[from], values[i], indentOf(space, indent))
			}
			container.Elements = append(container.Elements, item)
		}
	}
	return v
}

func oneLine(v hujson.Value) bool {
	bare := hujson.Value{Value: v.Value}
	return bare.IsStandard() && !bytes.Contains(bare.Pack(), []byte("\n"))
}

func freshJSON(n *tree.Node, before hujson.Extra, indent string) hujson.Value {
	return hujson.Value{BeforeExtra: before, Value: hujson.Literal(layout(n, indent, false))}
}

// spaceOf returns the white space that sets a new member beside the one that
// follows before.
func spaceOf(before hujson.Extra) hujson.Extra {
	i := bytes.LastIndexByte(before, '\n')
	if i < 0 {
		return hujson.Extra(" ")
	}
	line := before[i:]
	return bytes.Clone(line[:len(line)-len(bytes.TrimLeft(line, "\n \t"))])
}

func indentOf(space hujson.Extra, outer string) string {
	if inner, broken := strings.CutPrefix(string(space), "\n"); broken {
		return inner
	}
	return outer + step
}
