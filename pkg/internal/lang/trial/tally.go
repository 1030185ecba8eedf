package trial

import (
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Caller is who a call's session and grant counters belong to.
type Caller struct{ Grant, Session string }

// Key names one count.
type Key struct {
	Caller
	Scope                policy.Scope
	Counter, Window, Per string
	// End is that of the window, in Unix seconds, and 0 for total.
	End int64
}

// KeyOf returns the count that a caller's charge falls on.
func KeyOf(caller Caller, c policy.Charge) Key {
	if c.Scope == policy.ScopeGrant {
		caller.Session = ""
	} else if c.Scope != policy.ScopeSession {
		caller = Caller{}
	}
	key := Key{Caller: caller, Scope: c.Scope, Counter: c.Counter, Window: c.Window, Per: c.Per}
	if !c.End.IsZero() {
		key.End = c.End.Unix()
	}
	return key
}

// Counts is the amount used of each count. It counts in memory as the gateway's
// store does, for one policy on one server.
type Counts map[Key]policy.Amount

// Full returns the first charge that has no room, or nil.
func (t Counts) Full(caller Caller, charges []policy.Charge) *policy.Charge {
	for i, c := range charges {
		if c.Amount > c.Max-t[KeyOf(caller, c)] {
			return &charges[i]
		}
	}
	return nil
}

// Admit applies every charge or, returning the one with no room, none.
func (t Counts) Admit(caller Caller, charges []policy.Charge) *policy.Charge {
	full := t.Full(caller, charges)
	if full == nil {
		for _, c := range charges {
			t[KeyOf(caller, c)] += c.Amount
		}
	}
	return full
}
