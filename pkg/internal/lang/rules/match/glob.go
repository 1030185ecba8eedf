package match

import (
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

const (
	// maxChoices bounds the ways to choose from a glob's braces, each of which is tried in turn.
	maxChoices = 1000
	// maxCopied bounds the copies of a glob that are held at once, one for each pair of braces.
	maxCopied = 1 << 20

	// maxClue keeps the search for a clue linear.
	maxClue = 31

	pricePerTry  = 8
	pricePerClue = 2
)

// Glob is a pattern of file paths, with no backslash. It is not changed once it has been made.
type Glob struct {
	text string
	// choices counts the ways through the braces, and longest is the bytes of the longest.
	choices, longest int
	braces           int
	// endings is 1, and 1 more for each final /**.
	endings int
	// starred is set if a star may stand within a name, and so be tried at every character.
	starred bool
	// visits is how often ** may lead to one name, since a class can match a slash.
	visits int
	// clue is a text that every matching path holds.
	clue string
	// outline, if set, matches at least what a glob with too many choices does.
	outline *Regexp
}

// ValidGlob reports whether every bracket and brace is closed.
func ValidGlob(text string) bool { return doublestar.ValidatePattern(text) }

// NewGlob measures a glob.
func NewGlob(text string) *Glob {
	g := &Glob{text: text, choices: 1, longest: len(text), braces: strings.Count(text, "{"), endings: 1, visits: 1}
	// The library ends a class that starts with ] in two ways, so its braces are not certain.
	certain := !strings.Contains(text, "[]") && !strings.Contains(text, "[!]") && !strings.Contains(text, "[^]")
	if certain && g.braces*len(text) <= maxCopied {
		g.choices, g.longest, _ = measure(text, false)
	} else if g.braces > 0 {
		g.choices = 1 << min(strings.Count(text, ","), 30)
	}
	if certain {
		g.clue = clue(text)
	}
	if certain && g.TooLarge() {
		g.outline, _ = NewRegexp(outline(text), 0) // With no room it is not read, and cannot fail.
	}
	g.starred = strings.Contains(strings.ReplaceAll("/"+text+"/", "/**/", "//"), "*")
	if g.starred {
		g.visits += strings.Count(text, "[")
	}
	for rest, deep := strings.CutSuffix(text, "/**"); deep; rest, deep = strings.CutSuffix(rest, "/**") {
		g.endings++
	}
	return g
}

// TooLarge reports whether the glob's braces pass a bound.
func (g *Glob) TooLarge() bool { return g.choices > maxChoices || g.braces*len(g.text) > maxCopied }

// measure reads text up to its end or, within braces, to the end of one choice.
func measure(text string, within bool) (choices, longest int, rest string) {
	for choices = 1; text != "" && (!within || text[0] != ',' && text[0] != '}'); {
		if text[0] != '{' {
			n := tokenLength(text)
			longest, text = longest+n, text[n:]
			continue
		}
		sum, most := 0, 0
		for text != "" && text[0] != '}' {
			var ways, length int
			ways, length, text = measure(text[1:], true)
			sum, most = min(sum+ways, work.Max), max(most, length)
		}
		choices, longest, text = times(choices, sum), longest+most, strings.TrimPrefix(text, "}")
	}
	return choices, longest, text
}

// tokenLength is that of the class that starts text, or else 1.
func tokenLength(text string) int {
	if text[0] != '[' {
		return 1
	}
	class, _, _ := strings.Cut(text, "]")
	return min(len(class)+1, len(text))
}

// clue returns the longest run of plain characters outside braces. A slash ends a run,
// since one beside ** may match nothing.
func clue(text string) (longest string) {
	for start, depth, i := 0, 0, 0; i < len(text); {
		c := text[i]
		i += tokenLength(text[i:])
		switch c {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth != 0 || strings.IndexByte("*?[]{}/", c) >= 0 {
			start = i
		} else if i-start > len(longest) {
			longest = text[start:i]
		}
	}
	return longest[:min(len(longest), maxClue)]
}

// times multiplies up to a number that no meter pays.
func times(a, b int) int {
	return int(min(int64(min(a, work.Max+1))*int64(min(b, work.Max+1)), work.Max+1))
}

// outline lets a star or a class match anything, and a slash be left out.
func outline(text string) string {
	expression := []byte(`(?s)^`)
	for depth := 0; text != ""; text = text[tokenLength(text):] {
		part := regexp.QuoteMeta(text[:1])
		switch c := text[0]; {
		case c == '*':
			part = ".*"
		case c == '?' || c == '[':
			part = "."
		case c == '/':
			part = "/?"
		case c == '{':
			part, depth = "(?:", depth+1
		case c == '}':
			part, depth = ")", depth-1
		case c == ',' && depth > 0:
			part = "|"
		}
		expression = append(expression, part...)
	}
	return string(expression) + "$"
}

// Glob reports whether the path, which is valid UTF-8, matches. The library cannot be stopped,
// so the most that it could take is paid first. A path without the clue is spared that.
func (m *Machine) Glob(g *Glob, path string, meter *work.Meter) bool {
	if !meter.Spend(len(path), pricePerClue) || !strings.Contains(path, g.clue) {
		return false
	}
	if g.outline != nil && !m.Regexp(g.outline, path, meter) {
		return false
	}
	if g.braces*len(g.text) > maxCopied {
		meter.Exhaust()
	}
	starts := len(path)
	if !g.starred {
		starts = strings.Count(path, "/")
	}
	tries := len(path) + times(times(starts+1, g.longest+1), g.visits)
	return meter.Spend(times(g.choices, g.endings), tries*pricePerTry+g.braces*(100+2*len(g.text))) && matchGlob(g.text, path)
}

// matchGlob lets a final /** match nothing, which the library does only after some endings.
func matchGlob(glob, path string) bool {
	for deep := true; deep; glob, deep = strings.CutSuffix(glob, "/**") {
		if doublestar.MatchUnvalidated(glob, path) {
			return true
		}
	}
	return false
}
