package rules

// Work is counted in units, never timed, so that a call gets the same answer on
// any machine. A unit is about a nanosecond of the dearest input of its kind.
const (
	// MaxWork is what one decision may spend.
	MaxWork = 1_000_000_000
	// stride is the work between two looks at whether to go on.
	stride = 1_000_000
)

// Meter counts the work of one decision. Once it has stopped, whatever is
// judged with it means nothing, and the request must be refused. The zero value works.
type Meter struct {
	// Costly, if set, is asked once whether to go on, before the work passes one stride.
	Costly func() bool
	// Done, if set, stops the work when it is closed.
	Done <-chan struct{}

	spent int64
	// looked is what had been spent at the last look.
	looked  int64
	stopped bool
}

// Spent returns the work so far.
func (m *Meter) Spent() int64 { return m.spent }

// Stopped reports whether some work was refused.
func (m *Meter) Stopped() bool { return m.stopped }

// Exhausted reports whether the work would have passed MaxWork.
func (m *Meter) Exhausted() bool { return m.spent > MaxWork }

// spend pays for count things at a price each, and reports whether to go on.
func (m *Meter) spend(count, price int) bool {
	m.spent += int64(count) * int64(price)
	if m.spent-m.looked > stride || m.spent > MaxWork {
		m.look()
	}
	return !m.stopped
}

func (m *Meter) look() {
	first := m.looked == 0
	m.looked = m.spent
	m.stopped = m.stopped || m.Exhausted() || m.cancelled() || first && m.Costly != nil && !m.Costly()
}

func (m *Meter) cancelled() bool {
	select {
	case <-m.Done:
		return true
	default:
		return false
	}
}
