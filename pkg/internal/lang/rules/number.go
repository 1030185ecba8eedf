package rules

import (
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Amounts are counted in millionths.
const (
	Unit      int64 = 1_000_000
	MaxAmount       = 1_000_000_000_000 * Unit
)

const (
	maxNumberLength = 1000
	maxExponent     = 1000
	// floatDigits is how many digits always survive a float64.
	floatDigits = 15
	wantSmaller = "it must have at most 1,000 characters and an exponent within ±1,000"
)

// number is an argument in the two ways that upstreams read it.
type number struct {
	exact *apd.Decimal
	// float is the shortest decimal that names the nearest float64.
	float *apd.Decimal
}

// decimal reads a JSON number, or the result of plainNumber, within the bounds on size.
func decimal(text string) (*apd.Decimal, bool) {
	if len(text) > maxNumberLength {
		return nil, false
	}
	if small, err := strconv.ParseInt(text, 10, 64); err == nil {
		return apd.New(small, 0), true
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		if e, err := strconv.Atoi(text[i+1:]); err != nil || e > maxExponent || e < -maxExponent {
			return nil, false
		}
	}
	d, _, err := apd.NewFromString(text)
	return d, err == nil
}

// plainNumber turns digits with at most a sign and a point into a JSON number.
func plainNumber(s string) (string, bool) {
	sign := ""
	if s != "" && (s[0] == '-' || s[0] == '+') {
		sign, s = strings.TrimPrefix(s[:1], "+"), s[1:]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if digits := whole + fraction; digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", false
	}
	whole = strings.TrimLeft(whole, "0")
	if whole == "" {
		whole = "0"
	}
	if fraction == "" {
		return sign + whole, true
	}
	return sign + whole + "." + fraction, true
}

// number reads a JSON number or a string of plain digits, or says what was wanted.
func (a *Args) number(v *value) (n number, want string) {
	if v.read.exact != nil {
		return v.read, ""
	}
	if !a.Spend(1, priceMember+8*priceText*len(v.raw)) {
		return n, wantSmaller
	}
	text, ok := string(v.raw), v.kind() == tree.Number
	if v.kind() == tree.String {
		text, ok = plainNumber(v.text())
	}
	if !ok {
		return n, "it must be a number, not " + v.kind().String()
	}
	if n.exact, ok = decimal(text); !ok {
		return n, wantSmaller
	}
	a.Spend(1, numberPrice(n.exact))
	n.float = n.exact
	if len(text) > floatDigits || strings.ContainsAny(text, "eE") {
		a.Spend(1, floatPrice(n.exact))
		n.float = asFloat(text)
	}
	v.read = n
	return n, ""
}

// compare is Cmp, paid for. It gives 0 once the meter has stopped, which ends a search.
func (a *Args) compare(x, y *apd.Decimal) int {
	price := priceCompare
	if x.Exponent != y.Exponent {
		price = numberPrice(x) + numberPrice(y)
	}
	if !a.Spend(1, price) {
		return 0
	}
	return x.Cmp(y)
}

func asFloat(text string) *apd.Decimal {
	f, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity
	if math.IsInf(f, 0) {
		return &apd.Decimal{Form: apd.Infinite, Negative: f < 0}
	}
	d, _ := decimal(strconv.FormatFloat(f, 'e', -1, 64))
	return d
}

func (n number) judge(holds func(*apd.Decimal) bool) outcome {
	if n.float == n.exact {
		return truthOf(holds(n.exact))
	}
	return agreed(truthOf(holds(n.exact)), truthOf(holds(n.float)), "it has more digits than a 64-bit float keeps, and the result depends on them")
}

// millionths rounds up a number that is not negative. What no limit can hold
// becomes MaxAmount+1.
func millionths(d *apd.Decimal) (amount int64, exact bool) {
	if d.Exponent == 0 && d.Coeff.IsInt64() && d.Coeff.Int64() <= MaxAmount/Unit {
		return d.Coeff.Int64() * Unit, true
	}
	if d.Cmp(apd.New(MaxAmount/Unit, 0)) > 0 {
		return MaxAmount + 1, true
	}
	var scaled, whole, fraction apd.Decimal
	scaled.Set(d).Exponent += 6
	scaled.Modf(&whole, &fraction)
	amount, err := whole.Int64()
	if err != nil {
		return MaxAmount + 1, true
	}
	if !fraction.IsZero() {
		amount++
	}
	return amount, fraction.IsZero()
}

// FormatAmount writes millionths as a decimal with no needless digits.
func FormatAmount(amount int64) string {
	d, _ := new(apd.Decimal).Reduce(apd.New(amount, -6))
	return d.Text('f')
}
