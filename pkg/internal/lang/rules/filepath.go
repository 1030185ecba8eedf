package rules

import (
	"path"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// anchor is what a file path starts from. Paths with different anchors cannot be compared.
type anchor int

const (
	relative anchor = iota
	rooted
	drive
	// anywhere is a glob that starts with **.
	anywhere
)

func (a anchor) wanted() string {
	return [...]string{
		"it must be a relative path that stays inside its folder",
		"it must be an absolute path, starting with /",
		"it must be an absolute path, starting with a drive letter",
		"it must be a path",
	}[a]
}

// filePath is a cleaned path, folder or glob, with forward slashes.
type filePath struct {
	text   string
	anchor anchor
}

func cleanPath(s string) filePath {
	switch {
	case len(s) >= 3 && s[0]|0x20 >= 'a' && s[0]|0x20 <= 'z' && s[1] == ':' && (s[2] == '/' || s[2] == '\\'):
		return filePath{s[:2] + path.Clean(strings.ReplaceAll(s[2:], `\`, "/")), drive}
	case strings.HasPrefix(s, "/"):
		return filePath{path.Clean(s), rooted}
	default:
		return filePath{path.Clean(s), relative}
	}
}

// escapes reports a relative path that may lead anywhere.
func (p filePath) escapes() bool {
	first, _, _ := strings.Cut(p.text, "/")
	return p.anchor == relative && (first == ".." || strings.HasPrefix(first, "~") || strings.Contains(first, ":"))
}

// hasWindowsAlias reports a spelling that Windows resolves to another name: a trailing
// dot or space, a data stream, or a short name such as SECRET~1.
func (p filePath) hasWindowsAlias() bool {
	if p.anchor != drive {
		return false
	}
	for name := range strings.SplitSeq(p.text[2:], "/") {
		_, tail, _ := strings.Cut(name, "~")
		if strings.TrimRight(name, ". ") != name || strings.Contains(name, ":") || tail != "" && unicode.IsDigit(rune(tail[0])) {
			return true
		}
	}
	return false
}

func (r *reader) under(operand *tree.Node, ignoreCase bool) test {
	var folders []filePath
	for _, item := range r.strings(operand, "a folder") {
		if strings.Contains(item.Text, "*") {
			r.Errorf(item.Pos, `the folder %s holds a *; name the folder alone, or use "glob"`, tree.Quote(item.Text))
		}
		folders = append(folders, r.folderOrGlob(item))
	}
	return onPath(folders, ignoreCase, func(folder, p string) bool {
		return folder == "." || p == folder || strings.HasPrefix(p, strings.TrimSuffix(folder, "/")+"/")
	})
}

func (r *reader) glob(operand *tree.Node, ignoreCase bool) test {
	var globs []filePath
	for _, item := range r.strings(operand, "a glob") {
		g := r.folderOrGlob(item)
		switch {
		case !doublestar.ValidatePattern(g.text):
			r.Errorf(item.Pos, "%s is not a glob: a bracket or brace is not closed", tree.Quote(item.Text))
		case g.text == "**" || strings.HasPrefix(g.text, "**/"):
			g.anchor = anywhere
		case g.anchor == relative && !strings.Contains(g.text, "/"):
			r.Warnf(item.Pos, "the glob %s matches in no folder but the current one, and an absolute path is refused; did you mean %s?", tree.Quote(item.Text), tree.Quote("**/"+g.text))
		}
		globs = append(globs, g)
	}
	return onPath(globs, ignoreCase, matchGlob)
}

// matchGlob lets a final /** match nothing, which the library does only after some endings.
func matchGlob(glob, p string) bool {
	folder, deep := strings.CutSuffix(glob, "/**")
	return doublestar.MatchUnvalidated(glob, p) || deep && matchGlob(folder, p)
}

// folderOrGlob reads a folder or a glob.
func (r *reader) folderOrGlob(n *tree.Node) filePath {
	p := cleanPath(normalizeAccents(n))
	switch {
	case strings.ContainsFunc(n.Text, unicode.IsControl):
		r.Errorf(n.Pos, `%s holds a control character; write a backslash as \\, or use /`, tree.Quote(n.Text))
	case strings.Contains(p.text, `\`):
		r.Errorf(n.Pos, "%s holds a backslash, which separates only after a drive letter; write forward slashes", tree.Quote(n.Text))
	case p.escapes():
		r.Errorf(n.Pos, "the gateway cannot tell where %s leads; write the full path", tree.Quote(n.Text))
	}
	return p
}

// onPath makes a test of file paths. Servers differ on whether a backslash
// separates, and some strip space and quotes, so every reading must agree.
func onPath(places []filePath, ignoreCase bool, matches func(place, p string) bool) test {
	judge := func(s string) outcome {
		p, result := cleanPath(s), truthOf(false)
		if p.hasWindowsAlias() {
			return unclear("it must not hold a name that Windows takes for another")
		}
		cased := caseOf(ignoreCase || p.anchor == drive)
		for _, place := range places {
			if place.anchor != anywhere && (place.anchor != p.anchor || p.escapes()) {
				result = result.or(unclear(place.anchor.wanted()))
			} else if matches(cased(place.text), cased(p.text)) {
				return truthOf(true)
			}
		}
		return result
	}
	return onText(func(s string) outcome {
		if s == "" || strings.ContainsFunc(s, unicode.IsControl) {
			return unclear("it must be a file path, with no control characters")
		}
		result := judge(s)
		trimmed := strings.TrimFunc(s, func(r rune) bool { return invisible(r) || r == '"' || r == '\'' })
		for _, other := range [...]string{trimmed, strings.ReplaceAll(s, `\`, "/"), strings.ReplaceAll(trimmed, `\`, "/")} {
			if other != s {
				result = agreed(result, judge(other), "it must be a file path with no backslashes, and no space or quotes around it")
			}
		}
		return result
	})
}
