package syntax

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/jsonc"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func parseJSON(name string, text []byte, notes *tree.Reader) *tree.Node {
	file, err := jsonc.Parse(name, text)
	if err != nil {
		cause := strings.Trim(tree.Quote(strings.ReplaceAll(err.Cause, `"`, "")), `"`)
		notes.Errorf(err.Pos, "this is not valid JSON: %s%s", strings.ReplaceAll(cause, `\\`, `\`), jsonHint(err.Next, cause))
	}
	for _, at := range file.HalfSurrogates {
		notes.Errorf(at, "the string holds half of a Unicode surrogate pair")
	}
	return file.Root
}

func jsonHint(next rune, message string) string {
	switch {
	case strings.ContainsRune("“”‘’'", next):
		return `; use straight double quotes (")`
	case next == '\u00a0':
		return "; replace the no-break space with a plain one"
	case next == '#':
		return "; a comment starts with //"
	case strings.Contains(message, "EOF"):
		return "; a quote, bracket or brace is not closed"
	case strings.Contains(message, "expecting ','"):
		return "; is a comma missing before this?"
	case next == '"' && strings.Contains(message, `\`):
		return `; write a backslash as \\`
	case strings.Contains(message, "invalid literal"):
		return "; keys and strings take double quotes"
	default:
		return ""
	}
}
