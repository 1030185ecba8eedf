// Package money counts US dollars in whole millionths, so that sums are exact.
// It refuses any text that could be read as two amounts.
package money

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Amount is a number of millionths of a dollar.
type Amount int64

// The units, and the most that anyone may enter.
const (
	Cent   Amount = 10_000
	Dollar Amount = 100 * Cent
	Max    Amount = 1_000_000 * Dollar
)

const places = 6

var written = regexp.MustCompile(`^(?:(?:US)?\$ ?)?(\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?(?: ?USD)?$`)

// Parse reads dollars as people write them: 10, 10.00, $10, $1,000 or 0.00002.
func Parse(text string) (Amount, error) {
	shown := plain.Cut(text, 40)
	parts := written.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	switch {
	case parts == nil && strings.HasPrefix(strings.TrimLeft(text, "$ "), "-"):
		return 0, fmt.Errorf("%q is negative; an amount must be zero or more", shown)
	case parts == nil || parts[1]+parts[2] == "":
		return 0, fmt.Errorf("%q is not an amount of US dollars; write it like 10, 10.50 or $0.00002", shown)
	}
	fraction := strings.TrimRight(parts[2], "0")
	if len(fraction) > places {
		return 0, fmt.Errorf("%q is finer than a millionth of a dollar", shown)
	}
	digits := strings.ReplaceAll(parts[1], ",", "") + fraction + strings.Repeat("0", places-len(fraction))
	millionths, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || Amount(millionths) > Max {
		return 0, fmt.Errorf("%q is more than %s, the most that can be entered", shown, Max)
	}
	return Amount(millionths), nil
}

// Decimal returns the dollars with all six places, as a spreadsheet reads them.
func (a Amount) Decimal() string {
	sign := ""
	if a < 0 {
		sign, a = "-", -a
	}
	return fmt.Sprintf("%s%d.%06d", sign, int64(a/Dollar), int64(a%Dollar))
}

// String returns the amount for people, with two places or as many as it needs.
func (a Amount) String() string {
	if a < 0 {
		return "-" + (-a).String()
	}
	text := a.Decimal()
	cents := len(text) - places + 2
	return "$" + text[:cents] + strings.TrimRight(text[cents:], "0")
}
