package mcpjson

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/jsonc"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tomltree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
)

var (
	// codexList is a line of TOML, unless it is in a comment of a file that startsAsJSON.
	codexList    = regexp.MustCompile(`(?m)^\s*\[?\s*mcp_servers\s*[.=\]]`)
	startsAsJSON = regexp.MustCompile(`^\s*[{/]`)
)

// reader walks a file, or one entry, and gathers what is wrong with it. It takes only
// the notes of tree.Reader, whose own checks would quote values.
type reader struct {
	*origin
	client client
	notes  tree.Reader
	own    variables
}

// parse returns nil after a mistake.
func (r *reader) parse(path string, content []byte) *tree.Node {
	text, err := textfile.Decode(content, textfile.Exact)
	// A U+FFFD that an earlier conversion left is damage too.
	if bad := bytes.IndexAny(text, string(utf8.RuneError)+"\x00"); err != nil || bad >= 0 {
		r.notes.Errorf(jsonc.End(path, text[:max(bad, 0)]), "this is not UTF-8; save the file as UTF-8")
		return nil
	}
	if strings.EqualFold(filepath.Ext(path), ".toml") || codexList.Match(text) && !startsAsJSON.Match(text) {
		r.client = codex
		root, mistake := tomltree.Parse(path, text)
		if mistake != nil {
			r.notes.Errorf(mistake.Pos, "this is not TOML: %s", mistake.Message)
		}
		return root
	}
	file, mistake := jsonc.Parse(path, text)
	if mistake != nil {
		r.notes.Errorf(mistake.Pos, "this is not JSON: %s", withoutLiteral(mistake.Cause))
	}
	return file.Root
}

// readText reads a file that an entry names.
func (r *reader) readText(at tree.Pos, path string) string {
	content, err := r.ReadFile(path)
	if err != nil {
		r.notes.Errorf(at, "%v", err)
		return ""
	}
	text, err := textfile.Decode(content, textfile.Exact)
	if err != nil {
		r.notes.Errorf(at, "%s: %v", path, err)
		return ""
	}
	return string(text)
}

// withoutLiteral leaves out the value that the parser quotes: it may be a secret.
func withoutLiteral(cause string) string {
	if strings.HasPrefix(cause, "invalid literal") {
		return `a value is malformed; put text in straight double quotes, and write each \ as \\`
	}
	return cause
}

func line(n tree.Note) string {
	return fmt.Sprintf("%s:%d:%d: %s", n.File, n.Line, n.Column, n.Message)
}

// lines gives a note once, though a value may be read twice.
func lines(notes []tree.Note) []string {
	var all []string
	for _, n := range notes[:min(len(notes), tree.MaxErrors)] {
		if !slices.Contains(all, line(n)) {
			all = append(all, line(n))
		}
	}
	return all
}

func (r *reader) mistakes() string { return strings.Join(lines(r.notes.Errors), "\n") }

func (r *reader) isObject(v *tree.Node, what string) bool {
	if v.Kind != tree.Object {
		r.notes.Errorf(v.Pos, "%s must be an object, in { }", what)
	}
	return v.Kind == tree.Object
}

// members returns an object's members, without those that are null.
func (r *reader) members(v *tree.Node, what string) []tree.Member {
	if !r.isObject(v, what) {
		return nil
	}
	var members []tree.Member
	seen := map[string]bool{}
	for _, m := range v.Members {
		if seen[m.Key] {
			r.notes.Errorf(m.Pos, "%q appears twice; remove one", m.Key)
		} else if m.Value.Kind != tree.Null {
			members = append(members, m)
		}
		seen[m.Key] = true
	}
	return members
}

// scalar returns a string with its variables filled in, or a number or boolean
// as it is written.
func (r *reader) scalar(v *tree.Node, what string) string { return r.text(v, what, r.expand) }

func (r *reader) text(v *tree.Node, what string, expand func(tree.Pos, string) string) string {
	if v.Kind != tree.String && v.Kind != tree.Number && v.Kind != tree.Bool {
		r.notes.Errorf(v.Pos, "%s must be text, in double quotes", what)
		return ""
	}
	text := expand(v.Pos, v.Text)
	if strings.ContainsRune(text, 0) {
		r.notes.Errorf(v.Pos, "%s holds a NUL character", what)
	}
	return text
}

func (r *reader) word(m tree.Member) string { return strings.TrimSpace(r.scalar(m.Value, m.Key)) }

func (r *reader) boolean(m tree.Member) bool {
	word := strings.ToLower(r.word(m))
	if word != "true" && word != "false" {
		r.notes.Errorf(m.Value.Pos, "%s must be true or false", m.Key)
	}
	return word == "true"
}

func (r *reader) items(m tree.Member) []*tree.Node {
	if m.Value.Kind != tree.Array {
		r.notes.Errorf(m.Value.Pos, `%s must be a list, such as ["first", "second"]`, m.Key)
	}
	return m.Value.Items
}

func (r *reader) table(m tree.Member, validKey func(string) bool) map[string]*tree.Node {
	table := map[string]*tree.Node{}
	for _, field := range r.members(m.Value, m.Key) {
		key := strings.TrimSpace(field.Key)
		if _, twice := table[key]; twice || !validKey(key) {
			r.notes.Errorf(field.Pos, "this cannot be a name in %s, or is there already", m.Key)
			continue
		}
		table[key] = field.Value
	}
	return table
}

// keyword folds the ways in which one key or keyword is spelled.
func keyword(s string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(strings.TrimSpace(s)))
}
