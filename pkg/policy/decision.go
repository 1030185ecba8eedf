package policy

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// Effect is what a decision says to do.
type Effect int

// The effects. Deny is the zero value.
const (
	Deny Effect = iota
	// Allow lets the call through if every charge has room.
	Allow
	// Approval is Allow, once a person has agreed.
	Approval
)

// String returns deny, allow or approval.
func (e Effect) String() string {
	switch e {
	case Allow:
		return "allow"
	case Approval:
		return "approval"
	default:
		return "deny"
	}
}

// The rules of a refusal for which the request was not judged to its end.
const (
	// RuleTooCostly refuses a request that needs more work than one decision may take.
	RuleTooCostly = rules.RuleTooCostly
	// RuleNotJudged refuses a request that its Costly or Done stopped.
	RuleNotJudged = rules.RuleNotJudged
)

// Decision is a policy's answer to a request.
type Decision struct {
	Effect Effect
	// Rule names what decided: a path such as /tools/refund/deny_if/args.amount-gt,
	// or one of (no policy), (hidden), (default deny), (default allow),
	// (ambiguous name), (too many limits), (too costly) and (not judged).
	Rule string
	// Message is for the agent, and empty for Allow. Unlike Rule, it does not
	// tell a hidden tool from one that the policy leaves out.
	Message string
	// Charges names distinct counters, narrowest scope and shortest window
	// first. It is empty for Deny.
	Charges []Charge
	// Marking is empty for Deny.
	Marking Marking
	// Found counts what the conditions with detect have found in the request, whatever the effect.
	Found Found
	// ByBundle is set by Both where Rule is in the bundle's policy.
	ByBundle bool
}

// OverLimit returns the first charge whose Amount is more than its whole Max, or nil.
// Such a call can never pass, so it is refused as limited before a person is asked.
func (d *Decision) OverLimit() *Charge {
	for i := range d.Charges {
		if c := &d.Charges[i]; c.Amount > c.Max {
			return c
		}
	}
	return nil
}

// Scope says who shares a count or a mark.
type Scope string

// The scopes, narrowest first.
const (
	ScopeSession Scope = "session"
	ScopeGrant   Scope = "grant"
	ScopePerson  Scope = "person"
	ScopePolicy  Scope = "policy"
	ScopeServer  Scope = "server"
	// ScopeGlobal is the whole tenant.
	ScopeGlobal Scope = "global"
)

// For returns the scope that s comes to for a request: ScopeGrant in place of ScopeSession
// outside a session, and of ScopePerson for an Identity with no Person.
func (s Scope) For(req Request) Scope {
	facts := req.facts()
	return Scope(facts.Scope(string(s)))
}

// Amount is a quantity in millionths: one call is 1,000,000.
type Amount int64

// String returns the quantity as a decimal, such as 30 or 0.25.
func (a Amount) String() string { return rules.FormatAmount(int64(a)) }

// PerEach is the Per of a limit with per in the result of Limits.
const PerEach = "*"

// Charge is what a call takes from one counter. The call may pass only while
// the count plus Amount is at most Max, so never when Amount exceeds Max.
type Charge struct {
	Counter string
	// Scope is as Scope.For leaves it.
	Scope Scope
	// Window is second, minute, hour, day, week, month, total, or a number of
	// seconds that none of those words stands for.
	Window string
	// Start and End bound the present window, in UTC. They are zero for total.
	Start, End time.Time
	// Sliding says that Max also holds for any stretch of the window's length: the amounts
	// that have not reached their Leaves count against it, beside those of the present window.
	// Sliced is set beside it where the count could hold too many calls to keep the time of each.
	Sliding, Sliced bool
	// Per is a hash of the call's per values, or empty.
	Per         string
	Amount, Max Amount
	// Refundable is the part of Amount that comes back when the upstream says
	// that it did not run the call.
	Refundable Amount
	// Rule and Message are for the refusal when there is no room. Message does
	// not say when to retry.
	Rule, Message string
	// ByBundle is set by Both on a charge of the bundle's policy. Its Key then takes the
	// bundle's Caller, which has another Server, Policy and Grant than the server's.
	ByBundle bool
}

// A sliding count keeps the time of each call if it holds at most exactCalls, and
// otherwise that of each of windowSlices.
const (
	exactCalls   = 100
	windowSlices = 10
)

// Leaves returns when an amount that is admitted at now leaves a sliding count, in whole
// milliseconds. That is one window later or, for amounts and counts above 100, up to a tenth more.
func (c *Charge) Leaves(now time.Time) time.Time {
	window, step := c.End.Sub(c.Start).Milliseconds(), int64(1)
	if c.Sliced {
		step = window / windowSlices
	}
	at := now.Add(time.Millisecond - 1).UnixMilli()
	return time.UnixMilli(at + (step-at%step)%step + window).UTC()
}

func newCharge(l *rules.Limit, now time.Time) Charge {
	c := Charge{Counter: l.Counter, Scope: Scope(l.Scope), Window: l.Window.Name, Max: Amount(l.Max), Rule: l.ID, Message: l.Message}
	c.Start, c.End = l.Window.Span(now)
	c.Sliding, c.Sliced = l.Sliding, l.Sliding && (l.From != nil || l.Increment == 0 || l.Max/l.Increment > exactCalls)
	return c
}

// assumeTheMost covers whatever a call with unrecorded values may have taken.
func (c *Charge) assumeTheMost(l *rules.Limit) {
	if l.From != nil {
		c.Amount = c.Max
	}
	if len(l.Per) > 0 {
		c.Per = PerEach
	}
}

// merge folds in another charge of the same counter: the larger amount is paid
// once. Their Max can differ where a session's limit has become the grant's.
func (c *Charge) merge(other Charge) {
	stays := max(c.Amount-c.Refundable, other.Amount-other.Refundable)
	if other.Max < c.Max || other.Max == c.Max && other.Amount > c.Amount {
		c.Max, c.Rule, c.Message, c.ByBundle = other.Max, other.Rule, other.Message, other.ByBundle
	}
	c.Amount = max(c.Amount, other.Amount)
	c.Refundable = c.Amount - stays
	c.Sliding, c.Sliced = c.Sliding || other.Sliding, c.Sliced || other.Sliced
}

func (s Scope) breadth() int {
	return slices.Index([]Scope{ScopeSession, ScopeGrant, ScopePerson, ScopePolicy, ScopeServer, ScopeGlobal}, s)
}

// seconds is the length of the present window.
func (c *Charge) seconds() int64 {
	if c.End.IsZero() {
		return math.MaxInt64
	}
	return c.End.Unix() - c.Start.Unix()
}

// compare orders charges by the narrowest scope, then by the shortest window.
func (c *Charge) compare(other *Charge) int {
	if c.Scope != other.Scope {
		return c.Scope.breadth() - other.Scope.breadth()
	}
	return cmp.Compare(c.seconds(), other.seconds())
}

// insertSorted adds a charge to a call's few, which stay in order.
func insertSorted(charges []Charge, charge *Charge) []Charge {
	charges = append(charges, *charge)
	i := len(charges) - 1
	for ; i > 0 && charge.compare(&charges[i-1]) < 0; i-- {
		charges[i] = charges[i-1]
	}
	charges[i] = *charge
	return charges
}
