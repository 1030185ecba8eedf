package policy

import "github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"

// MaxWork is the work that one decision may take, in units that are counted and never
// timed. It comes to about a second of one processor at worst.
const MaxWork = work.Max

// Budget makes several requests one decision, such as the names of a list: together
// they may take MaxWork, and Costly is called once for all of them. The zero value
// is unspent. It belongs to one goroutine.
type Budget struct{ meter work.Meter }

// Spent returns the work so far.
func (b *Budget) Spent() int64 { return b.meter.Spent() }

// lend readies the meter that the request is judged with. What is on it already is kept.
func (r *Request) lend(meter *work.Meter) {
	earlier := meter.Spent()
	*meter = work.Meter{}
	if r.Budget != nil {
		*meter = r.Budget.meter
	}
	meter.Costly, meter.Done = r.Costly, r.Done
	meter.Spend(int(earlier), 1)
}

func (r *Request) takeBack(meter *work.Meter) {
	if r.Budget != nil {
		r.Budget.meter = *meter
	}
}
