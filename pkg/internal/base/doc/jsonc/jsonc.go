// Package jsonc reads JSON as people write it, with comments and trailing commas,
// and says where each value and each mistake is. Its nesting is bounded, so no
// text can exhaust the stack. JSON that Tollgate stored is read by tree.ParseJSON.
package jsonc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Error is the first place at which a text is not JSON.
type Error struct {
	tree.Pos
	// Cause may quote the text, which may hold a secret.
	Cause string
	// Next is the character at that place.
	Next rune
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// File is what a text says.
type File struct {
	Root *tree.Node
	// HalfSurrogates are the strings in which half of a surrogate pair was read as U+FFFD.
	HalfSurrogates []tree.Pos
}

// Parse reads UTF-8 text with any line ending. Its positions carry name.
func Parse(name string, text []byte) (File, *Error) {
	r := newReader(name, text)
	value, err := r.parse()
	if err != nil {
		return File{}, err
	}
	root := r.node(value)
	return File{root, r.halfSurrogates}, nil
}

// Standardize returns the text as plain JSON, with every value spelled as it was.
func Standardize(text []byte) ([]byte, *Error) {
	value, err := newReader("", text).parse()
	if err != nil {
		return nil, err
	}
	value.Standardize()
	return value.Pack(), nil
}

// End returns the position that follows text.
func End(name string, text []byte) tree.Pos {
	r := newReader(name, text)
	return r.cursor.At(len(r.text) - 1)
}

type reader struct {
	text           []byte
	cursor         *tree.Cursor
	halfSurrogates []tree.Pos
}

func newReader(name string, text []byte) *reader {
	// A line comment at the very end needs its line ended.
	text = []byte(plain.UnixLines(string(text)) + "\n")
	return &reader{text: text, cursor: tree.NewCursor(name, text)}
}

func (r *reader) parse() (hujson.Value, *Error) {
	if offset := tooDeep(r.text); offset >= 0 {
		return hujson.Value{}, r.errorAt(offset, fmt.Sprintf("the file nests more than %d levels deep", tree.MaxDepth))
	}
	value, err := hujson.Parse(r.text)
	if err != nil {
		return value, r.errorAt(r.offsetOf(err), cmp.Or(errors.Unwrap(err), err).Error())
	}
	return value, nil
}

func (r *reader) errorAt(offset int, cause string) *Error {
	next, _ := utf8.DecodeRune(r.text[offset:])
	return &Error{r.cursor.At(offset), cause, next}
}

// offsetOf places a syntax error, which hujson locates only in its message.
func (r *reader) offsetOf(err error) int {
	line, column, offset := 1, 1, 0
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	for range line - 1 {
		offset += bytes.IndexByte(r.text[offset:], '\n') + 1
	}
	return min(offset+column-1, len(r.text))
}

func (r *reader) node(v hujson.Value) *tree.Node {
	n := &tree.Node{Pos: r.cursor.At(v.StartOffset)}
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

func (r *reader) literal(n *tree.Node, v hujson.Literal) {
	switch v.Kind() {
	case '"':
		text, err := jsontext.AppendUnquote(nil, []byte(v))
		if err != nil {
			r.halfSurrogates = append(r.halfSurrogates, n.Pos)
		}
		n.Kind, n.Text = tree.String, string(text)
	case '0':
		n.Kind, n.Text = tree.Number, string(v)
	case 't', 'f':
		n.Kind, n.Text = tree.Bool, string(v)
	}
}

// tooDeep returns the offset at which nesting passes tree.MaxDepth, or -1. The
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
			depth++
			if depth > tree.MaxDepth {
				return i
			}
		case rest[0] == '}' || rest[0] == ']':
			depth--
		}
	}
	return -1
}
