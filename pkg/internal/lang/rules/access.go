package rules

import (
	"encoding/hex"
	"strings"
	"unicode"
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
func (a *Access) Name(name string) (Ruling, string) {
	if entry, ok := a.Deny.find(name); ok {
		return Denied, entry
	}
	if loose := Loose(name); !a.Allow.exact[name] && (a.Deny.resembles(name, loose) || a.Allow.resembles(name, loose)) {
		return Ambiguous, ""
	}
	return a.allowed(name)
}

// URI rules on a resource, and returns the entry that decided.
func (a *Access) URI(uri string) (Ruling, string) {
	if len(a.Allow.All)+len(a.Deny.All) == 0 {
		return Unnamed, ""
	}
	decoded, settled := percentDecoded(uri)
	if entry, ok := a.deniesURI(uri, decoded); ok {
		return Denied, entry
	}
	if !settled || oddURI(decoded) {
		return Ambiguous, ""
	}
	return a.allowed(uri)
}

func (a *Access) allowed(name string) (Ruling, string) {
	if entry, ok := a.Allow.find(name); ok {
		return Allowed, entry
	}
	return Unnamed, ""
}

// deniesURI also tries the spellings that a file server reads as the same resource.
func (a *Access) deniesURI(uri, decoded string) (string, bool) {
	if entry, ok := a.Deny.find(uri); ok {
		return entry, true
	}
	whole := plainURI(decoded)
	bare, _, _ := strings.Cut(strings.ReplaceAll(whole, "#", "?"), "?")
	for _, p := range a.Deny.All {
		text, _ := percentDecoded(p.Text)
		w := wildcard(strings.Split(plainURI(text), "*"))
		if w.match(whole) || w.match(bare) || w.match(strings.TrimSuffix(bare, "/")) {
			return p.Text, true
		}
	}
	return "", false
}

func plainURI(uri string) string {
	uri = strings.ReplaceAll(Loose(uri), `\`, "/")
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
