package rewrite

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// yamlPlacer follows the library's tree through the text. The library says where a
// value starts and what it holds, from which its end follows.
type yamlPlacer struct {
	*document
	// at is the end of what has been placed.
	at int
	// offset is that of line and column.
	offset, line, column int
}

func readYAML(text string) (*document, error) {
	root, err := rootYAML(text)
	if err != nil {
		return nil, err
	}
	r := &yamlPlacer{document: newDocument(text, "#", `#.*`), line: 1, column: 1}
	r.root = r.place(root)
	return r.document, nil
}

// rootYAML passes over empty documents.
func rootYAML(text string) (*yaml.Node, error) {
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && doc.Content[0].ShortTag() != "!!null" {
			return doc.Content[0], nil
		}
	}
}

// HasAlias reports whether a text is YAML in which one value stands for another.
func HasAlias(text string) bool {
	root, err := rootYAML(text)
	return err == nil && hasAlias(root)
}

func hasAlias(y *yaml.Node) bool {
	return y.Kind == yaml.AliasNode || slices.ContainsFunc(y.Content, hasAlias)
}

// yamlBreaks are what the library counts lines by.
const yamlBreaks = "\n\u0085\u2028\u2029"

// startOf returns the offset of a node. Nodes must be asked for in their order.
func (r *yamlPlacer) startOf(y *yaml.Node) int {
	for r.offset < len(r.text) && (r.line < y.Line || r.line == y.Line && r.column < y.Column) {
		c, size := utf8.DecodeRuneInString(r.text[r.offset:])
		r.offset, r.column = r.offset+size, r.column+1
		if strings.ContainsRune(yamlBreaks, c) {
			r.line, r.column = r.line+1, 1
		}
	}
	return r.offset
}

var (
	yamlProperty = regexp.MustCompile(`^(?:!<[^>]*>|[&!][^\s,\[\]{}]*)`)
	yamlQuoted   = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
)

func (r *yamlPlacer) place(y *yaml.Node) *place {
	p := &place{slot: r.at}
	empty := y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
	if !empty {
		r.at = max(r.at, r.startOf(y))
	}
	for _, has := range []bool{y.Anchor != "", y.Style&yaml.TaggedStyle != 0} {
		if !has {
			continue
		}
		start := r.next(r.at)
		property := yamlProperty.FindString(r.text[start:])
		r.at, p.slot = start+len(property), start+len(property)
		if strings.HasPrefix(property, "!") {
			p.tag = span{start, r.at}
		}
	}
	if !empty {
		r.at = r.next(r.at)
	}
	p.start = r.at
	if y.Kind == yaml.MappingNode || y.Kind == yaml.SequenceNode {
		r.container(p, y)
	} else {
		r.scalar(y)
	}
	p.end = r.at
	return p
}

func (r *yamlPlacer) scalar(y *yaml.Node) {
	start := r.at
	switch {
	case y.Kind == yaml.AliasNode:
		r.passLetters("*" + y.Value)
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		r.at += len(yamlQuoted.FindString(r.text[r.at:]))
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		header, _, _ := strings.Cut(r.text[r.at:], "\n")
		r.at += len(header)
		r.passLetters(y.Value)
		start, r.openEnds[r.at] = min(start+len(header)+1, r.at), true
	default:
		r.passLetters(y.Value)
	}
	r.mask(span{start, r.at})
}

// passLetters passes a scalar without escapes, which differs from its value only in white space.
func (r *yamlPlacer) passLetters(value string) {
	for word := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(" \t"+yamlBreaks, c) }) {
		if i := strings.Index(r.text[r.at:], word); i >= 0 {
			r.at += i + len(word)
		}
	}
}

func (r *yamlPlacer) container(p *place, y *yaml.Node) {
	kind, brackets, each := tree.Array, "[]", 1
	if y.Kind == yaml.MappingNode {
		kind, brackets, each = tree.Object, "{}", 2
	}
	p.block = y.Style&yaml.FlowStyle == 0
	r.at = r.past(r.at, brackets[:1])
	bracketed := r.at > p.start
	for nodes := range slices.Chunk(y.Content, each) {
		if len(p.parts) > 0 {
			r.at = r.past(r.at, ",")
		}
		p.parts = append(p.parts, r.part(nodes, p.block))
	}
	if bracketed {
		r.at = r.past(r.past(r.at, ","), brackets[1:])
	}
	// The pair in [key: value] has no room for a second.
	if bracketed || p.block {
		p.kind = kind
	}
}

// part places an item, or a key and its value.
func (r *yamlPlacer) part(nodes []*yaml.Node, inBlock bool) part {
	written, bare := part{start: r.next(r.at)}, false
	if len(nodes) == 2 {
		written.key = nodes[0].Value
		key := r.place(nodes[0])
		r.at = r.past(r.at, ":")
		bare = r.at == key.end
	} else if inBlock {
		r.at = r.past(r.at, "-")
	}
	written.value = r.place(nodes[len(nodes)-1])
	written.value.inBlock, written.value.bare = inBlock, bare
	return written
}

// yamlStep returns by how much the text indents a mapping.
func (d *document) yamlStep() int {
	for _, written := range d.root.parts {
		if p := written.value; p.block && p.kind == tree.Object {
			return max(len(d.indent(p.start))-len(d.indent(written.start)), 1)
		}
	}
	return len(step)
}

// alone returns a list or an object that holds only a new part.
func alone(c change) *tree.Node {
	if c.key == nil {
		return &tree.Node{Kind: tree.Array, Items: []*tree.Node{c.now}}
	}
	return (&tree.Node{Kind: tree.Object}).Add(*c.key, c.now)
}

// blockYAML returns the lines of a list or an object, each after a line break.
func (d *document) blockYAML(n *tree.Node, column int) string {
	return strings.ReplaceAll("\n"+dumpYAML(nodeYAML(n), d.yamlStep()), "\n", "\n"+strings.Repeat(" ", column))
}

// flowYAML returns a value or a member as it stands between brackets.
func flowYAML(c change) string { return withoutBrackets(nodeYAML(alone(c))) }

func quotedYAML(s string, quote byte) string {
	y := stringYAML(s)
	if quote == '"' {
		y.Style = yaml.DoubleQuotedStyle
	} else if y.Style == 0 {
		y.Style = yaml.SingleQuotedStyle
	}
	return withoutBrackets(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{y}})
}

func withoutBrackets(y *yaml.Node) string {
	y.Style = yaml.FlowStyle
	text := dumpYAML(y, len(step))
	return text[1 : len(text)-1]
}

func dumpYAML(y *yaml.Node, indent int) string {
	// It cannot fail: the nodes hold UTF-8, and the indentation is one that the library takes.
	text, _ := yaml.Dump(y, yaml.WithV3Defaults(), yaml.WithIndent(min(max(indent, 2), 8)), yaml.WithLineWidth(-1))
	return strings.TrimSuffix(string(text), "\n")
}

// stringYAML keeps a string on one line.
func stringYAML(s string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if s == "<<" || strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsPrint(c) }) {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}

func nodeYAML(n *tree.Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.SequenceNode}
	switch n.Kind {
	case tree.String:
		return stringYAML(n.Text)
	case tree.Object:
		y.Kind = yaml.MappingNode
		for _, m := range n.Members {
			y.Content = append(y.Content, stringYAML(m.Key), nodeYAML(m.Value))
		}
	case tree.Array:
		for _, item := range n.Items {
			y.Content = append(y.Content, nodeYAML(item))
		}
	default:
		y.Kind, y.Value = yaml.ScalarNode, string(n.JSON())
	}
	return y
}
