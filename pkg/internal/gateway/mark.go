package gateway

import (
	"net/http"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/mark"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// markAdmission stores the marks that do not depend on the call's end. It is the last step that
// can refuse, so a call that another has refused sets and clears nothing.
func (l *leg) markAdmission() refusal {
	if l.marks == nil || l.task != nil {
		return nil
	}
	if l.record.Decision != audit.Allow {
		l.marks.Shadow = modeMarks{} // Enforcement would have stopped the call.
	}
	if err := l.storeMarks(l.marks, l.marks.regardless()); err != nil {
		return fault{"storing marks", err}
	}
	return nil
}

// needsOwnID reports whether the agent would gain if this request and another got each other's
// answers: a success that is not the call's, or data without its mark or its tool's results. If the call
// only clears, it gains no more than by hanging up. A command is sent ids of the gateway's own anyway.
func (l *leg) needsOwnID() bool {
	switch {
	case l.access.Server.Command:
		return false
	case l.results.enforced.OfTool():
		return true
	case l.marks == nil:
		return false
	}
	m := l.marks.Enforced.Marking
	return len(m.Set) > 0 || slices.ContainsFunc(m.Clear, func(u policy.Unmark) bool { return u.AfterSuccess })
}

// markMessage returns a request or notification of the server's once its marks are stored, or nil.
// A call may outlast its marks, so it renews those that are half over.
func (l *leg) markMessage(data []byte) ([]byte, error) {
	data, why := l.markTaskNews(data)
	if why == nil && data != nil && l.marks != nil {
		if held := l.marks.regardless().only(firm); l.marks.halfOver(held, l.gateway.Now()) {
			why = l.unstored(l.marks, l.storeMarks(l.marks, held))
		}
	}
	if why != nil {
		return nil, relay.Withhold("store the marks that its policy sets", why)
	}
	return data, nil
}

// markEnd stores the marks of the call's end, whatever that is, and returns what the agent may
// then be told.
func (l *leg) markEnd(answer mcp.Answer) mcp.Answer {
	if l.marks == nil || !l.outcome.Left {
		return answer
	}
	var result []byte
	if answer.Status == http.StatusOK && (l.outcome.Class == relay.OK || l.outcome.Class == relay.ToolError) {
		result = mcp.Lookup(answer.Body, "result")
	}
	why := l.markResult(result)
	if why == nil {
		return answer
	}
	l.record.Outcome = audit.Outcome(relay.Withheld)
	return l.message.Refuse(l.withheld(result != nil && !l.outcome.Declined(), why.text), mcp.Details{ID: l.id})
}

// markResult takes nil for an end without a result.
func (l *leg) markResult(result []byte) *withholding {
	if l.task != nil && l.message.NamesTask() {
		return l.markTaskAnswer(result)
	}
	return l.markCall(mcp.CallEnding(result))
}

func (l *leg) markCall(end mcp.Ending) *withholding {
	marks, why := l.dueAt(l.marks, end)
	if err := l.storeMarks(l.marks, marks); err != nil {
		return l.unstored(l.marks, err)
	}
	if l.task == nil || why != nil {
		return why
	}
	return l.unstored(l.marks, l.beginTask(end))
}

// dueAt returns what an end sets and clears. A result that cannot be marked is no success.
func (l *leg) dueAt(c *callMarks, end mcp.Ending) (marks due, why *withholding) {
	marks = c.regardless()
	if end.Success == nil {
		return marks, nil
	}
	defer l.endTurn()
	if (readsResult(c.Enforced.Marking) || readsResult(c.Shadow.Marking)) && l.turnFor(end.Success) != nil {
		return marks, c.unlessShadow("The gateway was too busy to read so large a result for the marks that its policy sets. Ask for less at once.")
	}
	enforced, err := c.Enforced.Marking.OnSuccess(end.Success)
	if err != nil {
		return marks, &withholding{plain.Sentence(err.Error())}
	}
	marks.enforced = enforced
	if shadow, err := c.Shadow.Marking.OnSuccess(end.Success); err == nil {
		marks.shadow = shadow
	}
	return marks, nil
}

// storeMarks takes one round trip, or none if nothing is due.
func (l *leg) storeMarks(c *callMarks, marks due) error {
	if marks.empty() {
		return nil
	}
	now := l.gateway.Now()
	changes := []mark.Change{
		{Owner: l.markOwner(c.Session, false), Marking: marks.enforced, Generations: &c.Enforced.Generations},
		{Owner: l.markOwner(c.Session, true), Marking: marks.shadow, Generations: &c.Shadow.Generations},
	}
	// A task's data may be handed over in another session than the one that began it.
	if session := l.markSession(); session != c.Session {
		here := marks.only(firm).only(ofSession)
		changes = append(changes,
			mark.Change{Owner: l.markOwner(session, false), Marking: here.enforced},
			mark.Change{Owner: l.markOwner(session, true), Marking: here.shadow})
	}
	err := mark.Apply(l.ctx, l.gateway.Store.Marks, now, changes...)
	if err == nil {
		c.stored = now
	}
	return err
}

// withholding is why the agent does not get what the server has sent, in whole sentences.
type withholding struct{ text string }

func (w *withholding) Error() string { return w.text }

// unstored reports a failure to store marks, or returns nil for none.
func (l *leg) unstored(c *callMarks, err error) *withholding {
	if err == nil {
		return nil
	}
	l.logFault("storing marks", err)
	return c.unlessShadow("The gateway could not store the marks that its policy sets. Check what the call has done before you repeat it.")
}

// unlessShadow withholds nothing for the marks of shadow mode.
func (c *callMarks) unlessShadow(text string) *withholding {
	if c.Enforced.Marking.Empty() {
		return nil
	}
	return &withholding{text}
}

// withheld tells the agent what has run, and why it does not get the answer. ran is set for a tool's own result.
func (l *leg) withheld(ran bool, why string) string {
	what := "The tool may have run"
	switch {
	case l.message.NamesTask():
		what = "The server was asked about the task"
	case !l.message.CallsTool():
		what = "The request reached the server"
	case ran:
		what = "The tool ran"
	}
	return what + ", but its answer is withheld. " + why
}
