package account

import (
	"regexp"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// urlOrHeader matches what no name, id or SERVER/NAME does.
var urlOrHeader = regexp.MustCompile(`[:?=]|[./].*/`)

// AddressPlaceholder stands for a text that is not repeated.
const AddressPlaceholder = "(a URL or header, not repeated)"

// LooksLikeAddress reports whether text, given where a name belongs, looks like a URL or
// a header. Those hold credentials, and arguments are easily swapped.
func LooksLikeAddress(text string) bool { return urlOrHeader.MatchString(text) }

// Quoted returns, for a problem, a text that names nothing.
func Quoted(text string) string {
	if LooksLikeAddress(text) {
		return AddressPlaceholder
	}
	return strconv.Quote(plain.Cut(WithoutSecrets(text), maxLabel))
}
