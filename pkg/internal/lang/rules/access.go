package rules

import (
	"encoding/hex"
	"strings"
	"unicode"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Ruling is what an Access section says about a name or URI.
type Ruling int

// The rulings. All but Allowed and Unnamed refuse.
const (
	Denied Ruling = iota
	// Ambiguous is a spelling that an upstream may take for another.
	Ambiguous
	Allowed
	// Unnamed leaves the decision to the policy's default.
	Unnamed
)

// Name rules on a prompt or method, and returns the entry that decided.
func (a *Access) Name(name string, meter *work.Meter) (Ruling, string) {
	if entry, ok := a.Deny.find(name, meter); ok {
		return Denied, entry
	}
	if loose := loosen(name, meter); !a.Allow.exact[name] && (a.Deny.resembles(name, loose, meter) || a.Allow.resembles(name, loose, meter)) {
		return Ambiguous, ""
	}
	return a.allowed(name, meter)
}

// URI rules on a resource, and returns the entry that decided.
func (a *Access) URI(uri string, meter *work.Meter) (Ruling, string) {
	if len(a.Allow.All)+len(a.Deny.All)+len(a.Rules) == 0 {
		return Unnamed, ""
	}
	if !meter.Spend(len(uri), priceURL) {
		return Denied, ""
	}
	decoded, settled := percentDecoded(uri)
	if entry, ok := a.deniesURI(uri, decoded, meter); ok {
		return Denied, entry
	}
	if !settled || oddURI(decoded) {
		return Ambiguous, ""
	}
	return a.allowed(uri, meter)
}

func (a *Access) allowed(name string, meter *work.Meter) (Ruling, string) {
	if entry, ok := a.Allow.find(name, meter); ok {
		return Allowed, entry
	}
	return Unnamed, ""
}

// deniesURI also tries the spellings that a file server reads as the same resource.
func (a *Access) deniesURI(uri, decoded string, meter *work.Meter) (string, bool) {
	if entry, ok := a.Deny.find(uri, meter); ok {
		return entry, true
	}
	spellings := spellingsOf(decoded, meter)
	for _, p := range a.Deny.All {
		if spellings.match(p, meter) {
			return p.Text, true
		}
	}
	return "", false
}

// uriSpellings is a URI in its plainest form, with and without its query.
type uriSpellings struct{ whole, bare string }

func spellingsOf(decoded string, meter *work.Meter) uriSpellings {
	whole := plainURI(loosen(decoded, meter))
	bare, _, _ := strings.Cut(strings.ReplaceAll(whole, "#", "?"), "?")
	return uriSpellings{whole, bare}
}

func (s uriSpellings) match(p Pattern, meter *work.Meter) bool {
	if !meter.Spend(1, priceMember+pricePath*len(p.Text)) {
		return false
	}
	text, _ := percentDecoded(p.Text)
	w := wildcard(strings.Split(plainURI(loosen(text, meter)), "*"))
	return w.match(s.whole, meter) || w.match(s.bare, meter) || w.match(strings.TrimSuffix(s.bare, "/"), meter)
}

// RulesOfURI appends the rules that apply to a resource, in any spelling that deny would match.
func (a *Access) RulesOfURI(uri string, rules []*Rule, meter *work.Meter) []*Rule {
	if len(a.Rules) == 0 || !meter.Spend(len(uri), priceURL) {
		return rules
	}
	decoded, _ := percentDecoded(uri)
	spellings := spellingsOf(decoded, meter)
	for _, rule := range a.Rules {
		if rule.Pattern.Match(uri, meter) || spellings.match(rule.Pattern, meter) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// RulesOfName appends the rules that apply to a prompt, whatever its case and outer space.
func (a *Access) RulesOfName(name string, rules []*Rule, meter *work.Meter) []*Rule {
	if len(a.Rules) == 0 {
		return rules
	}
	loose := loosen(name, meter)
	for _, rule := range a.Rules {
		if rule.Pattern.Match(name, meter) || rule.Pattern.loose.match(loose, meter) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// plainURI takes a Loose form.
func plainURI(uri string) string {
	uri = strings.ReplaceAll(uri, `\`, "/")
	for strings.Contains(uri, "//") {
		uri = strings.ReplaceAll(uri, "//", "/")
	}
	if rest, ok := strings.CutPrefix(uri, "file:/localhost/"); ok {
		return "file:/" + rest
	}
	return uri
}

func oddURI(uri string) bool {
	if strings.ContainsFunc(uri, unicode.IsControl) || uri != strings.TrimFunc(uri, invisible) {
		return true
	}
	for segment := range strings.FieldsFuncSeq(uri, func(r rune) bool { return strings.ContainsRune(`/\?#:;`, r) }) {
		if segment == "." || segment == ".." {
			return true
		}
	}
	return false
}

// percentDecoded decodes again and again, as a chain of servers might, and
// reports whether it reached the end. Unlike net/url it passes over a stray %,
// which would otherwise shield the escapes beside it.
func percentDecoded(s string) (decoded string, settled bool) {
	for range 4 {
		next := decodeOnce(s)
		if next == s {
			return s, true
		}
		s = next
	}
	return s, false
}

func decodeOnce(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+3 <= len(s) {
			if b, err := hex.DecodeString(s[i+1 : i+3]); err == nil {
				out = append(out, b...)
				i += 2
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}
