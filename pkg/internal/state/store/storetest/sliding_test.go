package storetest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// sliding is a charge made now, to a count of the last minute.
func (s *subject) sliding(name string, amount, limit int64) store.Charge {
	c := charge(fmt.Sprint(name, "-", s.now().Unix()/60), amount, limit)
	c.Counter.Log, c.Leaves = name, s.now().Add(time.Minute)
	return c
}

func (s *subject) fullFor(seconds int) store.Admission {
	return store.Admission{Room: s.now().Add(time.Duration(seconds) * time.Second)}
}

// halves returns what a sliding count's log holds, and its window's counter.
func (s *subject) halves(t *testing.T, c store.Charge) []int64 {
	t.Helper()
	logs, err := s.Calls.Logs(t.Context(), []store.Counter{c.Counter})
	ok(t, err)
	return []int64{logs[0].Total(), s.used(t, c.Counter.Name)[0]}
}

func (s *subject) refund(t *testing.T, c store.Charge, amount int64) {
	t.Helper()
	ok(t, s.Calls.Settle(t.Context(), newRecord(), []store.Refund{{Counter: c.Counter, Amount: amount, Leaves: c.Leaves}}))
}

func TestSlidingCountSaysWhenThereIsRoomForTheAmount(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		s.seconds.Add(30)
		for _, amount := range []int64{2, 3, 5} {
			s.admit(t, admitted(), s.sliding("a", amount, 10))
			s.seconds.Add(10)
		}
		// A new minute begins here.
		for amount, wait := range map[int64]int{1: 30, 2: 30, 3: 40, 5: 40, 6: 50, 10: 50} {
			s.admit(t, s.fullFor(wait), s.sliding("a", amount, 10))
		}
		s.admit(t, store.Admission{}, s.sliding("a", 11, 10))
		s.admit(t, s.fullFor(40), s.sliding("a", 1, 7))
		s.seconds.Add(29)
		s.admit(t, s.fullFor(1), s.sliding("a", 1, 10))
		s.seconds.Add(1)
		s.admit(t, admitted(), s.sliding("a", 2, 10))

		counters := []store.Counter{counter("fixed"), s.sliding("a", 0, 0).Counter, s.sliding("never", 0, 0).Counter}
		logs, err := s.Calls.Logs(t.Context(), counters)
		ok(t, err)
		now := s.now().UnixMilli()
		same(t, "logs", logs, []store.Log{nil, {{Leaves: now + 10_000, Amount: 3}, {Leaves: now + 20_000, Amount: 5}, {Leaves: now + 60_000, Amount: 2}}, nil})
		used, err := s.Calls.Used(t.Context(), counters)
		ok(t, err)
		same(t, "used", used, []int64{0, 10, 0})
	})
}

func TestConcurrentCallsTakeExactlyTheRoomThatHasReturned(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		for range 12 {
			s.admit(t, admitted(), s.sliding("a", 1, 12))
			s.seconds.Add(1)
		}
		s.seconds.Add(56)
		// The sliding charge is not the first, so nothing but its own order protects it.
		passed := s.race(t, 32, func(int64) []store.Charge { return []store.Charge{charge("b", 1, 99), s.sliding("a", 1, 12)} })
		same(t, "admitted", passed, 9)
		same(t, "log and counter", s.halves(t, s.sliding("a", 0, 0)), []int64{12, 9})
		same(t, "the other counter", s.used(t, "b"), []int64{9})
	})
}

func TestRefusedCallLeavesNothingInEitherHalf(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		c := s.sliding("a", 1, 2)
		s.admit(t, store.Admission{Full: 1}, c, charge("b", 1, 0))
		same(t, "after another limit refused", s.halves(t, c), []int64{0, 0})

		s.admit(t, admitted(), charge(c.Counter.Name, 2, 2))
		s.admit(t, store.Admission{}, c)
		same(t, "after its own counter refused", s.halves(t, c), []int64{0, 2})
		used, err := s.Calls.Used(t.Context(), []store.Counter{c.Counter})
		ok(t, err)
		same(t, "used", used, []int64{2})
	})
}

func TestSlidingRefundTakesOnlyWhatItsEntryCovers(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		first := s.sliding("a", 4, 10)
		s.admit(t, admitted(), first)
		s.seconds.Add(50)
		second := s.sliding("a", 6, 10)
		s.admit(t, admitted(), second)
		s.refund(t, first, 3)
		same(t, "a part", s.halves(t, first), []int64{7, 7})
		s.refund(t, first, 2)
		same(t, "more than is left", s.halves(t, first), []int64{7, 5})

		s.seconds.Add(10)
		s.admit(t, admitted(), s.sliding("a", 4, 10))
		s.refund(t, first, 1)
		s.admit(t, s.fullFor(50), s.sliding("a", 1, 10))
		s.refund(t, second, 6)
		s.admit(t, admitted(), s.sliding("a", 6, 10))
		s.admit(t, s.fullFor(60), s.sliding("a", 1, 10))
		s.refund(t, s.sliding("gone", 1, 1), 1)
		same(t, "never charged", s.halves(t, s.sliding("gone", 1, 1)), []int64{0, 0})
	})
}

func TestSlidingChargeHeldUpForItsWholeWindowIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		c := s.sliding("a", 1, 9)
		s.seconds.Add(60)
		s.admit(t, s.fullFor(0), c)
	})
}

func TestBadSlidingChargesChargeNothing(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		for name, spoil := range map[string]func(*store.Charge){
			"no time":        func(c *store.Charge) { c.Leaves = time.Time{} },
			"no log":         func(c *store.Charge) { c.Counter.Log = "" },
			"one name":       func(c *store.Charge) { c.Counter.Log = c.Counter.Name },
			"a log twice":    func(c *store.Charge) { c.Counter.Log = "a" },
			"a window twice": func(c *store.Charge) { c.Counter.Name = s.sliding("a", 0, 0).Counter.Name },
		} {
			bad := s.sliding("b", 1, 9)
			spoil(&bad)
			if got, err := s.Calls.Admit(t.Context(), newRecord(), []store.Charge{s.sliding("a", 1, 9), bad}); err == nil || got.Admitted {
				t.Errorf("%s: %+v, %v; want an error", name, got, err)
			}
		}
		same(t, "log and counter", s.halves(t, s.sliding("a", 0, 0)), []int64{0, 0})
	})
}
