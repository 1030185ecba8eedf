package mcpjson

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/go-envparse"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// longestValue is what Linux allows an argument or a variable. It also ends variables
// that double one another.
const longestValue = 128 << 10

var (
	// reference matches ${NAME}, ${NAME:-default} and ${kind:NAME}, Gemini CLI's $NAME,
	// and opencode's {env:NAME} and {file:PATH}.
	reference = regexp.MustCompile(`\$\{(?:(?:input|command|config|file):[^}]*|(?:\w+:)?(?:\w[\w.-]*|/)(?::-[^}]*)?)\}|` +
		`\$[A-Za-z_]\w*|\{(?:env|file):[^}]+\}`)
	// bareVariable is a whole value that some clients would fill in.
	bareVariable = regexp.MustCompile(`^(?:Bearer )?(?:\$[A-Z_][A-Z0-9_]*|%\w+%|\{env:\w+\})$`)
	// innerQuote is a line such as A={"b": 1}, whose quotes VS Code keeps and envparse would drop.
	innerQuote = regexp.MustCompile(`(?m)^[ \t]*(?:export )?([\w./]+)[ \t]*=[ \t]*[^\s"'#][^\n#]*["']`)
)

// variables are those that an entry defines.
type variables struct {
	// fromFile has those of envFile, and written those of env.
	fromFile map[string]string
	written  map[string]*tree.Node
	// filled has those of written that were expanded, and filling those that are being.
	filled  map[string]string
	filling []string
}

// declareVariables comes before any value is read, since even envFile's path may name one.
func (r *reader) declareVariables(fields settings) {
	if m, ok := fields.get("env"); ok {
		r.own.written = r.table(m, func(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00") })
		r.own.filled = map[string]string{}
	}
}

// defineVariables returns all the variables of envFile and env.
func (r *reader) defineVariables(fields settings) map[string]string {
	if m, ok := fields.get("envfile"); ok {
		r.own.fromFile = r.envFile(m)
		clear(r.own.filled) // They were filled without the file.
	}
	if r.own.written == nil {
		return r.own.fromFile
	}
	env := map[string]string{}
	maps.Copy(env, r.own.fromFile)
	for _, name := range slices.Sorted(maps.Keys(r.own.written)) {
		env[name], _ = r.ownVariable(name)
	}
	return env
}

// envFile takes values as they stand, as VS Code does: a password may hold a dollar sign.
func (r *reader) envFile(m tree.Member) map[string]string {
	path := r.file(m, r.workspace())
	if path == "" {
		return nil
	}
	text := plain.UnixLines(r.readText(m.Value.Pos, path))
	env, err := envparse.Parse(strings.NewReader(text))
	if err != nil {
		r.notes.Errorf(m.Value.Pos, "%s: %v; a line should read NAME=value or NAME='value'", path, err)
		return nil
	}
	for _, match := range innerQuote.FindAllStringSubmatch(text, -1) {
		r.notes.Errorf(m.Value.Pos, "%s: the value of %s has quotes in it; put the whole value in quotes of the other kind", path, match[1])
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !utf8.ValidString(env[name]) || strings.ContainsRune(env[name], 0) {
			r.notes.Errorf(m.Value.Pos, "%s: the value of %s cannot be read; put it in single quotes, with no comment after it", path, name)
		}
	}
	return env
}

// ownVariable finds a variable of the entry. In its own value, as in "X": "${X}", a
// name means what it meant before.
func (r *reader) ownVariable(name string) (string, bool) {
	own := &r.own
	written, at := own.written[name], slices.Index(own.filling, name)
	if written == nil || at >= 0 && at == len(own.filling)-1 {
		value, ok := own.fromFile[name]
		return value, ok
	}
	if at >= 0 || len(own.filling) > tree.MaxDepth {
		r.notes.Errorf(written.Pos, "%s is defined by variables that lead back to it, or on without end; write ${env:%[1]s} for that of the environment", name)
		return "", true
	}
	if _, done := own.filled[name]; !done {
		own.filling = append(own.filling, name)
		own.filled[name] = r.scalar(written, name)
		own.filling = own.filling[:len(own.filling)-1]
	}
	return own.filled[name], true
}

// expand fills in the references in a text. What is filled in is not searched again.
func (r *reader) expand(at tree.Pos, text string) string { return r.fillAll(at, text, false) }

// argument is expand for an argument. One with a space may be a script, which has
// variables of its own.
func (r *reader) argument(at tree.Pos, text string) string {
	script := strings.ContainsFunc(text, unicode.IsSpace)
	return r.fillAll(at, text, script)
}

func (r *reader) fillAll(at tree.Pos, text string, script bool) string {
	size, bare := 0, bareVariable.MatchString(text)
	filled := reference.ReplaceAllStringFunc(text, func(ref string) string {
		if size > longestValue {
			return ""
		}
		value := r.fill(at, ref, script, bare)
		size += len(value)
		return value
	})
	if size > longestValue {
		r.notes.Errorf(at, "the variables in this value come to more than %d KiB", longestValue>>10)
		return ""
	}
	if filled == text && bare {
		r.notes.Warnf(at, "this looks like a variable, but is passed on as it stands; write a variable as ${NAME}")
	}
	return filled
}

// fill returns the value of a reference, or the reference if its client leaves it alone.
// With bare, the reference is a whole value.
func (r *reader) fill(at tree.Pos, ref string, script, bare bool) string {
	inner := strings.TrimSuffix(strings.TrimLeft(ref, "${"), "}")
	switch {
	case strings.HasPrefix(ref, "${"):
		if script && slices.Contains([]client{codex, opencode, zed}, r.client) {
			return ref
		}
	case ref[0] == '{':
		if r.client != opencode {
			return ref
		}
	case r.client != gemini:
		return ref
	default:
		// What follows the dollar sign may be the end of a password, so it is not quoted.
		if _, set := r.lookup(inner); !set && !bare {
			r.notes.Warnf(at, "a $NAME in this value is not set, so it is passed on as it stands")
			return ref
		}
	}
	return r.resolve(at, inner)
}

// resolve returns the value of NAME, NAME:-default or kind:NAME.
func (r *reader) resolve(at tree.Pos, inner string) string {
	name, fallback, hasFallback := strings.Cut(inner, ":-")
	var (
		value string
		ok    bool
	)
	switch kind, rest, hasKind := strings.Cut(name, ":"); {
	case !hasKind:
		value, ok = r.lookup(name)
	case kind == "env":
		name = rest
		value, ok = r.outerVariable(name)
	case kind == "input":
		return r.input(at, rest)
	case kind == "file":
		return strings.TrimSpace(r.readText(at, r.absolute(at, rest, r.folder())))
	default:
		r.notes.Errorf(at, "${%s} cannot be filled in here; use an environment variable, as ${NAME}", name)
		return ""
	}
	if hasFallback {
		return cmp.Or(value, fallback)
	}
	if !ok {
		r.notes.Errorf(at, "the environment variable %s is not set, or is empty; set it, or write ${%[1]s:-} if it may be empty", name)
	}
	return value
}

// outerVariable prefers the environment to the entry, since the reference names it.
func (r *reader) outerVariable(name string) (string, bool) {
	if value, ok := r.LookupEnv(name); ok {
		return value, true
	}
	return r.lookup(name)
}

// lookup prefers the entry to the environment, which may hold another server's secret
// under the same name.
func (r *reader) lookup(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return r.workspace(), true
	case "workspaceFolderBasename":
		return filepath.Base(r.workspace()), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "userHome":
		if home, ok := r.LookupEnv("HOME"); ok {
			return home, true
		}
		return r.LookupEnv("USERPROFILE")
	}
	if value, ok := r.ownVariable(name); ok {
		return value, true
	}
	if value, ok := r.LookupEnv(name); ok {
		return value, true
	}
	if slices.Contains(claudeFolders(), name) {
		return r.workspace(), true
	}
	return "", false
}

// claudeFolders are Claude Code's names for the folder of a project's or a plugin's file.
func claudeFolders() []string { return []string{"CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"} }

func (r *reader) fromHome(at tree.Pos, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return filepath.Join(r.expand(at, "${userHome}"), path[1:])
	}
	return path
}

// file returns the absolute path that a member names, or "".
func (r *reader) file(m tree.Member, base string) string {
	return r.absolute(m.Value.Pos, r.word(m), base)
}

func (r *reader) absolute(at tree.Pos, path, base string) string {
	path = r.fromHome(at, path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
