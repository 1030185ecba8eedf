package tree

import "unicode/utf8"

// Cursor turns offsets in a text, whose lines end in \n, into positions. It only
// moves forward, so placing every value of a file takes one pass.
type Cursor struct {
	text   []byte
	at     Pos
	offset int
}

// NewCursor returns a cursor at the start of the named file's text.
func NewCursor(name string, text []byte) *Cursor {
	return &Cursor{text: text, at: Pos{File: name, Line: 1, Column: 1}}
}

// At moves on to offset, unless it is past it, and returns its position.
func (c *Cursor) At(offset int) Pos {
	for ; c.offset < offset; c.offset++ {
		if b := c.text[c.offset]; b == '\n' {
			c.at.Line, c.at.Column = c.at.Line+1, 1
		} else if utf8.RuneStart(b) {
			c.at.Column++
		}
	}
	return c.at
}
