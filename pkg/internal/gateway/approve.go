package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/notify"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// approve lets a call that needs a person's consent go on only with the claim
// of an approval in hand.
func (l *leg) approve() refusal {
	if !l.needsApproval() {
		return nil
	}
	if over := l.decision.OverLimit(); over != nil {
		return limited(*over, l.gateway.Now())
	}
	asked, err := l.ask()
	if reason, ok := errors.AsType[*problem.Error](err); ok {
		return unasked(reason)
	}
	if err != nil {
		return fault{"asking for approval", err}
	}
	if asked.Opened != nil {
		l.notify(asked)
	}
	state, waited := asked.State, asked.State.Status == approval.Pending
	if waited {
		state = l.wait(asked)
	}
	l.record.Approval, l.record.ApprovalStatus = state.ID, string(state.Status)
	if state.Status != approval.Approved {
		return l.unapproved(state)
	}
	if waited {
		// It is judged as if it arrived now.
		if refused := inOrder(l.identify, l.reroute, l.decide); refused != nil {
			return refused
		}
	}
	return l.claim(asked.Ref)
}

// reroute refuses a call whose alias has meanwhile left the server that a person was asked about,
// or whose session there is no longer its own.
func (l *leg) reroute() refusal {
	to := l.caller.At(l.reach.Alias)
	if to.Server.ID != l.access.Server.ID {
		return deny(audit.UnknownAlias, "The server "+l.access.Server.Name+" lost its place in the bundle while the call waited, so nothing was run.")
	}
	if now := l.gateway.accountOf(to); now != l.gateway.accountOf(l.access) && now != noAccount {
		return deny(audit.NotConnected, "The account at the server "+to.Server.Name+" was changed while the call waited, so nothing was run. Repeat it if it still applies.")
	}
	if l.link != nil {
		l.link.to = to
	}
	return l.leadTo(to)
}

func (l *leg) needsApproval() bool { return l.decision.Effect == policy.Approval }

func (l *leg) approvals() approval.Store {
	return approval.For(l.gateway.Deployment, l.access.Tenant.ID)
}

func (l *leg) ask() (approval.AskResult, error) {
	r := &l.record
	return l.approvals().Ask(l.ctx, approval.Call{
		Facts: approval.Facts{
			ID: l.gateway.ids.New(r.Time), Created: r.Time, AskedBy: r.ID,
			Server: r.Server, ServerID: r.ServerID, Grant: r.Grant, Label: r.Label, Tool: l.conceal(r.Tool)[0], Rule: l.decision.Rule,
			Person: r.Person, Bundle: r.Bundle, ByBundle: l.decision.ByBundle,
		},
		Name: r.Tool, Why: l.decision.Message, Arguments: l.message.Args, TTL: l.access.Server.ApprovalTTL.Duration(),
	})
}

// notify tells the tenant of an approval that this call has opened. It waits for
// the store, and never for a receiver.
func (l *leg) notify(asked approval.AskResult) {
	opened := approval.Approval{Facts: *asked.Opened, State: asked.State}
	deliver, err := notify.For(l.gateway.Deployment, *l.access.Tenant).Announce(l.ctx, opened, asked.Arguments)
	if err != nil {
		l.logFault("storing a notification", err)
	}
	done := make(chan struct{})
	l.unfinished = done
	go func() {
		defer close(done)
		deliver(l.ctx)
	}()
}

// awaitUnfinished keeps a platform from freezing such work on its way.
func (l *leg) awaitUnfinished() {
	if l.unfinished != nil && !l.gateway.Can.WorkInBackground {
		<-l.unfinished
	}
}

// wait waits for a person. Where that counts inside the call's deadline, it leaves
// half of the time to the upstream.
func (l *leg) wait(asked approval.AskResult) approval.State {
	g := l.gateway
	waiting, stop := context.WithCancel(l.in.Context())
	defer stop()
	defer context.AfterFunc(g.draining, stop)()
	options := approval.WaitOptions{For: l.access.Server.ApprovalWait.Duration(), Pause: time.Second, Gone: waiting.Done()}
	if g.Can.UseStoreFreely {
		options.Pause = 100 * time.Millisecond
	}
	switch {
	case !g.Can.TakeAnyTime:
		options.For = min(options.For, time.Until(l.deadline())/2)
	case g.MaxWait > 0:
		options.For = min(options.For, g.MaxWait/2)
	}
	began := time.Now()
	state := l.approvals().Wait(l.ctx, asked.Ref, asked.State, options)
	l.record.WaitMs = time.Since(began).Milliseconds()
	return state
}

// claim spends the approval on this call, before anything is charged.
func (l *leg) claim(ref approval.Ref) refusal {
	// Set first, because a claim that fails may have been stored.
	l.claimed = &ref
	state, err := l.approvals().Claim(l.ctx, ref, l.record.ID, time.Until(l.deadline()))
	if err != nil {
		return fault{"claiming the approval", err}
	}
	if state.HeldBy(l.record.ID) {
		return nil
	}
	l.claimed, l.record.ApprovalStatus = nil, string(state.Status)
	// During the wait the policy may have stopped asking.
	if !l.needsApproval() && state.Status != approval.Denied {
		return nil
	}
	return l.unapproved(state)
}

// unasked refuses a call that cannot be put to a person.
func unasked(reason *problem.Error) refusal {
	disposition, rule := audit.Deny, audit.NotReviewable
	if reason.Kind == problem.Conflict {
		disposition, rule = audit.Limited, audit.TooManyApprovals
	}
	return denial{disposition: disposition, rule: rule, text: "This call needs a person's approval, but nobody was asked and it was not run: " + plain.Sentence(reason.Message)}
}

// unapproved refuses a call that its approval does not let through.
func (l *leg) unapproved(s approval.State) refusal {
	var text string
	switch s.Status {
	case approval.Denied:
		text = "A person denied this call (approval " + s.ID + "), so it was not run. "
		if s.Reason != "" {
			text += "Their reason: " + plain.Sentence(s.Reason) + " "
		}
		text += "Do not repeat it."
	case approval.Expired:
		text = "Approval " + s.ID + " for this call expired at " + s.Expires.Format(timeLayout) + ", so the call was not run. Repeat it to ask for a new approval."
	case approval.Used:
		text = "Approval " + s.ID + " was used at " + s.Used.Format(timeLayout) + " by another request for this same call, which has run or is running. " +
			"This request was not run. Do not repeat it unless the tool should run a second time, which needs a new approval."
	default:
		text = plain.Sentence(l.decision.Message) + " It has not run: approval " + s.ID + " is pending until " + s.Expires.Format(timeLayout) +
			". Tell the user, and repeat the same call with exactly the same arguments later; it will run once a person has approved it."
	}
	return denial{audit.Approval, l.decision.Rule, text, l.decision.ByBundle, mcp.Details{ApprovalID: s.ID, ApprovalStatus: string(s.Status)}}
}
