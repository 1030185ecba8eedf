package work

import (
	"math"
	"testing"
)

func TestAMeterThatHasStoppedStaysSo(t *testing.T) {
	var m Meter
	if !m.Spend(Max, 1) || m.Spend(1, 1) || m.Spend(0, 0) || !m.Exhausted() || m.Spent() != Max {
		t.Errorf("got %+v", m)
	}
	if m.Extended(5, func() { m.Spend(6, 1) }) || !m.Extended(5, func() { m.Spend(5, 1) }) || m.Spend(0, 0) || !m.Exhausted() {
		t.Errorf("extended, got %+v", m)
	}
}

func TestAHugePriceDoesNotWrapRound(t *testing.T) {
	var m Meter
	if m.Spend(math.MaxInt, math.MaxInt) || !m.Exhausted() {
		t.Errorf("got %+v", m)
	}
}

func TestWhatItsCallerStoppedIsNotExhausted(t *testing.T) {
	m := Meter{Costly: func() bool { return false }}
	if !m.Spend(Stride, 1) || m.Spend(1, 1) || m.Spend(Max, 1) || m.Exhausted() {
		t.Errorf("got %+v", m)
	}
}
