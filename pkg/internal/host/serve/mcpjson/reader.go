package mcpjson

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// reader walks one file and gathers what is wrong with it.
type reader struct {
	path, folder string
	lookupEnv    func(string) (string, bool)
	text         []byte
	errs         []error
	warnings     []string
}

func (r *reader) parse(content []byte) (hujson.Value, bool) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	r.text = []byte(plain.UnixLines(string(text)))
	bad := bytes.IndexFunc(r.text, func(c rune) bool { return c == utf8.RuneError || c == 0 })
	if err != nil || bad >= 0 {
		r.fail(hujson.Value{StartOffset: max(bad, 0)}, "this is not UTF-8; save the file as UTF-8")
		return hujson.Value{}, false
	}
	// The added line end closes a comment on the last line.
	root, err := hujson.Parse(append(r.text, '\n'))
	if err != nil {
		r.errs = append(r.errs, r.syntaxError(err))
	}
	return root, err == nil
}

// syntaxError leaves out the literal that the parser quotes: it may be a secret.
func (r *reader) syntaxError(err error) error {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	if strings.HasPrefix(cause, "invalid literal") {
		cause = `a value is malformed; put text in straight double quotes, and write each \ as \\`
	}
	return fmt.Errorf("%s:%d:%d: this is not JSON: %s", r.path, line, column, cause)
}

func (r *reader) place(at hujson.Value) string {
	before := r.text[:at.StartOffset]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("%s:%d:%d", r.path, line, column)
}

func (r *reader) fail(at hujson.Value, format string, args ...any) {
	r.errs = append(r.errs, fmt.Errorf("%s: %s", r.place(at), fmt.Sprintf(format, args...)))
}

func (r *reader) warn(at hujson.Value, format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf("%s: %s", r.place(at), fmt.Sprintf(format, args...)))
}

type member struct {
	key       string
	at, value hujson.Value
}

// members returns an object's members, without those that are null.
func (r *reader) members(v hujson.Value, what string) []member {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		r.fail(v, "%s must be an object, in { }", what)
		return nil
	}
	var members []member
	seen := map[string]bool{}
	for _, m := range object.Members {
		name, _ := m.Name.Value.(hujson.Literal)
		key := name.String()
		if seen[key] {
			r.fail(m.Name, "%q appears twice; remove one", key)
		} else if m.Value.Value.Kind() != 'n' {
			members = append(members, member{key: key, at: m.Name, value: m.Value})
		}
		seen[key] = true
	}
	return members
}

// scalar returns a string with its variables filled in, or a number or boolean
// as it is written.
func (r *reader) scalar(v hujson.Value, what string) string {
	literal, ok := v.Value.(hujson.Literal)
	if !ok || literal.Kind() == 'n' {
		r.fail(v, "%s must be text, in double quotes", what)
		return ""
	}
	text := r.expand(v, literal.String())
	if strings.ContainsRune(text, 0) {
		r.fail(v, "%s holds a NUL character", what)
	}
	return text
}

func (r *reader) word(m member) string { return strings.TrimSpace(r.scalar(m.value, m.key)) }

func (r *reader) boolean(m member) bool {
	word := strings.ToLower(r.word(m))
	if word != "true" && word != "false" {
		r.fail(m.value, "%s must be true or false", m.key)
	}
	return word == "true"
}

func (r *reader) list(m member) []string {
	array, ok := m.value.Value.(*hujson.Array)
	if !ok {
		r.fail(m.value, `%s must be a list, such as ["-y", "some-server"]`, m.key)
		return nil
	}
	var list []string
	for _, element := range array.Elements {
		list = append(list, r.scalar(element, "each of "+m.key))
	}
	return list
}

func (r *reader) table(m member, validKey func(string) bool) map[string]string {
	table := map[string]string{}
	for _, field := range r.members(m.value, m.key) {
		key := strings.TrimSpace(field.key)
		if _, twice := table[key]; twice || !validKey(key) {
			r.fail(field.at, "this cannot be a name in %s, or is there already", m.key)
			continue
		}
		table[key] = r.scalar(field.value, key)
	}
	return table
}

// keyword folds the ways in which one key or keyword is spelled.
func keyword(s string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(strings.TrimSpace(s)))
}
