//go:build verify

package billing_test

import "testing"

func TestTenThousandCallsAreBilledExactly(t *testing.T) {
	onEach(t, func(t *testing.T, f *fixture) { checkExactBalances(t, f, 10_000) })
}
