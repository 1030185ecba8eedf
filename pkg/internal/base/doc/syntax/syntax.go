// Package syntax reads a file as people save it into a tree with positions: JSON
// with comments and trailing commas, or YAML, in UTF-8, UTF-16 or Windows-1252.
// What it cannot read exactly, it reports with a line and column.
package syntax

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// maxDepth bounds nesting, and with it the recursion of all that reads the tree.
const maxDepth = 128

// Parse returns the file's tree and its text as UTF-8. The tree is nil if it
// noted an error.
func Parse(name string, data []byte, notes *tree.Reader) (*tree.Node, []byte) {
	start, before := tree.Pos{File: name, Line: 1, Column: 1}, len(notes.Errors)
	text, err := toUTF8(data)
	if err != nil {
		notes.Errorf(start, "%v", err)
		return nil, nil
	}
	lines := []byte(plain.UnixLines(string(text)))
	var root *tree.Node
	if IsJSON(lines) {
		root = parseJSON(name, lines, notes)
	} else {
		root = parseYAML(name, lines, notes)
	}
	if len(notes.Errors) > before {
		return nil, text
	}
	return root, text
}

// IsJSON reports whether Parse reads this UTF-8 text as JSON, and not as YAML.
func IsJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && bytes.ContainsAny(text[:1], "{[/")
}

func toUTF8(data []byte) ([]byte, error) {
	if enc := encodingOf(data); enc != nil {
		var err error
		if data, err = enc.NewDecoder().Bytes(data); err != nil || bytes.ContainsRune(data, utf8.RuneError) {
			return nil, errors.New("the file's encoding cannot be read; save it as UTF-8")
		}
	}
	// DOS tools end a file with Ctrl-Z.
	data = bytes.TrimSuffix(bytes.TrimLeft(data, "\uFEFF"), []byte{0x1a})
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("this is not a text file; save it as UTF-8")
	}
	if !utf8.Valid(data) {
		return nil, errors.New("the file mixes UTF-8 with another encoding; save it as UTF-8")
	}
	return data, nil
}

// encodingOf returns nil for UTF-8, even where that is damaged.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data), bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }):
		return nil
	default:
		return charmap.Windows1252
	}
}
