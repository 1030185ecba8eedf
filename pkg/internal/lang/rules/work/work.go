// Package work bounds what one decision may cost. Work is counted and never timed,
// so a call gets the same answer on any machine. A unit is about a nanosecond for
// the dearest input of its kind, and is paid before the work wherever that is large.
package work

import "cmp"

const (
	// Max is what one decision may spend.
	Max = 1_000_000_000
	// Stride is the work between two looks at whether to go on.
	Stride = 1_000_000
)

// Meter counts work. Once it has stopped it stays so, whatever was judged with it
// means nothing, and the request must be refused. The zero value works.
type Meter struct {
	// Limit, unless 0, takes the place of Max.
	Limit int64
	// Costly, if set, is asked once whether to go on, before the work passes one Stride.
	Costly func() bool
	// Done, if set, stops the work when it is closed.
	Done <-chan struct{}

	// spent is the work so far, and looked what it was at the last look.
	spent, looked             int64
	asked, stopped, exhausted bool
}

// Spend pays for count things at a price each, and reports whether to go on.
func (m *Meter) Spend(count, price int) bool {
	if m.stopped {
		return false
	}
	cost := min(int64(count), Max+1) * min(int64(price), Max+1)
	if cost > cmp.Or(m.Limit, Max)-m.spent {
		m.Exhaust()
		return false
	}
	m.spent += cost
	return m.spent-m.looked <= Stride || m.look()
}

func (m *Meter) look() bool {
	ask := !m.asked && m.Costly != nil
	m.looked, m.asked = m.spent, true
	select {
	case <-m.Done:
		m.stopped = true
	default:
		m.stopped = ask && !m.Costly()
	}
	return !m.stopped
}

// Exhaust refuses work that no meter could pay for.
func (m *Meter) Exhaust() {
	if !m.stopped {
		m.stopped, m.exhausted = true, true
	}
}

// Spent returns the work that was paid for.
func (m *Meter) Spent() int64 { return m.spent }

// Stopped reports whether some work was refused, for any reason.
func (m *Meter) Stopped() bool { return m.stopped }

// Exhausted reports whether the meter stopped at its limit, and not at its caller's wish.
func (m *Meter) Exhausted() bool { return m.exhausted }

// Extended runs fn with more units on an exhausted meter, and reports whether they
// were enough. The meter is exhausted again afterwards.
func (m *Meter) Extended(more int64, fn func()) bool {
	limit := m.Limit
	m.Limit, m.stopped, m.exhausted = m.spent+more, false, false
	fn()
	enough := !m.stopped
	m.Limit, m.stopped, m.exhausted = limit, true, true
	return enough
}
