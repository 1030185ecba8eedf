package rewrite

import (
	"slices"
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

// children returns a container's values.
func children(n *tree.Node) []*tree.Node {
	values := slices.Clone(n.Items)
	for _, m := range n.Members {
		values = append(values, m.Value)
	}
	return values
}

func readJSON(text string) (*document, error) {
	value, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	d := newDocument(text, "//", `//.*|/\*(?s:.*?)\*/`)
	d.root = d.placeJSON(value)
	return d, nil
}

func (d *document) placeJSON(v hujson.Value) *place {
	p := &place{span: span{v.StartOffset, v.EndOffset}, slot: v.StartOffset}
	switch v := v.Value.(type) {
	case *hujson.Object:
		p.kind = tree.Object
		for _, m := range v.Members {
			key, _ := m.Name.Value.(hujson.Literal) // It is always a string.
			p.parts = append(p.parts, part{start: d.placeJSON(m.Name).start, key: key.String(), value: d.placeJSON(m.Value)})
		}
	case *hujson.Array:
		p.kind = tree.Array
		for _, item := range v.Elements {
			p.parts = append(p.parts, part{start: item.StartOffset, value: d.placeJSON(item)})
		}
	default:
		d.mask(p.span)
	}
	return p
}

// freshJSON spells a member, or a value if it has no key.
func freshJSON(c change, indent string) string {
	if c.key == nil {
		return layout(c.now, indent, false)
	}
	return string(tree.AppendString(nil, *c.key)) + ": " + layout(c.now, indent, false)
}
