package rules

import (
	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// longText is the bytes from which a string is worth a place in Args.composed.
const longText = 256

// lastText is the string that was read last, since several conditions often read one.
type lastText struct {
	raw             *byte
	plain, composed string
	// folded is the result of fold for unfolded.
	unfolded, folded string
}

// text returns a string's content, and its form with composed accents.
func (a *Args) text(v *value) (plain, composed string) {
	last := &a.last
	if last.raw == &v.raw[0] {
		return last.plain, last.composed
	}
	if !a.Spend(len(v.raw), 2*priceText) {
		return "", ""
	}
	plain = v.text()
	composed = a.compose(&v.raw[0], plain)
	if !a.Stopped() {
		last.raw, last.plain, last.composed = &v.raw[0], plain, composed
	}
	return plain, composed
}

// compose returns the string s, which starts at raw, in NFC.
func (a *Args) compose(raw *byte, s string) string {
	n := nonASCII(s)
	if n == 0 || a.composed[raw] || !a.Spend(n, priceSpan) {
		return s
	}
	composed := s
	if norm.NFC.QuickSpanString(s) < len(s) && a.Spend(n, priceNormalize) {
		composed = norm.NFC.String(s)
	}
	if len(s) >= longText && composed == s && !a.Stopped() {
		a.composed = with(a.composed, raw)
	}
	return composed
}

func nonASCII(s string) (bytes int) {
	for i := range len(s) {
		bytes += int(s[i] >> 7)
	}
	return bytes
}

// cased folds s if case is to be ignored.
func (a *Args) cased(s string, ignoreCase bool) string {
	last := &a.last
	if !ignoreCase {
		return s
	}
	if a.Spend(len(s)/8, 1) && s != last.unfolded && a.Spend(len(s), 3*priceText) && a.Spend(nonASCII(s), priceFold) {
		last.unfolded, last.folded = s, fold(s)
	}
	return last.folded
}

func cased(s string, ignoreCase bool) string {
	if ignoreCase {
		return fold(s)
	}
	return s
}

// onText makes a test of strings. An accent has two encodings, which some
// upstreams tell apart and others do not, so both must give one result.
func onText(judge func(*Args, string) outcome) test {
	return func(a *Args, v *value) outcome {
		if v.kind() != tree.String {
			return unclear("it must be a string, not " + v.kind().String())
		}
		plain, composed := a.text(v)
		if !a.Spend(len(plain)/8, 1) {
			return outcome{}
		}
		if plain == composed {
			return judge(a, plain)
		}
		return agreed(judge(a, plain), judge(a, composed), "its accents must be in composed form (Unicode NFC)")
	}
}
