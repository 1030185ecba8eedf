package syntax

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

type jsonReader struct {
	notes *tree.Reader
	text  []byte
	// at is the position of offset, which only moves forward.
	at     tree.Pos
	offset int
}

func parseJSON(name string, text []byte, notes *tree.Reader) *tree.Node {
	// A line comment at the very end needs its line ended.
	r := &jsonReader{notes: notes, text: append(text, '\n'), at: tree.Pos{File: name, Line: 1, Column: 1}}
	if offset := tooDeep(r.text); offset >= 0 {
		notes.Errorf(r.pos(offset), "the file nests more than %d levels deep", maxDepth)
		return nil
	}
	value, err := hujson.Parse(r.text)
	if err == nil {
		return r.node(value)
	}
	r.report(err)
	return nil
}

func (r *jsonReader) pos(offset int) tree.Pos {
	for offset = min(offset, len(r.text)); r.offset < offset; r.offset++ {
		if b := r.text[r.offset]; b == '\n' {
			r.at.Line, r.at.Column = r.at.Line+1, 1
		} else if utf8.RuneStart(b) {
			r.at.Column++
		}
	}
	return r.at
}

// report places a syntax error, which hujson locates only in its text, and in bytes.
func (r *jsonReader) report(err error) {
	line, column, offset := 1, 1, 0
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	for range line - 1 {
		offset += bytes.IndexByte(r.text[offset:], '\n') + 1
	}
	offset = min(offset+column-1, len(r.text))
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	message := strings.Trim(tree.Quote(strings.ReplaceAll(err.Error(), `"`, "")), `"`)
	r.notes.Errorf(r.pos(offset), "this is not valid JSON: %s%s", strings.ReplaceAll(message, `\\`, `\`), jsonHint(r.text[offset:], message))
}

func jsonHint(rest []byte, message string) string {
	next, _ := utf8.DecodeRune(rest)
	switch {
	case strings.ContainsRune("“”‘’'", next):
		return `; use straight double quotes (")`
	case next == '\u00a0':
		return "; replace the no-break space with a plain one"
	case next == '#':
		return "; a comment starts with //"
	case strings.Contains(message, "EOF"):
		return "; a quote, bracket or brace is not closed"
	case strings.Contains(message, "expecting ','"):
		return "; is a comma missing before this?"
	case next == '"' && strings.Contains(message, `\`):
		return `; write a backslash as \\`
	case strings.Contains(message, "invalid literal"):
		return "; keys and strings take double quotes"
	default:
		return ""
	}
}

func (r *jsonReader) node(v hujson.Value) *tree.Node {
	n := &tree.Node{Pos: r.pos(v.StartOffset)}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.Kind = tree.Object
		for _, m := range v.Members {
			key := r.node(m.Name)
			n.Members = append(n.Members, tree.Member{Pos: key.Pos, Key: key.Text, Value: r.node(m.Value)})
		}
	case *hujson.Array:
		n.Kind = tree.Array
		for _, item := range v.Elements {
			n.Items = append(n.Items, r.node(item))
		}
	case hujson.Literal:
		r.literal(n, v)
	}
	return n
}

func (r *jsonReader) literal(n *tree.Node, v hujson.Literal) {
	switch v.Kind() {
	case '"':
		text, err := jsontext.AppendUnquote(nil, []byte(v))
		if err != nil {
			r.notes.Errorf(n.Pos, "the string holds half of a Unicode surrogate pair")
		}
		n.Kind, n.Text = tree.String, string(text)
	case '0':
		n.Kind, n.Text = tree.Number, string(v)
	case 't', 'f':
		n.Kind, n.Text = tree.Bool, string(v)
	}
}

// tooDeep returns the offset at which nesting passes maxDepth, or -1. The
// parser recurses without a bound of its own.
func tooDeep(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(rest, []byte("//")):
			i += bytes.IndexByte(rest, '\n')
		case bytes.HasPrefix(rest, []byte("/*")):
			end := bytes.Index(rest[2:], []byte("*/"))
			if end < 0 {
				return -1
			}
			i += end + len("/*/")
		case rest[0] == '{' || rest[0] == '[':
			if depth++; depth > maxDepth {
				return i
			}
		case rest[0] == '}' || rest[0] == ']':
			depth--
		}
	}
	return -1
}
