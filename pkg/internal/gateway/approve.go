package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func (c *call) needsApproval() bool {
	return c.decision.Effect == policy.Approval && !c.policy.Shadow()
}

func (c *call) desk() approval.Store { return approval.For(c.g.Deployment, c.access.Tenant.ID) }

// approve lets a call that needs a person's consent go on only with the claim
// of an approval in hand.
func (c *call) approve() bool {
	if !c.needsApproval() {
		return true
	}
	answer, err := c.ask()
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return c.unasked(refusal)
	}
	if err != nil {
		return c.fail("asking for approval", err)
	}
	if answer.Opened != nil {
		c.announce(answer)
	}
	state := answer.State
	if state.Status == approval.Pending {
		state = c.hold(answer)
	}
	c.record.Approval, c.record.ApprovalStatus = state.ID, string(state.Status)
	if state.Status != approval.Approved {
		return c.unapproved(state)
	}
	return (answer.State.Status == approval.Approved || c.decideAgain()) && c.claim(answer.Ref)
}

func (c *call) ask() (approval.Answer, error) {
	r := &c.record
	return c.desk().Ask(c.ctx, approval.Call{
		Facts: approval.Facts{
			ID: c.g.ids.New(r.Time), Created: r.Time, AskedBy: r.ID,
			Server: r.Server, ServerID: r.ServerID, Grant: r.Grant, Label: r.Label, Tool: r.Tool, Rule: c.decision.Rule,
		},
		Why: c.decision.Message, Arguments: c.message.Args, TTL: c.access.Server.ApprovalTTL.Duration(),
	})
}

// hold waits for a person. On Lambda the wait counts inside the call's deadline,
// so it leaves half of that to the upstream, and each look is paid for.
func (c *call) hold(answer approval.Answer) approval.State {
	waiting, stop := context.WithCancel(c.r.Context())
	defer stop()
	defer context.AfterFunc(c.g.draining, stop)()
	patience := approval.WaitOptions{For: c.access.Server.ApprovalWait.Duration(), Pause: 100 * time.Millisecond, Gone: waiting.Done()}
	if !c.g.Can.UseStoreFreely {
		patience.Pause = time.Second
	}
	switch {
	case !c.g.Can.TakeAnyTime:
		patience.For = min(patience.For, time.Until(c.deadline())/2)
	case c.g.MaxWait > 0:
		patience.For = min(patience.For, c.g.MaxWait/2)
	}
	began := time.Now()
	state := c.desk().Wait(c.ctx, answer.Ref, answer.State, patience)
	c.record.WaitMs = time.Since(began).Milliseconds()
	return state
}

// decideAgain judges a call that has waited as if it arrived now.
func (c *call) decideAgain() bool {
	c.pin = nil
	return c.authenticate() && c.decide()
}

// claim spends the approval on this call, before anything is charged.
func (c *call) claim(ref approval.Ref) bool {
	// Set first, because a claim that fails may have been stored.
	c.claimed = &ref
	state, err := c.desk().Claim(c.ctx, ref, c.record.ID, time.Until(c.deadline()))
	if err != nil {
		return c.fail("claiming the approval", err)
	}
	if state.HeldBy(c.record.ID) {
		return true
	}
	c.claimed, c.record.ApprovalStatus = nil, string(state.Status)
	// During the wait the policy may have stopped asking.
	return !c.needsApproval() && state.Status != approval.Denied || c.unapproved(state)
}

// release ends the call's claim, once, and gives the approval back if the tool
// certainly did not run. If that fails the approval stays spent.
func (c *call) release() {
	if c.claimed == nil {
		return
	}
	ref, end := *c.claimed, c.desk().Finish
	c.claimed = nil
	// While the outcome is unknown, Relayed says nothing.
	if r := &c.record; !r.Relayed && r.Outcome != audit.Unknown || r.Outcome == audit.Outcome(relay.InputRequired) {
		end = c.desk().GiveBack
	}
	if err := end(c.ctx, ref, c.record.ID); err != nil {
		c.log("releasing an approval", err)
	}
}

// unasked answers a call that cannot be put to a person.
func (c *call) unasked(refusal *problem.Error) bool {
	decision, rule := audit.Deny, audit.NotReviewable
	if refusal.Kind == problem.Conflict {
		decision, rule = audit.Limited, audit.TooManyApprovals
	}
	return c.refuse(decision, rule, "This call needs a person's approval, but nobody was asked and it was not run: "+sentence(refusal.Message), mcp.Details{})
}

// unapproved answers a call that its approval does not let through.
func (c *call) unapproved(s approval.State) bool {
	const layout = "2006-01-02 15:04:05 UTC"
	var text string
	switch s.Status {
	case approval.Denied:
		text = "A person denied this call (approval " + s.ID + "), so it was not run. "
		if s.Reason != "" {
			text += "Their reason: " + sentence(s.Reason) + " "
		}
		text += "Do not repeat it."
	case approval.Expired:
		text = "Approval " + s.ID + " for this call expired at " + s.Expires.Format(layout) + ", so the call was not run. Repeat it to ask for a new approval."
	case approval.Used:
		text = "Approval " + s.ID + " was used at " + s.Used.Format(layout) + " by another request for this same call, which has run or is running. " +
			"This request was not run. Do not repeat it unless the tool should run a second time, which needs a new approval."
	default:
		text = sentence(c.decision.Message) + " It has not run: approval " + s.ID + " is pending until " + s.Expires.Format(layout) +
			". Tell the user, and repeat the same call with exactly the same arguments later; it will run once a person has approved it."
	}
	return c.refuse(audit.Approval, c.decision.Rule, text, mcp.Details{ApprovalID: s.ID, ApprovalStatus: string(s.Status)})
}
