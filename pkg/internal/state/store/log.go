package store

import "time"

// Entry is an amount that counts until the moment at which it leaves, in Unix milliseconds.
type Entry struct{ Leaves, Amount int64 }

// Log is what a sliding count holds, the first to leave first. No two entries leave together.
type Log []Entry

// Total returns the sum of the amounts.
func (l Log) Total() (total int64) {
	for _, e := range l {
		total += e.Amount
	}
	return total
}

// After returns the entries that have not left by now.
func (l Log) After(now time.Time) Log {
	for len(l) > 0 && l[0].Leaves <= now.UnixMilli() {
		l = l[1:]
	}
	return l
}

// FallsTo returns when the total will be at most room. It is zero if the total is that
// low already, or if room is negative.
func (l Log) FallsTo(room int64) time.Time {
	over := l.Total() - room
	for i := 0; over > 0 && i < len(l); i++ {
		if over -= l[i].Amount; over <= 0 {
			return time.UnixMilli(l[i].Leaves).UTC()
		}
	}
	return time.Time{}
}

// Amount returns what leaves at a moment.
func (l Log) Amount(leaves int64) int64 {
	if i := l.place(leaves); i < len(l) && l[i].Leaves == leaves {
		return l[i].Amount
	}
	return 0
}

// With returns a copy in which e takes the place of what leaves at its moment. An
// entry of no amount is left out.
func (l Log) With(e Entry) Log {
	i := l.place(e.Leaves)
	with := append(make(Log, 0, len(l)+1), l[:i]...)
	if e.Amount != 0 {
		with = append(with, e)
	}
	if i < len(l) && l[i].Leaves == e.Leaves {
		i++
	}
	return append(with, l[i:]...)
}

// place returns the index of the first entry that does not leave earlier.
func (l Log) place(leaves int64) int {
	i := len(l)
	for i > 0 && l[i-1].Leaves >= leaves {
		i--
	}
	return i
}
