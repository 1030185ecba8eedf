// Package textfile turns a file that a user brings into UTF-8 text. A byte-order
// mark chooses UTF-8 or UTF-16. What cannot be read exactly is an error that names
// the cause.
package textfile

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Kind says what a file may be, beyond UTF-8 and what a byte-order mark names.
type Kind int

const (
	// Exact allows nothing more. It is for files that hold secrets or commands,
	// in which a wrong guess would not show.
	Exact Kind = iota
	// Document also allows UTF-16 with no mark, Windows-1252, a repeated mark, and
	// the Ctrl-Z with which DOS tools end a file.
	Document
)

// The reasons why a file cannot be read.
var (
	ErrBinary  = errors.New("this is not a text file; save it as UTF-8")
	ErrDamaged = errors.New("the file is not all in one encoding that can be read; save it as UTF-8")
)

// MaxEncoded returns the most bytes that a file can have whose text has this many.
func MaxEncoded(textBytes int) int { return 2*textBytes + 2 }

// Decode returns a file's text. With an error it returns the text too, in which
// what could not be read is U+FFFD or is left as it was.
func Decode(data []byte, kind Kind) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked(data, kind)), data)
	// A decoder's only complaint is the U+FFFD that it writes. Invalid UTF-8 counts as one.
	readAsWritten := utf8.Valid(data) && bytes.HasSuffix(data, text)
	replaced := !readAsWritten && bytes.ContainsRune(text, utf8.RuneError)
	if kind == Document {
		text = bytes.TrimSuffix(bytes.TrimLeft(text, "\uFEFF"), []byte{0x1a})
	}
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return text, ErrBinary
	case err != nil || replaced:
		return text, ErrDamaged
	default:
		return text, nil
	}
}

// unmarked returns the decoder for a file that has no byte-order mark.
func unmarked(data []byte, kind Kind) transform.Transformer {
	multibyte := func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }
	switch {
	case kind == Exact || len(data) < 2:
		return transform.Nop
	case data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case utf8.Valid(data) || bytes.ContainsFunc(data, multibyte):
		return transform.Nop
	default:
		return charmap.Windows1252.NewDecoder()
	}
}
