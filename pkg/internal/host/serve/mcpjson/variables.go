package mcpjson

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// variable matches ${NAME}, ${NAME:-default} and ${kind:NAME}. A bare $NAME is
// left alone: passwords and shell scripts hold dollar signs.
var variable = regexp.MustCompile(`\$\{(?:(\w+):)?(\w[\w.-]*|/)(:-[^}]*)?\}`)

const cannotFill = "%s cannot be filled in here; use an environment variable, as ${NAME}"

var (
	// foreignVariable is one of an editor's, or of Tollgate's flags, whatever its name.
	foreignVariable = regexp.MustCompile(`\$\{(input|command|config|file):[^}]*\}`)
	// bareVariable is a whole value that some clients would fill in.
	bareVariable = regexp.MustCompile(`^(?:Bearer )?(?:\$[A-Z_][A-Z0-9_]*|%\w+%)$`)
)

func (r *reader) expand(at tree.Pos, text string) string {
	if foreign := foreignVariable.FindString(text); foreign != "" {
		r.notes.Errorf(at, cannotFill, foreign)
		return ""
	}
	if bareVariable.MatchString(text) {
		r.notes.Warnf(at, "this looks like a variable, but is passed on as it stands; write a variable as ${NAME}")
	}
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		kind, name, fallback := parts[1], parts[2], parts[3]
		if kind != "" && kind != "env" {
			r.notes.Errorf(at, cannotFill, reference)
			return ""
		}
		value, ok := r.lookup(name)
		if value == "" && fallback != "" {
			return strings.TrimPrefix(fallback, ":-")
		}
		if !ok {
			r.notes.Errorf(at, "the environment variable %s is not set, or is empty; set it, or write ${%[1]s:-} if it may be empty", name)
		}
		return value
	})
}

func (r *reader) lookup(name string) (string, bool) {
	switch name {
	case "workspaceFolder":
		return r.workspace(), true
	case "workspaceFolderBasename":
		return filepath.Base(r.workspace()), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "userHome":
		if home, ok := r.lookupEnv("HOME"); ok {
			return home, true
		}
		return r.lookupEnv("USERPROFILE")
	}
	return r.lookupEnv(name)
}

// workspace is the project that the file belongs to, where its client would
// start commands.
func (r *reader) workspace() string {
	if slices.Contains([]string{".vscode", ".cursor", ".gemini"}, filepath.Base(r.folder)) {
		return filepath.Dir(r.folder)
	}
	return r.folder
}

func (r *reader) fromHome(at tree.Pos, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return filepath.Join(r.expand(at, "${userHome}"), path[1:])
	}
	return path
}

// file returns the absolute path that a member names, or "".
func (r *reader) file(m tree.Member, base string) string {
	path := r.fromHome(m.Value.Pos, r.word(m))
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
