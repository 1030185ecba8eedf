package mcp

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Paths picks values out of JSON texts, and gives each a role. The zero R is no role.
type Paths[R comparable] struct {
	role   R
	keys   []string
	inside map[string]*Paths[R]
}

// anyStep, in a path, stands for every item of an array and every member of an object.
const anyStep = "*"

// NewPaths takes the paths of each role, as keys with spaces between them.
func NewPaths[R comparable](roles map[R][]string) *Paths[R] {
	root := &Paths[R]{}
	for role, paths := range roles {
		for _, path := range paths {
			at := root
			for key := range strings.FieldsSeq(path) {
				at = at.step(key)
			}
			at.role = role
		}
	}
	return root
}

func (p *Paths[R]) step(key string) *Paths[R] {
	if p.inside == nil {
		p.inside = map[string]*Paths[R]{}
	}
	if p.inside[key] == nil {
		p.inside[key], p.keys = &Paths[R]{}, append(p.keys, key)
	}
	return p.inside[key]
}

// A rewriting may add maxGrowth bytes to a text, where each replacement counts as patchBytes more.
const maxGrowth, patchBytes = 4 << 20, 64

// Rewrite returns data with each picked value replaced, unless replace returns nil, and all
// else byte for byte. It picks every spelling and repetition of a key, so that no parser
// finds a value that was passed over. It fails with [ErrTooLarge] if the text would grow too much.
func (p *Paths[R]) Rewrite(data []byte, replace func(role R, value []byte) []byte) ([]byte, error) {
	var patches []patch
	growth := 0
	err := scan(data, lenient, func(s *scanner) error {
		return p.walk(s, func(role R, value []byte) {
			if growth > maxGrowth {
				return
			}
			if text := replace(role, value); text != nil {
				growth += max(len(text)-len(value), 0) + patchBytes
				patches = append(patches, patch{span{s.offset() - len(value), s.offset()}, text})
			}
		})
	})
	switch {
	case err != nil:
		return nil, ErrNotMessage
	case growth > maxGrowth:
		return nil, ErrTooLarge
	}
	return patched(data, patches), nil
}

func (p *Paths[R]) walk(s *scanner, visit func(R, []byte)) error {
	var none R
	switch {
	case p == nil:
	case p.role != none:
		value, err := s.value()
		if err == nil {
			visit(p.role, value)
		}
		return err
	case s.peek() == '[':
		return s.sequence(']', func() error { return p.inside[anyStep].walk(s, visit) })
	case s.peek() == '{':
		return s.object(func(key []byte) error {
			next := p.inside[resembles(key, p.keys...)]
			if next == nil {
				next = p.inside[anyStep]
			}
			return next.walk(s, visit)
		})
	}
	return s.skip()
}

// Lookup returns the value at a path of keys in a valid JSON value, or nil.
func Lookup(value []byte, path ...string) jsontext.Value {
	for _, name := range path {
		value, _ = find(value, name)
	}
	return value
}

// Text returns the text of a valid JSON string, and "" for any other value.
func Text(value []byte) string { return textOf(value) }

// Quote returns text as a JSON string.
func Quote(text string) []byte { return appendQuoted(nil, text) }

// With returns a valid JSON value with member at path, in place of whatever was there.
// What is no object along the way becomes one.
func With(value, member []byte, path ...string) []byte {
	if len(path) == 0 {
		return member
	}
	inner := With(Lookup(value, path[0]), member, path[1:]...)
	open := []byte("{")
	if rest := Without(bytes.TrimSpace(value), path[0]); isObject(rest) {
		open = append(open, bytes.TrimSpace(rest[1:len(rest)-1])...)
	}
	return append(append(appendItem(open, append(Quote(path[0]), ':')), inner...), '}')
}

// Rewritten returns the strict reading of body, as a message of the same HTTP request as m.
func (m *Message) Rewritten(body []byte) (*Message, *Refusal) {
	rewritten, refusal := Parse(body)
	if refusal == nil && m != nil {
		rewritten.Modern, rewritten.Accept = m.Modern, m.Accept
	}
	return rewritten, refusal
}

// WithID returns the body of the request m under another id.
func (m *Message) WithID(id []byte) []byte {
	old, start := find(m.Body, "id")
	return patched(m.Body, []patch{{span{start, start + len(old)}, id}})
}

// Subject returns what an Mcp-Name header has to say of the message.
func (m *Message) Subject() string { return textOf(m.subject) }

// ProgressToken returns the one in m, which may be nil, or nil.
func (m *Message) ProgressToken() []byte {
	if m == nil {
		return nil
	}
	return m.progressToken
}

// TokenText returns one text for all spellings of a string, and a number as it is written.
func TokenText(token []byte) string {
	if isString(token) {
		return `"` + textOf(token)
	}
	return string(token)
}
