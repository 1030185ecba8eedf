package mcpjson

import (
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

var (
	// windowsPath is a backslash that no shell user would write.
	windowsPath = regexp.MustCompile(`\\[\pL\pN.]`)
	// notForParser is what the parser of a line would split or drop.
	notForParser = regexp.MustCompile(reference.String() + `|\\`)
	// needsShell is a line that starts by setting a variable, or has another command's output in it.
	needsShell = regexp.MustCompile("^\\w+=|\\$\\(|`")
	// usualName is how variables are named, and secrets are not.
	usualName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// command reads a program, a line of words, or opencode's list of words.
func (r *reader) command(s *Server, m tree.Member) {
	at := m.Value.Pos
	if m.Value.Kind == tree.Array {
		if words := r.arguments(m); len(words) > 0 {
			s.Command, s.Args = r.fromHome(at, strings.TrimSpace(words[0])), append(words[1:], s.Args...)
		}
		return
	}
	before := len(r.notes.Errors)
	s.Command = r.fromHome(at, r.word(m))
	if len(r.notes.Errors) > before {
		return
	}
	words, plain := split(strings.TrimSpace(m.Value.Text))
	s.NeedsShell = !plain
	for _, word := range words {
		s.Words = append(s.Words, r.fromHome(at, r.argument(at, word)))
	}
	if len(s.Words) == 1 && s.Words[0] == s.Command {
		s.Words = nil
	}
}

// split returns the words of a line, unless only a shell could run it. Variables
// are filled in afterwards, so that a space or a quote in one stays in its word.
func split(line string) (words []string, plain bool) {
	// References, and the backslashes of a Windows path, pass the parser as NULs.
	var kept []string
	isWindows := windowsPath.MatchString(line)
	line = notForParser.ReplaceAllStringFunc(line, func(text string) string {
		if text == `\` && !isWindows {
			return text
		}
		kept = append(kept, text)
		return "\x00"
	})
	parser := shellwords.NewParser()
	parser.SetExcludeSeparators('(', ')')                               // As in "Program Files (x86)".
	words, err := parser.Parse(strings.ReplaceAll(line, "\u00a0", " ")) // Web pages have no-break spaces.
	if err != nil || parser.Position >= 0 || needsShell.MatchString(line) {
		return nil, false
	}
	for i, word := range words {
		parts := strings.Split(word, "\x00")
		for j := 1; j < len(parts); j++ {
			parts[j], kept = kept[0]+parts[j], kept[1:]
		}
		words[i] = strings.Join(parts, "")
	}
	return words, true
}

func (r *reader) arguments(m tree.Member) []string {
	var list []string
	for _, item := range r.items(m) {
		list = append(list, r.text(item, "each of "+m.Key, r.argument))
	}
	return list
}

// passVariables reads Codex's env_vars. As there, one that is not set is left out.
func (r *reader) passVariables(s *Server, m tree.Member) {
	for _, item := range r.items(m) {
		if textOf(item.Get("source")) == "remote" {
			r.notes.Errorf(item.Pos, "a remote variable cannot be read here; give it under \"env\"")
		}
		if item.Get("name") != nil {
			item = item.Get("name")
		}
		name := strings.TrimSpace(r.scalar(item, "each of "+m.Key))
		if _, defined := s.Env[name]; defined {
			continue
		}
		if value, ok := r.LookupEnv(name); ok {
			s.setVariable(name, value)
		} else {
			r.notes.Warnf(item.Pos, "%s is not set, so the command does not get it", describeVariable(name))
		}
	}
}

func (s *Server) setVariable(name, value string) {
	if s.Env == nil {
		s.Env = map[string]string{}
	}
	s.Env[name] = value
}

// describeVariable does not quote a secret that was written in place of its variable.
func describeVariable(name string) string {
	if usualName.MatchString(name) {
		return "the environment variable " + name
	}
	return "the environment variable that is named here"
}
