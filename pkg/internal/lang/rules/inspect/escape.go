package inspect

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeAt reads the JSON escape at text[at], which is a backslash. If there is none its length is 0.
// No library does this for any text, nor says which bytes each character came from.
func escapeAt(text []byte, at int) (r rune, length int) {
	if at+1 == len(text) {
		return 0, 0
	}
	switch c := text[at+1]; c {
	case '"', '\\', '/':
		return rune(c), 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	}
	const unitLength = len(`\u0000`)
	r, ok := codeUnit(text[at:])
	switch {
	case !ok:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, unitLength
	}
	low, _ := codeUnit(text[at+unitLength:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return r, unitLength
	}
	return r, 2 * unitLength
}

func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' || slices.ContainsFunc(text[2:6], notHex) {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}

func notHex(c byte) bool { return c-'0' > 9 && c|0x20-'a' > 5 }

// escapeTest returns what says whether a place in text is just behind the backslash of an escape. Outside
// quotes a backslash is taken for itself, and so is a doubled one outside quotes that are escaped.
func escapeTest(text []byte) func(at int) bool {
	quotes := [2]int{bytes.Index(text, []byte(`\"`)), bytes.IndexByte(text, '"')}
	return func(at int) bool {
		backslashes := at - len(bytes.TrimRight(text[:at], `\`))
		if quote := quotes[backslashes%2]; backslashes == 0 || quote < 0 || quote > at {
			return false
		}
		_, length := escapeAt(text, at-1)
		return length > 0
	}
}

// nextEscape returns the first escape from a place on. If there is none, at is the text's end.
func nextEscape(text []byte, from int) (at int, r rune, length int) {
	for at = from; ; at++ {
		i := bytes.IndexByte(text[at:], '\\')
		if i < 0 {
			return len(text), 0, 0
		}
		at += i
		if r, length = escapeAt(text, at); length > 0 {
			return at, r, length
		}
	}
}

func appendUnescaped(plain, text []byte) []byte {
	for from := 0; ; {
		at, r, length := nextEscape(text, from)
		if plain = append(plain, text[from:at]...); length == 0 {
			return plain
		}
		plain, from = utf8.AppendRune(plain, r), at+length
	}
}

// escapedLine returns the first line with an escape, from the start of a line on. It is empty if there is none.
func escapedLine(text []byte, from int) (start, end int) {
	at, _, length := nextEscape(text, from)
	if length == 0 {
		return at, at
	}
	line, _, _ := bytes.Cut(text[at:], []byte("\n"))
	return from + bytes.LastIndexByte(text[from:at], '\n') + 1, at + len(line)
}

// cursor translates between places in a text and in its unescaped form. It only goes forward.
type cursor struct {
	text []byte
	// escaped and plain are one place in both forms, and next is the first escape from there on.
	escaped, plain, next int
	// length and width are the bytes of that escape in both forms, or 0 if there is none.
	length, width int
}

func newCursor(text []byte) *cursor {
	c := &cursor{text: text}
	c.pass()
	return c
}

// pass goes past the next escape.
func (c *cursor) pass() {
	c.plain, c.escaped = c.plain+c.next-c.escaped+c.width, c.next+c.length
	var r rune
	c.next, r, c.length = nextEscape(c.text, c.escaped)
	c.width = min(utf8.RuneLen(r), c.length)
}

// toEscaped takes a place that splits no character.
func (c *cursor) toEscaped(plain int) int {
	for c.length > 0 && plain > c.plain+c.next-c.escaped {
		c.pass()
	}
	return c.escaped + max(plain-c.plain, 0)
}

// toPlain moves a place inside an escape to its end if up is set, and else to its start.
func (c *cursor) toPlain(escaped int, up bool) int {
	for c.length > 0 && (escaped >= c.next+c.length || up && escaped > c.next) {
		c.pass()
	}
	return c.plain + max(min(escaped, c.next)-c.escaped, 0)
}

// placeEscaped moves finds from the unescaped form of text to text itself, which lies at offset.
func placeEscaped(finds []find, text []byte, offset int) {
	places := make([]*int, 0, 2*len(finds))
	for i := range finds {
		places = append(places, &finds[i].start, &finds[i].end)
	}
	slices.SortFunc(places, func(a, b *int) int { return *a - *b })
	c := newCursor(text)
	for _, place := range places {
		*place = offset + c.toEscaped(*place)
	}
}
