package rules

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/match"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Args is one call's arguments. They are checked and split only as far as rules
// read them, so an Args belongs to one goroutine.
type Args struct {
	// Meter pays for all that is judged. Once it has stopped, no judgment means anything.
	work.Meter
	Facts          Facts
	root           value
	checked, valid bool
	// forgotten is set if a record did not keep some of the values.
	forgotten bool
	// skimming leaves out regular expressions and globs, whose results are then Unknown.
	skimming bool
	last     lastText
	// composed holds the starts of the long strings that have proved to be in NFC.
	composed map[*byte]bool
	machine  match.Machine
	// searched is nil until a condition has searched for something.
	searched *searched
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
	if !a.checked && a.Spend(len(a.root.raw), priceValidate) {
		a.checked, a.valid = true, a.root.raw[0] == '{' && jsontext.Value(a.root.raw).IsValid()
	}
	return a.valid
}

// Skim runs fn while the costly conditions, regular expressions and globs, are Unknown.
// Whatever is True or False without them is the same with them.
func (a *Args) Skim(fn func()) {
	was := a.skimming
	a.skimming = true
	fn()
	a.skimming = was
}

// offsetOf returns where a part of the arguments starts. All share their memory, and none is clipped.
func (a *Args) offsetOf(part []byte) int { return cap(a.root.raw) - cap(part) }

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

// children returns an object's members or an array's elements, or none if the meter stops.
func (a *Args) children(v *value) []value {
	if v.kids != nil || !a.Spend(1, 2*priceMember+2*priceSplit*len(v.raw)) {
		return v.kids
	}
	count := 0
	for rest := skipFiller(v.raw[1:]); len(rest) > 1; count++ {
		_, _, rest = v.next(rest)
	}
	if !a.Spend(count, priceMember) {
		return nil
	}
	v.kids = make([]value, count)
	for i, rest := 0, skipFiller(v.raw[1:]); i < count; i++ {
		kid := &v.kids[i]
		if kid.key, kid.raw, rest = v.next(rest); kid.key != nil {
			kid.key = unquote(kid.key)
		}
	}
	return v.kids
}

// next splits the first child, and its quoted key if it has one, from the rest of v.
func (v *value) next(rest []byte) (key, raw, after []byte) {
	if v.raw[0] == '{' {
		n := stringLength(rest)
		key, rest = rest[:n], skipFiller(rest[n:])
	}
	n := valueLength(rest)
	return key, rest[:n], skipFiller(rest[n:])
}

// elements yields an array's elements until the meter stops. In long arguments they
// are not kept, since each would take up to forty times its size.
func (a *Args) elements(v *value) iter.Seq2[int, *value] {
	return func(yield func(int, *value) bool) {
		if v.kids != nil || len(a.root.raw) <= MaxRecordedBytes {
			for i := range a.children(v) {
				if !a.Spend(1, priceElement) || !yield(i, &v.kids[i]) {
					return
				}
			}
			return
		}
		element, rest := new(value), skipFiller(v.raw[1:])
		for i, left := 0, len(v.raw); len(rest) > 1; i, left = i+1, len(rest) {
			*element = value{}
			_, element.raw, rest = v.next(rest)
			if !a.Spend(1, priceElement+priceSplit*(left-len(rest))) || !yield(i, element) {
				return
			}
		}
		if element.raw == nil {
			a.Spend(len(v.raw), priceSplit)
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
