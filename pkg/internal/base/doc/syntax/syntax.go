// Package syntax reads a file as people save it into a tree with positions: JSON
// with comments and trailing commas, or YAML, in any encoding of a textfile.Document.
// What it cannot read exactly, it reports with a line and column.
package syntax

import (
	"bytes"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
)

// Parse returns the file's tree and its text as UTF-8. The tree is nil if it
// noted an error.
func Parse(name string, data []byte, notes *tree.Reader) (*tree.Node, []byte) {
	start, before := tree.Pos{File: name, Line: 1, Column: 1}, len(notes.Errors)
	text, err := textfile.Decode(data, textfile.Document)
	if err != nil {
		notes.Errorf(start, "%v", err)
		return nil, nil
	}
	var root *tree.Node
	if IsJSON(text) {
		root = parseJSON(name, text, notes)
	} else {
		root = parseYAML(name, []byte(plain.UnixLines(string(text))), notes)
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
