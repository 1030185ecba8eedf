package rules

import (
	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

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
	composed = plain
	if n := nonASCII(plain); n > 0 && a.Spend(n, priceSpan) && norm.NFC.QuickSpanString(plain) < len(plain) && a.Spend(n, priceNormalize) {
		composed = norm.NFC.String(plain)
	}
	if !a.Stopped() {
		last.raw, last.plain, last.composed = &v.raw[0], plain, composed
	}
	return plain, composed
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
