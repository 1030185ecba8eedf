package rules

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Pattern is a name in which * matches any run of characters.
type Pattern struct {
	tree.Pos
	Text          string
	strict, loose wildcard
}

func newPattern(text string, at tree.Pos) Pattern {
	return Pattern{at, text, strings.Split(text, "*"), strings.Split(Loose(text), "*")}
}

// Exact reports whether the pattern is a plain name.
func (p Pattern) Exact() bool { return len(p.strict) == 1 }

// Match reports whether name matches, case included.
func (p Pattern) Match(name string) bool { return p.strict.match(name) }

// overlaps reports whether some name matches both patterns.
func (p Pattern) overlaps(other Pattern) bool {
	if p.Exact() || other.Exact() {
		return p.Match(other.Text) || other.Match(p.Text)
	}
	a, b := p.strict[0], other.strict[0]
	y, z := p.strict[len(p.strict)-1], other.strict[len(other.strict)-1]
	return (strings.HasPrefix(a, b) || strings.HasPrefix(b, a)) && (strings.HasSuffix(y, z) || strings.HasSuffix(z, y))
}

// wildcard is the literal parts between a pattern's stars.
type wildcard []string

func (w wildcard) match(name string) bool {
	rest, ok := strings.CutPrefix(name, w[0])
	if !ok || len(w) == 1 {
		return ok && rest == ""
	}
	for _, part := range w[1 : len(w)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, w[len(w)-1])
}

// Names is a list of names and patterns. The zero value is empty.
type Names struct {
	All          []Pattern
	exact, loose map[string]bool
	patterns     []Pattern
}

func (n *Names) add(p Pattern) {
	n.All = append(n.All, p)
	if !p.Exact() {
		n.patterns = append(n.patterns, p)
		return
	}
	if n.exact == nil {
		n.exact, n.loose = map[string]bool{}, map[string]bool{}
	}
	n.exact[p.Text], n.loose[p.loose[0]] = true, true
}

// Has reports whether an entry matches name.
func (n *Names) Has(name string) bool {
	_, ok := n.find(name)
	return ok
}

func (n *Names) find(name string) (entry string, ok bool) {
	if n.exact[name] {
		return name, true
	}
	for i := range n.patterns {
		if n.patterns[i].Match(name) {
			return n.patterns[i].Text, true
		}
	}
	return "", false
}

// resembles reports whether an entry matches name only in its Loose form.
func (n *Names) resembles(name, loose string) bool {
	if n.loose[loose] && !n.exact[name] {
		return true
	}
	for i := range n.patterns {
		if p := &n.patterns[i]; p.loose.match(loose) && !p.Match(name) {
			return true
		}
	}
	return false
}

// Loose gives one spelling to the names that some upstream takes as the same:
// those that differ in case, outer space or the encoding of accents. It errs
// towards merging, so it serves only to refuse or to count together.
func Loose(name string) string {
	name = strings.TrimFunc(name, invisible)
	if isASCII(name) {
		return strings.ToLower(name)
	}
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, norm.NFC.String(name))
}

func invisible(r rune) bool { return r <= ' ' || unicode.IsSpace(r) || r == '\uFEFF' }

// fold is ignore_case: two strings fold alike exactly when strings.EqualFold says so.
func fold(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, s)
}

func isASCII[T string | []byte](s T) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
