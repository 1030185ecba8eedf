package rules

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// The prices of judging, in units of work. BenchmarkDearest in package policy
// shows what a unit of each comes to.
const (
	// For each byte.
	priceValidate  = 25
	priceSplit     = 3
	priceText      = 4
	priceSpan      = 15
	priceNormalize = 100
	priceFold      = 50
	pricePath      = 25
	priceURL       = 60
	priceExcerpt   = 16

	// For each thing.
	priceCompare   = 20
	priceElement   = 40
	priceMember    = 150
	priceCondition = 100
	priceMessage   = 600
)

// searchPrice is that of looking for part, for each byte of a text. A long part is
// found by a hash, which a text can be made to meet at every byte.
func searchPrice(part string) int { return 2 + len(part)/32 }

// loosen is Loose, paid for.
func loosen(name string, meter *work.Meter) string {
	price := 2 * priceText
	if !isASCII(name) {
		price += priceNormalize + priceFold
	}
	if !meter.Spend(len(name), price) {
		return ""
	}
	return Loose(name)
}

// numberPrice is a number's share of the price of comparing or adding it.
func numberPrice(d *apd.Decimal) int {
	return 2*priceCompare + 6*(d.Coeff.BitLen()/3+int(max(d.Exponent, -d.Exponent)))
}

// floatPrice is that of reading a number as a float64, which is slow for long and extreme ones.
func floatPrice(d *apd.Decimal) int { return 25 * numberPrice(d) }
