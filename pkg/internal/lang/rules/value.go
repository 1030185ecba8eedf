package rules

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Args is one call's arguments. They are checked and split only as far as rules
// read them, so an Args belongs to one goroutine.
type Args struct {
	Meter
	root           value
	checked, valid bool
}

// NewArgs wraps a JSON object. Nothing, or null, is the empty object.
func NewArgs(raw []byte) *Args {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 || string(raw) == "null" {
		raw = []byte("{}")
	}
	return &Args{root: value{raw: raw}}
}

// Valid reports whether the arguments are an object, in UTF-8, with no repeated key.
func (a *Args) Valid() bool {
	if !a.checked {
		a.checked, a.valid = true, a.root.raw[0] == '{' && a.spend(len(a.root.raw), 16) && jsontext.Value(a.root.raw).IsValid()
	}
	return a.valid
}

// value is a part of valid JSON.
type value struct {
	// raw is nil for a value that a record did not keep.
	raw  []byte
	key  []byte
	kids []value
	// read is the value as a number, once a rule has read it as one.
	read number
}

func (v *value) kind() tree.Kind {
	switch v.raw[0] {
	case '{':
		return tree.Object
	case '[':
		return tree.Array
	case '"':
		return tree.String
	case 't', 'f':
		return tree.Bool
	case 'n':
		return tree.Null
	default:
		return tree.Number
	}
}

func (v *value) text() string { return string(unquote(v.raw)) }

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	plain, _ := jsontext.AppendUnquote(nil, quoted) // Valid has seen it
	return plain
}

// children returns an object's members or an array's elements.
func (v *value) children() []value {
	if v.kids != nil {
		return v.kids
	}
	v.kids = make([]value, 0, 6)
	for rest := skipFiller(v.raw[1:]); len(rest) > 1; rest = skipFiller(rest) {
		var kid value
		if v.raw[0] == '{' {
			n := stringLength(rest)
			kid.key, rest = unquote(rest[:n]), skipFiller(rest[n:])
		}
		n := valueLength(rest)
		kid.raw, rest = rest[:n], rest[n:]
		v.kids = append(v.kids, kid)
	}
	return v.kids
}

// elements yields an array's elements. Those of a long one are not kept, since
// each would take up to forty times its size.
func (v *value) elements(yield func(int, *value) bool) {
	if v.kids != nil || len(v.raw) <= MaxRecordedBytes {
		for i := range v.children() {
			if !yield(i, &v.kids[i]) {
				return
			}
		}
		return
	}
	element := new(value)
	for i, rest := 0, skipFiller(v.raw[1:]); len(rest) > 1; i, rest = i+1, skipFiller(rest) {
		n := valueLength(rest)
		*element, rest = (value{raw: rest[:n]}), rest[n:]
		if !yield(i, element) {
			return
		}
	}
}

func skipFiller(b []byte) []byte {
	for b[0] <= ' ' || b[0] == ',' || b[0] == ':' {
		b = b[1:]
	}
	return b
}

func stringLength(b []byte) int {
	for i := 1; ; i++ {
		switch b[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
}

// valueLength measures the value that starts b, which goes on to its parent's end.
func valueLength(b []byte) int {
	depth := 0
	for i := 0; ; i++ {
		switch b[i] {
		case '"':
			i += stringLength(b[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return i
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
}
