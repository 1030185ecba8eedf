package money_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
)

func TestParseReadsWhatPeopleWrite(t *testing.T) {
	for want, texts := range map[money.Amount][]string{
		10_000_000:    {"10", "10.00", "$10", " $ 10.0 ", "10 usd", "US$10", "010", "10.000000000", "10\r\n"},
		1_234_500_000: {"1,234.5", "$1234.50"},
		500_000:       {".5", "$0.50"},
		1:             {"0.000001"},
		0:             {"0", "$0.00"},
		money.Max:     {"1,000,000"},
	} {
		for _, text := range texts {
			if got, err := money.Parse(text); err != nil || got != want {
				t.Errorf("%q: %d, %v; want %d", text, got, err, want)
			}
		}
	}
}

func TestParseSaysWhyItRefuses(t *testing.T) {
	for why, texts := range map[string][]string{
		"negative":      {"-1", "-$1", "$-0.5"},
		"not an amount": {"", "$", ".", "ten", "1e3", "NaN", "0x10", "10,50", "0,500", "1.000,50", "1 000", "€10", "١٠", "+1"},
		"finer":         {"0.0000001"},
		"more than":     {"1000000.000001", strings.Repeat("9", 99)},
	} {
		for _, text := range texts {
			if got, err := money.Parse(text); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("%q: %d, %v; want an error with %q", text, got, err, why)
			}
		}
	}
}

func TestPrinting(t *testing.T) {
	for amount, want := range map[money.Amount]string{0: "$0.00 0.000000", 10_500_000: "$10.50 10.500000", -20: "-$0.00002 -0.000020"} {
		if got := amount.String() + " " + amount.Decimal(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		amount := money.Amount(rapid.Int64Range(0, int64(money.Max)).Draw(t, "amount"))
		if got, err := money.Parse(amount.String()); err != nil || got != amount {
			t.Fatalf("%s reads as %d, %v", amount, got, err)
		}
	})
}
