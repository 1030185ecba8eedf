package rules

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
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
func (p Pattern) Match(name string, meter *work.Meter) bool { return p.strict.match(name, meter) }

// overlaps reports whether some name matches both patterns.
func (p Pattern) overlaps(other Pattern, meter *work.Meter) bool {
	if p.Exact() || other.Exact() {
		return p.strict.match(other.Text, meter) || other.strict.match(p.Text, meter)
	}
	meter.Spend(1, priceElement+len(p.Text)/8)
	a, b := p.strict[0], other.strict[0]
	y, z := p.strict[len(p.strict)-1], other.strict[len(other.strict)-1]
	return (strings.HasPrefix(a, b) || strings.HasPrefix(b, a)) && (strings.HasSuffix(y, z) || strings.HasSuffix(z, y))
}

// wildcard is the literal parts between a pattern's stars.
type wildcard []string

func (w wildcard) match(name string, meter *work.Meter) bool {
	if !meter.Spend(1, priceCompare+(len(w[0])+len(w[len(w)-1]))/8) {
		return false
	}
	rest, ok := strings.CutPrefix(name, w[0])
	if !ok || len(w) == 1 {
		return ok && rest == ""
	}
	for _, part := range w[1 : len(w)-1] {
		if !meter.Spend(1, priceCompare+len(rest)*searchPrice(part)) {
			return false
		}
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
	patterns     patternSet
}

func (n *Names) add(p Pattern) {
	n.All = append(n.All, p)
	if !p.Exact() {
		n.patterns.add(p)
		return
	}
	n.exact, n.loose = with(n.exact, p.Text), with(n.loose, p.loose[0])
}

func (n *Names) has(name string, meter *work.Meter) bool {
	_, ok := n.find(name, meter)
	return ok
}

func (n *Names) find(name string, meter *work.Meter) (entry string, ok bool) {
	if len(n.All) == 0 || !meter.Spend(1, priceElement+len(name)/4) {
		return "", false
	}
	if n.exact[name] {
		return name, true
	}
	var buffer [fewPatterns]int
	for _, i := range n.patterns.candidates(name, "", &buffer, meter) {
		if p := &n.patterns.all[i]; p.strict.match(name, meter) {
			return p.Text, true
		}
	}
	return "", false
}

// resembles reports whether an entry matches name only in its Loose form.
func (n *Names) resembles(name, loose string, meter *work.Meter) bool {
	if len(n.All) == 0 || !meter.Spend(2, priceElement+len(name)/4) {
		return false
	}
	if n.loose[loose] && !n.exact[name] {
		return true
	}
	var buffer [fewPatterns]int
	for _, i := range n.patterns.candidates(name, loose, &buffer, meter) {
		if p := &n.patterns.all[i]; p.loose.match(loose, meter) && !p.strict.match(name, meter) {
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
