// Package replay works out what a draft policy would have decided on recorded
// calls, limits and marks included. It never guesses: a call is undetermined if its
// decision depends on something that was not recorded, whether in that call or in
// an earlier one that may have used the same counter or changed the same mark.
package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	undetermined audit.Disposition = "undetermined"
	// maxDifferences bounds a report, since agents choose the names in it.
	maxDifferences = 1000
	overflowName   = "(others)"
	workPerRequest = 2 * policy.MaxWork
	// priceMark lets one request hold 50,000 more values of marks, and look as often at a hundred running calls.
	priceMark = workPerRequest / 50_000
)

// Run is a replay in progress. Its fields are exported so that it can be encoded
// between requests.
type Run struct {
	Totals client.Replay
	// After is the id of the last record that was examined.
	After string
	// Used is what calls certainly took, and Doubt what more they may have taken.
	Used, Doubt trial.Counts
	Marks       Memory
	// Waiting holds the queued calls, by their admission, and Reached is the time of the last record.
	Waiting []Call
	Reached time.Time
	// Closed is to be set once every record has been queued.
	Closed bool
	// Differences is keyed by a difference without its Calls and Example.
	Differences map[client.ReplayDifference]client.ReplayDifference

	// spent is the work of the decisions since New or Decode.
	spent int64
}

// Tired reports that the run has done the work of one request, and is to go on in another.
func (r *Run) Tired() bool { return r.spent > workPerRequest }

// New starts a replay with empty counters and no marks.
func New(since, until time.Time) *Run {
	return &Run{
		Totals: client.Replay{Since: since, Until: until},
		Used:   trial.Counts{}, Doubt: trial.Counts{}, Marks: newMemory(), Differences: map[client.ReplayDifference]client.ReplayDifference{},
	}
}

// Judge replays the next call at once, and returns what the draft decides, or "" if it has no say.
func (r *Run) Judge(draft Draft, c Call) (now audit.Disposition, rule string) {
	r.Marks.finish(c.Admitted())
	req, ok := draft.request(&c)
	switch {
	case c.Foreign:
		r.mark(&c, policy.Marking{}, policy.Marking{})
		return "", ""
	case !ok || !draft.upTo(c.Record):
		r.Totals.Skipped++
		return "", ""
	case c.NameLost():
		now, rule = undetermined, "(name not recorded whole)"
		r.mark(&c, policy.Marking{}, anyMarking(draft.MarkUses()))
	default:
		now, rule = r.decide(draft, req, &c)
	}
	r.Totals.ResultsLeftOut = r.Totals.ResultsLeftOut || draft.HasResults() || c.Relayed && (c.Found != nil || c.WithheldBy != "")
	was := c.Decision
	// A call that was never settled had been admitted, and so had one that only the other policy's shadow refused.
	if was == audit.Pending || draft.byOther(c.Record) {
		was = audit.Allow
	}
	r.note(client.ReplayDifference{Tool: req.Name, Bundle: c.Bundle, Grant: c.Grant, Label: c.Label, Was: string(was), Now: string(now), Rule: rule}, c.ID)
	return now, rule
}

func (r *Run) note(key client.ReplayDifference, id string) {
	r.Totals.Calls++
	switch key.Now {
	case key.Was:
		r.Totals.Same++
		return
	case string(undetermined):
		r.Totals.Undetermined++
	default:
		r.Totals.Changed++
	}
	if _, known := r.Differences[key]; !known && len(r.Differences) >= maxDifferences {
		key = client.ReplayDifference{Tool: overflowName, Label: overflowName, Was: key.Was, Now: key.Now}
	}
	held := r.Differences[key]
	row := key
	row.Calls, row.Example = held.Calls+1, min(cmp.Or(held.Example, id), id)
	r.Differences[key] = row
}

func (r *Run) decide(draft Draft, req policy.Request, c *Call) (audit.Disposition, string) {
	caller, now := c.caller(), c.Admitted()
	req.Budget = new(policy.Budget)
	needed, _ := draft.MarksReplayed(req)
	req.Marks = r.Marks.read(draft, c, needed)
	d, determined := draft.Replay(req, now)
	c.inspected = draft.Results(req).Withholds()
	r.spent += req.Budget.Spent()
	approved := c.ApprovalStatus == string(approval.Approved)
	switch {
	case !determined:
		r.addUncertain(c, d)
		return undetermined, d.Rule
	case d.Effect == policy.Deny:
		return audit.Deny, d.Rule
	case draft.ReadsAnswers() && !draft.byOther(c.Record) && c.refusedForAnswers(d.Found):
		r.addUncertain(c, d)
		return undetermined, "(answers not recorded)"
	case d.OverLimit() != nil:
		return audit.Limited, d.OverLimit().Rule
	case d.Effect == policy.Approval && !approved:
		return audit.Approval, d.Rule
	}
	if full := r.Used.Full(caller, d.Charges, now); full != nil {
		return audit.Limited, full.Rule
	}
	for _, charge := range d.Charges {
		if charge.Amount > charge.Max-r.mostUsed(caller, charge, now) {
			r.addUncertain(c, d)
			return undetermined, charge.Rule
		}
	}
	for _, charge := range d.Charges {
		charge.Amount -= refund(c.Record, charge)
		r.Used.Add(caller, charge, now)
	}
	r.mark(c, d.Marking, policy.Marking{})
	return audit.Allow, d.Rule
}

func (r *Run) mark(c *Call, sure, maybe policy.Marking) {
	changes := 0
	for _, m := range []policy.Marking{sure, maybe, c.Others} {
		changes += len(m.Set) + len(m.Clear)*(1+len(r.Marks.Running)/100)
	}
	r.spent += priceMark * int64(changes)
	r.Marks.admit(c, sure, maybe)
}

// addUncertain is for a call that may or may not have been admitted.
func (r *Run) addUncertain(c *Call, d policy.Decision) {
	for _, charge := range d.Charges {
		charge.Scope, charge.Amount = c.scope(charge.Scope), min(charge.Amount, charge.Max)
		r.Doubt.Add(c.caller(), charge, c.Admitted())
	}
	r.mark(c, policy.Marking{}, d.Marking)
}

// mostUsed includes the calls whose per values are unknown, which may have been this one's.
func (r *Run) mostUsed(caller policy.Caller, c policy.Charge, now time.Time) policy.Amount {
	most := r.Used.Used(caller, c, now) + r.Doubt.Used(caller, c, now)
	if c.Per != "" {
		c.Per = policy.PerEach
		most += r.Doubt.Used(caller, c, now)
	}
	return min(most, c.Max)
}

// refund supposes that the upstream would have done what it did. A call that was
// never tried is supposed to run.
func refund(record audit.Record, c policy.Charge) policy.Amount {
	switch {
	case record.Outcome == audit.Refused || record.Outcome == audit.Unknown:
		return 0
	case !record.Relayed:
		return c.Amount
	case relay.Outcome{Class: relay.Class(record.Outcome), Status: record.Status}.Declined():
		return c.Refundable
	default:
		return 0
	}
}

// Report returns all that has been found so far.
func (r *Run) Report() client.Replay {
	report := r.Totals
	report.Differences = slices.AppendSeq([]client.ReplayDifference{}, maps.Values(r.Differences))
	slices.SortFunc(report.Differences, func(a, b client.ReplayDifference) int {
		return cmp.Or(b.Calls-a.Calls, strings.Compare(a.Example, b.Example))
	})
	return report
}
