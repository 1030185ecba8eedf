package syntax

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// maxExpansion bounds, in bytes, what aliases can make of a small file.
const maxExpansion = 8 << 20

type yamlReader struct {
	notes *tree.Reader
	name  string
	size  int
}

func parseYAML(name string, text []byte, notes *tree.Reader) *tree.Node {
	r := &yamlReader{notes: notes, name: name}
	if r.reportPasted(text) {
		return nil
	}
	var root *tree.Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.report(err)
			return nil
		}
		if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
			continue
		}
		if root != nil {
			notes.Errorf(r.pos(doc.Content[0]), "a second YAML document starts here; a file holds one")
			return nil
		}
		root = r.node(doc.Content[0], 0)
	}
	if root == nil {
		notes.Errorf(tree.Pos{File: name, Line: 1, Column: 1}, "the file is empty")
	}
	return root
}

// noBreakLayout matches a no-break space in a line's indentation, or after its
// dash or key. YAML reads it as text, so that a list becomes one long name.
var noBreakLayout = regexp.MustCompile(`^[ -]*(?:[\w"'*$.-]+: *)?\x{a0}`)

// reportPasted notes what text from a web page brings with it.
func (r *yamlReader) reportPasted(text []byte) (found bool) {
	at := tree.Pos{File: r.name}
	for line := range bytes.Lines(text) {
		at.Line, at.Column = at.Line+1, 1
		if bytes.HasPrefix(line, []byte("```")) {
			r.notes.Errorf(at, "this line is a Markdown code fence; remove it, and the one that closes it")
			return true
		}
		if layout := noBreakLayout.Find(line); layout != nil {
			at.Column, found = utf8.RuneCount(layout), true
			r.notes.Errorf(at, "replace the no-break space with a plain one")
		}
	}
	return found
}

func (r *yamlReader) pos(y *yaml.Node) tree.Pos {
	return tree.Pos{File: r.name, Line: y.Line, Column: y.Column}
}

func (r *yamlReader) report(err error) {
	at, message := tree.Pos{File: r.name, Line: 1, Column: 1}, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, at.Column = max(load.Mark.Line, 1), max(load.Mark.Column, 1)
		message = strings.TrimSpace(load.Message + " " + load.ContextMsg)
	}
	hint := ""
	if strings.Contains(message, "alias") || strings.Contains(message, "anchor") {
		hint = "; put quotes round a text that starts with *"
	} else if strings.Contains(message, "cannot start any token") {
		hint = "; indent with spaces, not tabs"
	}
	r.notes.Errorf(at, "this is not valid YAML: %s%s", tree.Clip(message), hint)
}

func (r *yamlReader) node(y *yaml.Node, depth int) *tree.Node {
	n := &tree.Node{Pos: r.pos(y)}
	if r.size > maxExpansion {
		return n
	}
	r.size += len(y.Value) + 16
	if r.size > maxExpansion || depth > tree.MaxDepth {
		r.notes.Errorf(n.Pos, "the file nests too deeply, or its aliases make it too large")
		r.size = maxExpansion + 1
		return n
	}
	switch y.Kind {
	case yaml.AliasNode:
		return r.node(y.Alias, depth+1)
	case yaml.MappingNode:
		r.mapping(n, y, depth)
	case yaml.SequenceNode:
		n.Kind = tree.Array
		for _, item := range y.Content {
			n.Items = append(n.Items, r.node(item, depth+1))
		}
	default:
		r.scalar(n, y)
	}
	return n
}

func (r *yamlReader) mapping(n *tree.Node, y *yaml.Node, depth int) {
	n.Kind = tree.Object
	var merged []*tree.Node
	for pair := range slices.Chunk(y.Content, 2) {
		key, value := pair[0], r.node(pair[1], depth+1)
		switch {
		case key.Kind != yaml.ScalarNode:
			r.notes.Errorf(r.pos(key), "a key must be plain text; put a text that starts with a brace in quotes")
		case key.ShortTag() != "!!merge":
			r.size += len(key.Value)
			n.Members = append(n.Members, tree.Member{Pos: r.pos(key), Key: key.Value, Value: value})
		case value.Kind == tree.Array:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	r.merge(n, merged)
}

// merge adds the members of <<, which yield to the mapping's own.
func (r *yamlReader) merge(n *tree.Node, sources []*tree.Node) {
	if len(sources) == 0 {
		return
	}
	taken := map[string]bool{}
	for _, source := range append([]*tree.Node{n}, sources...) {
		r.notes.Is(source, tree.Object, "what << merges")
		for _, m := range source.Members {
			if source != n && !taken[m.Key] {
				n.Members = append(n.Members, m)
			}
		}
		for _, m := range source.Members {
			taken[m.Key] = true
		}
	}
}

func (r *yamlReader) scalar(n *tree.Node, y *yaml.Node) {
	switch tag := y.ShortTag(); tag {
	case "!!null":
	case "!!bool":
		n.Kind, n.Text = tree.Bool, strings.ToLower(y.Value)
		if n.Text != "true" && n.Text != "false" {
			r.notes.Errorf(n.Pos, "write true or false, not %s", tree.Quote(y.Value))
		}
	case "!!int", "!!float":
		n.Kind, n.Text = tree.Number, jsonNumber(y.Value)
		if v := jsontext.Value(n.Text); !v.IsValid() || v.Kind() != '0' {
			r.notes.Errorf(n.Pos, "YAML readers disagree on the number %s; write it in plain decimal, or put quotes round it", tree.Quote(y.Value))
		}
	case "!!str", "!!timestamp":
		n.Kind, n.Text = tree.String, y.Value
	default:
		r.notes.Errorf(n.Pos, "the YAML tag %s is not supported; put quotes round the text", tree.Quote(tag))
	}
}

// jsonNumber respells +5, 1_000, .5 and 5. It leaves 010 and 0x10 invalid.
func jsonNumber(text string) string {
	text = strings.TrimSuffix(strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+"), ".")
	if strings.HasPrefix(text, ".") || strings.HasPrefix(text, "-.") {
		return strings.Replace(text, ".", "0.", 1)
	}
	return text
}
