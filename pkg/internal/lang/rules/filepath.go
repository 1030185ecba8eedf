package rules

import (
	"path"
	"strings"
	"unicode"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/match"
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

// place is a folder or a glob, in the case in which it is compared.
type place struct {
	anchor anchor
	// exact judges a path as it is, and folded one whose case is ignored.
	exact, folded func(a *Args, path string) bool
}

func (r *reader) under(c *Condition) test {
	var folders []place
	for _, item := range r.strings(c.Value, "a folder") {
		if strings.Contains(item.Text, "*") {
			r.Errorf(item.Pos, `the folder %s holds a *; name the folder alone, or use "glob"`, tree.Quote(item.Text))
		}
		folder := r.folderOrGlob(item)
		folders = append(folders, place{folder.anchor, isUnder(folder.text), isUnder(fold(folder.text))})
	}
	return onPath(folders, c.ignoreCase)
}

func isUnder(folder string) func(*Args, string) bool {
	return func(a *Args, p string) bool {
		a.Spend(len(folder)/8, 1)
		rest, ok := strings.CutPrefix(p, strings.TrimSuffix(folder, "/"))
		return folder == "." || p == folder || ok && strings.HasPrefix(rest, "/")
	}
}

func (r *reader) glob(c *Condition) test {
	var globs []place
	for _, item := range r.strings(c.Value, "a glob") {
		g := r.folderOrGlob(item)
		exact := match.NewGlob(g.text)
		switch {
		case !match.ValidGlob(g.text):
			r.Errorf(item.Pos, "%s is not a glob: a bracket or brace is not closed", tree.Quote(item.Text))
		case exact.TooLarge() && !r.stored:
			r.Errorf(item.Pos, "%s is too costly: the glob %s has too many braces, or more than 1,000 ways to choose from them; use * or a regex", r.where, tree.Quote(item.Text))
		case g.text == "**" || strings.HasPrefix(g.text, "**/"):
			g.anchor = anywhere
		case g.anchor == relative && !strings.Contains(g.text, "/"):
			r.Warnf(item.Pos, "the glob %s matches in no folder but the current one, and an absolute path is refused; did you mean %s?", tree.Quote(item.Text), tree.Quote("**/"+g.text))
		}
		globs = append(globs, place{g.anchor, matches(exact), matches(match.NewGlob(fold(g.text)))})
	}
	c.costly = true
	return onPath(globs, c.ignoreCase)
}

func matches(g *match.Glob) func(*Args, string) bool {
	return func(a *Args, p string) bool { return a.machine.Glob(g, p, &a.Meter) }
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
func onPath(places []place, ignoreCase bool) test {
	judge := func(a *Args, s string) outcome {
		if !a.Spend(1, priceMember+pricePath*len(s)) {
			return outcome{}
		}
		p, result := cleanPath(s), truthOf(false)
		if p.hasWindowsAlias() {
			return unclear("it must not hold a name that Windows takes for another")
		}
		folded, escapes := ignoreCase || p.anchor == drive, p.escapes()
		text := a.cased(p.text, folded)
		for _, place := range places {
			switch {
			case !a.Spend(1, priceElement):
				return outcome{}
			case place.anchor != anywhere && (place.anchor != p.anchor || escapes):
				result = result.or(unclear(place.anchor.wanted()))
			case folded && place.folded(a, text), !folded && place.exact(a, text):
				return truthOf(true)
			}
		}
		return result
	}
	return onText(func(a *Args, s string) outcome {
		if s == "" || !a.Spend(len(s), pricePath) || strings.ContainsFunc(s, unicode.IsControl) {
			return unclear("it must be a file path, with no control characters")
		}
		result := judge(a, s)
		trimmed := strings.TrimFunc(s, func(r rune) bool { return invisible(r) || r == '"' || r == '\'' })
		for _, other := range [...]string{trimmed, strings.ReplaceAll(s, `\`, "/"), strings.ReplaceAll(trimmed, `\`, "/")} {
			if other != s {
				result = agreed(result, judge(a, other), "it must be a file path with no backslashes, and no space or quotes around it")
			}
		}
		return result
	})
}
