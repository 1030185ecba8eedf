package trial

import (
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Counts is the amount used of each count. It counts in memory as the gateway's
// store does, for one policy on one server unless the charges' names tell them apart.
type Counts map[policy.CounterKey]policy.Amount

// Full returns the first charge that has no room, or nil.
func (t Counts) Full(caller policy.Caller, charges []policy.Charge) *policy.Charge {
	for i, c := range charges {
		if c.Amount > c.Max-t[c.Key(caller)] {
			return &charges[i]
		}
	}
	return nil
}

// Admit applies every charge or, returning the one with no room, none.
func (t Counts) Admit(caller policy.Caller, charges []policy.Charge) *policy.Charge {
	full := t.Full(caller, charges)
	if full == nil {
		for _, c := range charges {
			t[c.Key(caller)] += c.Amount
		}
	}
	return full
}
