package mcp

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var errTrailing = errors.New("more follows the message")

// scanners only saves allocations; it carries nothing from one use to the next.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scanner walks one JSON text once, handing out slices of it.
type scanner struct {
	src []byte
	buf bytes.Buffer
	dec jsontext.Decoder
}

// strictness says whether repeated keys and invalid UTF-8 are errors.
type strictness bool

const (
	strict  strictness = true
	lenient strictness = false
)

// scan runs walk, which must consume one value, over src.
func scan(src []byte, mode strictness, walk func(*scanner) error) error {
	s, _ := scanners.Get().(*scanner)
	defer s.release()
	s.src, s.buf = src, *bytes.NewBuffer(src)
	s.dec.Reset(&s.buf, jsontext.AllowDuplicateNames(mode == lenient), jsontext.AllowInvalidUTF8(mode == lenient))
	if err := walk(s); err != nil {
		return err
	}
	if len(bytes.TrimLeft(src[s.offset():], " \t\r\n")) > 0 {
		return errTrailing
	}
	return nil
}

// release drops a scanner that met a large text, as its tables of keys stay grown.
func (s *scanner) release() {
	if len(s.src) > 64<<10 {
		return
	}
	s.src, s.buf = nil, bytes.Buffer{}
	s.dec.Reset(&s.buf)
	scanners.Put(s)
}

func (s *scanner) offset() int { return int(s.dec.InputOffset()) }

func (s *scanner) peek() jsontext.Kind { return s.dec.PeekKind() }

// next returns the offset at which the coming value starts.
func (s *scanner) next() int {
	return len(s.src) - len(bytes.TrimLeft(s.src[s.offset():], " \t\r\n:,"))
}

// since returns the text consumed from start on.
func (s *scanner) since(start int) []byte { return s.src[start:s.offset():s.offset()] }

func (s *scanner) value() ([]byte, error) {
	v, err := s.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	return s.since(s.offset() - len(v)), nil
}

func (s *scanner) skip() error {
	_, err := s.dec.ReadValue()
	return err
}

// object calls member, which must consume the value, with each unquoted key of
// the object that comes next.
func (s *scanner) object(member func(key []byte) error) error {
	return s.sequence('}', func() error {
		key, err := s.value()
		if err != nil {
			return err
		}
		return member(unquote(key))
	})
}

// sequence calls item, which must consume it, for each item up to end.
func (s *scanner) sequence(end jsontext.Kind, item func() error) error {
	if _, err := s.dec.ReadToken(); err != nil {
		return err
	}
	for s.peek() != end {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := s.dec.ReadToken()
	return err
}

// unquote returns the text of a string token that has been scanned.
func unquote(token []byte) []byte {
	if bytes.IndexByte(token, '\\') < 0 {
		return token[1 : len(token)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, token) // invalid UTF-8 becomes U+FFFD
	return text
}

func appendQuoted(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // invalid UTF-8 becomes U+FFFD
	return dst
}

func isString(v []byte) bool { return len(v) > 0 && v[0] == '"' }
func isObject(v []byte) bool { return len(v) > 0 && v[0] == '{' }
func isNumber(v []byte) bool { return len(v) > 0 && (v[0] == '-' || '0' <= v[0] && v[0] <= '9') }
func isAbsent(v []byte) bool { return len(v) == 0 || v[0] == 'n' }

// textOf returns a string value's text, and "" for any other value.
func textOf(v []byte) string {
	if !isString(v) {
		return ""
	}
	return string(unquote(v))
}

// resembles returns the known name that a lenient parser could take key for, or
// "". Such parsers ignore case, fold Unicode, drop invisible characters, or stop
// at a NUL. Known names are ASCII.
func resembles(key []byte, known ...string) string {
	if !isPlain(key) {
		if head, _, cut := bytes.Cut(key, []byte{0}); cut {
			if name := resembles(head, known...); name != "" {
				return name
			}
		}
		key = bytes.Map(foldRune, key)
	}
	for _, name := range known {
		if len(key) == len(name) && strings.EqualFold(string(key), name) {
			return name
		}
	}
	return ""
}

func isPlain(key []byte) bool {
	for _, c := range key {
		if c <= ' ' || c >= utf8.RuneSelf-1 {
			return false
		}
	}
	return true
}

// foldRune goes through upper case so that ſ, ı and the Kelvin sign all fold.
func foldRune(r rune) rune {
	if unicode.IsControl(r) || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// tooDeep reports whether JSON text nests deeper than MaxDepth.
func tooDeep(src []byte) bool {
	if bytes.Count(src, []byte("{"))+bytes.Count(src, []byte("[")) <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(src) && depth <= MaxDepth; i++ {
		switch c := src[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == '{' || c == '['):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth > MaxDepth
}

// ReadAll reads r to its end, or fails with [ErrTooLarge] past limit bytes. size
// is the announced length, or -1; memory follows what arrives, not what was announced.
func ReadAll(r io.Reader, size int64, limit int) ([]byte, error) {
	if size > int64(limit) {
		return nil, ErrTooLarge
	}
	if size < 0 {
		size = 511
	}
	buf := make([]byte, 0, min(size, 64<<10)+1)
	for {
		n, err := r.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		switch {
		case len(buf) > limit:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return buf, nil
		case err != nil:
			return nil, err
		case len(buf) < cap(buf):
		case int64(len(buf)) <= size:
			buf = append(make([]byte, 0, min(4*len(buf), int(size)+1)), buf...)
		default:
			buf = append(make([]byte, 0, min(2*len(buf), limit+1)), buf...)
		}
	}
}
