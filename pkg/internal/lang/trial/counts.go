package trial

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	// maxEntries is more than a sliding count can hold of admitted calls.
	maxEntries = 128
	// ceiling is above any limit's max, and low enough that a few counts can be added up.
	ceiling policy.Amount = 2e18
)

// Counts is what is used of each count. It counts in memory as the gateway's store does,
// for one policy on one server unless the charges' names tell them apart.
//
// A sliding charge falls on its fixed window's count and also on a log, whose key has no End.
type Counts map[policy.CounterKey][]Entry

// Entry is an amount that counts until Leaves, in Unix milliseconds. The one entry of a
// fixed window has no Leaves.
type Entry struct {
	Leaves int64
	Amount policy.Amount
}

func (e Entry) left(now time.Time) bool { return e.Leaves != 0 && e.Leaves <= now.UnixMilli() }

func logKey(key policy.CounterKey) policy.CounterKey {
	key.End = 0
	return key
}

// Used returns the amount beside which the charge has to find room.
func (t Counts) Used(caller policy.Caller, c policy.Charge, now time.Time) policy.Amount {
	key := c.Key(caller)
	if c.Sliding {
		return max(t.sum(key, now), t.sum(logKey(key), now))
	}
	return t.sum(key, now)
}

func (t Counts) sum(key policy.CounterKey, now time.Time) (sum policy.Amount) {
	for _, e := range t[key] {
		if !e.left(now) {
			sum = min(sum+e.Amount, ceiling)
		}
	}
	return sum
}

// Add counts the charge's amount, whether or not there is room. A negative amount
// refunds what was added at the same time.
func (t Counts) Add(caller policy.Caller, c policy.Charge, now time.Time) {
	key := c.Key(caller)
	t.add(key, Entry{Amount: c.Amount}, now)
	if c.Sliding {
		t.add(logKey(key), Entry{c.Leaves(now).UnixMilli(), c.Amount}, now)
	}
}

func (t Counts) add(key policy.CounterKey, added Entry, now time.Time) {
	log := t[key]
	if i := slices.IndexFunc(log, func(e Entry) bool { return e.Leaves == added.Leaves }); i >= 0 {
		log[i].Amount = min(log[i].Amount+added.Amount, ceiling)
	} else {
		log = append(log, added)
	}
	log = slices.DeleteFunc(log, func(e Entry) bool { return e.Amount == 0 || e.left(now) })
	// Only amounts that had no room can make a log so long. The oldest then stays a little longer.
	if len(log) > maxEntries {
		log[1] = Entry{max(log[0].Leaves, log[1].Leaves), min(log[0].Amount+log[1].Amount, ceiling)}
		log = slices.Delete(log, 0, 1)
	}
	t[key] = log
}

// Full returns the first charge that has no room, or nil.
func (t Counts) Full(caller policy.Caller, charges []policy.Charge, now time.Time) *policy.Charge {
	for i, c := range charges {
		if c.Amount > c.Max-t.Used(caller, c, now) {
			return &charges[i]
		}
	}
	return nil
}

// Admit applies every charge or, returning the one with no room, none.
func (t Counts) Admit(caller policy.Caller, charges []policy.Charge, now time.Time) *policy.Charge {
	full := t.Full(caller, charges, now)
	if full == nil {
		for _, c := range charges {
			t.Add(caller, c, now)
		}
	}
	return full
}

// DropEnded forgets what can count for no call at now or later.
func (t Counts) DropEnded(now time.Time) {
	for key, log := range t {
		t[key] = slices.DeleteFunc(log, func(e Entry) bool { return e.left(now) })
		if len(t[key]) == 0 || key.End != 0 && key.End <= now.Unix() {
			delete(t, key)
		}
	}
}
