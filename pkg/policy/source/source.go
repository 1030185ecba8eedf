// Package source reads a policy as people write it: JSON with comments and
// trailing commas, or YAML, in the usual encodings, in Tollgate's dialect or
// Intercept's. It reports up to 1,000 mistakes at once, each with its place, and
// ignores nothing: a file that it accepts means what it says.
package source

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Options says where a text came from. The zero value works.
type Options struct {
	// Name is the file's name in diagnostics.
	Name string
	// Include returns an included file. Its path has forward slashes and, unless
	// absolute, starts from the policy's folder. If nil, includes are errors.
	Include func(path string) ([]byte, error)
}

// File is a valid policy.
type File struct {
	// JSON is the canonical form, with includes folded in: what policy.Compile
	// takes, and itself a policy that Parse reads to the same JSON.
	JSON []byte
	// Text is the author's text, as UTF-8.
	Text []byte
	// Includes holds each included file, as UTF-8, by the path that Include was asked for.
	Includes map[string][]byte
	Policy   *policy.Policy
	Warnings []Diagnostic
}

// Parse reads a policy. Its error is a Diagnostics.
func Parse(text []byte, opts Options) (*File, error) {
	p := &parser{opts: opts, file: &File{}}
	var doc *rules.Document
	root, utf8Text := p.document(opts.Name, text, false)
	if root != nil {
		p.fold(root, []string{filepath.Base(opts.Name)})
		doc = rules.Read(root, &p.Reader)
	}
	if doc == nil {
		return nil, diagnostics(p.Errors, opts.Name)
	}
	doc.Lint(&p.Reader)
	f := p.file
	f.JSON, f.Text, f.Warnings = root.JSON(), utf8Text, diagnostics(p.Warnings, opts.Name)
	var err error
	if len(f.JSON) > maxFoldedBytes {
		err = errTooLarge
	} else if f.Policy, err = policy.Compile(f.JSON); err == nil {
		return f, nil
	}
	return nil, Diagnostics{{File: opts.Name, Line: 1, Column: 1, Message: err.Error()}}
}

// ReadFile reads the policy at path, and its includes from beside it.
func ReadFile(path string) (*File, error) {
	text, err := readBounded(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return Parse(text, Options{Name: path, Include: func(included string) ([]byte, error) {
		included = filepath.FromSlash(included)
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		return readBounded(included)
	}})
}

// readBounded reads just enough of an oversized file for Parse to refuse it.
func readBounded(path string) ([]byte, error) {
	f, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, int64(textfile.MaxEncoded(rules.MaxBytes))+1))
}

const (
	// maxFoldedBytes leaves room for what shorthand and YAML grow by as JSON.
	maxFoldedBytes = 4 * rules.MaxBytes
	maxValues      = 300_000
	// maxName bounds a name that is copied into many others.
	maxName = 1024
)

var errTooLarge = fmt.Errorf("a policy, with its includes, holds at most %d MiB", rules.MaxBytes>>20)

type parser struct {
	tree.Reader
	opts Options
	file *File
	// size is that of the texts read so far. values and expanded count their values,
	// and the bytes in those, with every alias in its place.
	size, values, expanded int
}

// document reads one file into a tree in Tollgate's dialect, or returns nil.
func (p *parser) document(name string, data []byte, included bool) (root *tree.Node, text []byte) {
	if p.values > maxValues || p.expanded > maxFoldedBytes {
		return nil, nil
	}
	fits := len(data) <= textfile.MaxEncoded(rules.MaxBytes) && p.size <= rules.MaxBytes
	if fits && marks(data) > maxMarks(data) {
		p.Errorf(tree.Pos{File: name, Line: 1, Column: 1}, "the file has too many values: its commas, colons, dashes, brackets and comments may come to 300,000 in JSON, and 150,000 in YAML")
		return nil, nil
	}
	if fits {
		root, text = syntax.Parse(name, data, &p.Reader)
	}
	p.size += len(text)
	if !fits || p.size > rules.MaxBytes {
		p.Errorf(tree.Pos{File: name, Line: 1, Column: 1}, "%v", errTooLarge)
		return nil, nil
	}
	if root == nil || !p.count(root) || !p.Is(root, tree.Object, "a policy") || p.isFragment(root, text) {
		return nil, nil
	}
	if isIntercept(root) {
		p.fromIntercept(root, included)
	}
	return root, text
}

// marks counts the signs that go with a value or a comment. It bounds the memory of
// parsing, which is hundreds of bytes for each.
func marks(data []byte) (n int) {
	for _, mark := range []string{",", ":", "-", "?", "]", "}", "#", "//", "/*"} {
		n += bytes.Count(data, []byte(mark))
	}
	return n
}

// maxMarks is lower for YAML, whose parser makes two trees, and two values for one comma.
func maxMarks(data []byte) int {
	if syntax.IsJSON(data) {
		return maxValues
	}
	return maxValues / 2
}

// count adds n to the values read so far, and reports the one that is too many.
func (p *parser) count(n *tree.Node) bool {
	p.values, p.expanded = p.values+1, p.expanded+len(n.Text)
	if p.values > maxValues || p.expanded > maxFoldedBytes {
		p.Errorf(n.Pos, "a policy, with its includes and with each alias written out, holds at most 300,000 values and %d MiB of text", maxFoldedBytes>>20)
		return false
	}
	for _, m := range n.Members {
		if p.expanded += len(m.Key); !p.count(m.Value) {
			return false
		}
	}
	return !slices.ContainsFunc(n.Items, func(item *tree.Node) bool { return !p.count(item) })
}

// isFragment refuses tool entries that stand alone, as catalogues print them.
func (p *parser) isFragment(root *tree.Node, text []byte) bool {
	ruleKeys := append(rules.Keys("rule"), "rules")
	for _, m := range root.Members {
		notRule := slices.ContainsFunc(m.Value.Members, func(k tree.Member) bool { return !slices.Contains(ruleKeys, tree.Keyword(k.Key)) })
		if notRule || m.Value.Kind != tree.Object || slices.Contains(rules.Keys("policy"), tree.Keyword(m.Key)) {
			return false
		}
	}
	if len(root.Members) == 0 {
		return false
	}
	wrapping := "put these lines above it, and indent it by two spaces:\n  version: \"1\"\n  default: deny\n  tools:"
	if syntax.IsJSON(text) {
		wrapping = "wrap it like this:\n  {\"version\": \"1\", \"default\": \"deny\", \"tools\":\n    …the fragment…\n  }"
	}
	p.Errorf(root.Pos, "this is a fragment: tool entries with no policy round them; %s", wrapping)
	return true
}

func diagnostics(notes []tree.Note, main string) Diagnostics {
	var all Diagnostics
	for _, n := range notes {
		all = append(all, Diagnostic{File: n.File, Line: n.Line, Column: n.Column, Message: n.Message})
	}
	fileOrder := func(d Diagnostic) string {
		if d.File == main {
			return ""
		}
		return d.File
	}
	slices.SortStableFunc(all, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(fileOrder(a), fileOrder(b)), a.Line-b.Line, a.Column-b.Column)
	})
	return slices.Compact(all)
}
