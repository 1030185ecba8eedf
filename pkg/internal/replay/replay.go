// Package replay works out what a draft policy would have decided on recorded
// calls, limits included. It never guesses: a call is undetermined if its
// decision depends on a value that was not recorded, whether in that call or in
// an earlier one that may have used the same counter.
package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	undetermined audit.Disposition = "undetermined"
	// maxDifferences bounds a report, since agents choose the names in it.
	maxDifferences = 1000
	overflowName   = "(others)"
	workPerRequest = 2 * policy.MaxWork
)

// Run is a replay in progress. Its fields are exported so that it can be encoded
// between requests.
type Run struct {
	Totals client.Replay
	// After is the id of the last record that was examined.
	After string
	// Used is what calls certainly took, and Doubt what more they may have taken.
	Used, Doubt trial.Counts
	// Differences is keyed by a difference without its Calls and Example.
	Differences map[client.ReplayDifference]client.ReplayDifference

	// spent is the work of the decisions since New or Decode.
	spent int64
}

// Tired reports that the run has done the work of one request, and is to go on in another.
func (r *Run) Tired() bool { return r.spent > workPerRequest }

// New starts a replay with empty counters.
func New(since, until time.Time) *Run {
	return &Run{
		Totals: client.Replay{Since: since, Until: until},
		Used:   trial.Counts{}, Doubt: trial.Counts{}, Differences: map[client.ReplayDifference]client.ReplayDifference{},
	}
}

// Draft is a policy that is tried in the place of a server's, or of Bundle's if that is set.
type Draft struct {
	*policy.Policy
	Bundle *account.Bundle
}

// byOther reports whether the record's rule is in the policy that a bundle's call has to
// pass beside the draft.
func (d Draft) byOther(record audit.Record) bool { return record.ByBundle != (d.Bundle != nil) }

// Add replays the next record, with the values that were kept for it, if any.
func (r *Run) Add(draft Draft, record audit.Record, kept []byte) {
	req, replayable := draft.request(record, kept)
	if !replayable {
		r.Totals.Skipped++
		return
	}
	was := record.Decision
	// A call that was never settled had been admitted, and so had one that only the other policy's shadow refused.
	if was == audit.Pending || draft.byOther(record) {
		was = audit.Allow
	}
	now, rule := undetermined, "(name not recorded whole)"
	if !record.Cut || !strings.HasSuffix(record.Tool, plain.Mark) {
		now, rule = r.decide(draft.Policy, req, record)
	}
	r.Totals.Calls++
	switch now {
	case was:
		r.Totals.Same++
		return
	case undetermined:
		r.Totals.Undetermined++
	default:
		r.Totals.Changed++
	}
	key := client.ReplayDifference{Tool: req.Name, Bundle: record.Bundle, Grant: record.Grant, Label: record.Label, Was: string(was), Now: string(now), Rule: rule}
	if _, known := r.Differences[key]; !known && len(r.Differences) >= maxDifferences {
		key = client.ReplayDifference{Tool: overflowName, Label: overflowName, Was: key.Was, Now: key.Now}
	}
	held := r.Differences[key]
	row := key
	row.Calls, row.Example = held.Calls+1, cmp.Or(held.Example, record.ID)
	r.Differences[key] = row
}

func (d Draft) request(record audit.Record, kept []byte) (req policy.Request, replayable bool) {
	req = policy.Request{Name: record.Tool, Args: kept, InSession: record.Session != ""}
	if kept == nil && !record.Cut {
		req.Args = rules.RecordNames(record.Args)
	}
	switch record.Method {
	case "tools/call":
	case "prompts/get":
		req.Kind = policy.Prompt
	case "resources/read", "resources/subscribe":
		req.Kind = policy.Resource
	case record.Tool:
		req.Kind = policy.Method
	default:
		return req, false
	}
	if d.Bundle != nil {
		place := d.Bundle.ByServer(record.ServerID)
		if place == nil {
			return req, false
		}
		req = req.InBundle(place.Alias)
	}
	refusedAnyway := record.Outcome == audit.Refused && d.byOther(record)
	return req, record.Outcome != audit.Failed && rules.IsPolicyRule(record.Rule) && !refusedAnyway
}

func (r *Run) decide(draft *policy.Policy, req policy.Request, record audit.Record) (audit.Disposition, string) {
	caller := policy.Caller{Grant: record.Grant, Session: record.Session}
	req.Budget = new(policy.Budget)
	// A call that waited for a person was counted when the wait ended.
	d, determined := draft.Replay(req, record.Time.Add(time.Duration(record.WaitMs)*time.Millisecond))
	r.spent += req.Budget.Spent()
	approved := record.ApprovalStatus == string(approval.Approved)
	switch {
	case !determined:
		r.addUncertain(caller, d.Charges)
		return undetermined, d.Rule
	case d.Effect == policy.Deny:
		return audit.Deny, d.Rule
	case d.OverLimit() != nil:
		return audit.Limited, d.OverLimit().Rule
	case d.Effect == policy.Approval && !approved:
		return audit.Approval, d.Rule
	}
	if full := r.Used.Full(caller, d.Charges); full != nil {
		return audit.Limited, full.Rule
	}
	for _, c := range d.Charges {
		if c.Amount > c.Max-r.mostUsed(caller, c) {
			r.addUncertain(caller, d.Charges)
			return undetermined, c.Rule
		}
	}
	for _, c := range d.Charges {
		r.Used[c.Key(caller)] += c.Amount - refund(record, c)
	}
	return audit.Allow, d.Rule
}

func (r *Run) addUncertain(caller policy.Caller, charges []policy.Charge) {
	for _, c := range charges {
		key := c.Key(caller)
		r.Doubt[key] = min(r.Doubt[key]+c.Amount, c.Max)
	}
}

// mostUsed includes the calls whose per values are unknown, which may have been this one's.
func (r *Run) mostUsed(caller policy.Caller, c policy.Charge) policy.Amount {
	key := c.Key(caller)
	most := r.Used[key] + r.Doubt[key]
	if key.Per != "" {
		key.Per = policy.PerEach
		most += r.Doubt[key]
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

// DropEndedWindows drops the counts of windows that ended well before now.
func (r *Run) DropEndedWindows(now time.Time) {
	ended := func(key policy.CounterKey, _ policy.Amount) bool { return key.End != 0 && now.Unix()-key.End > 60 }
	maps.DeleteFunc(r.Used, ended)
	maps.DeleteFunc(r.Doubt, ended)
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
