package gateway

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// targets returns what the policies are asked about. A message that has none is asked about its answers.
func (l *leg) targets() []mcp.Target {
	if l.governed() {
		return l.message.Targets
	}
	return []mcp.Target{{Kind: mcp.ClientAnswer}}
}

// judgeAnswer takes a client's answer to a server's question, where that comes outside any call, through
// the policies, limits and marks. It has a record only if something is found in it or it is refused.
func (l *leg) judgeAnswer() refusal {
	if l.message == nil || l.message.Answers == nil || !slices.ContainsFunc(l.policies, attached.ReadsAnswers) {
		return nil
	}
	task, taskMarks := l.task, l.marks
	defer func() { l.task, l.marks = task, taskMarks }()
	l.task = nil
	refused := l.applyPolicies()
	if refused == nil && l.record.Found == nil {
		l.record.Rule, l.record.Shadow = "", false
		return nil
	}
	l.record.Method, l.record.FollowUp, l.recording = audit.AnswerMethod, true, recordDue
	if refused == nil {
		refused = inOrder(l.admitRecord, l.markAdmission)
	}
	if why, denied := refused.(denial); denied && l.message.Kind == mcp.Response {
		l.failQuestion(why.text)
	}
	l.record.FollowUp = refused == nil
	return refused
}

// failQuestion gives the server an error in the answer's place, or its tool would wait until the deadline.
func (l *leg) failQuestion(why string) {
	failure, unreadable := l.message.Rewritten(mcp.ErrorMessage(l.message.ID, mcp.CodeRefused, why, mcp.Details{}))
	if unreadable != nil {
		return
	}
	r := *l.request
	r.message = failure
	beside, out := r.newLeg(l.gateway.Now()), new(relay.Delivery)
	beside.access, beside.session, beside.link = l.access, l.session, l.link
	_, _ = beside.relay(out) // If it is lost, the server's wait ends in time.
	beside.closeExchange(out)
}
