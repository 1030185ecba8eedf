package gateway

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// targets returns what the policies are asked about. A message that has none is asked about its answers.
func (l *leg) targets() []mcp.Target {
	if l.governed() {
		return l.message.Targets
	}
	return []mcp.Target{{Kind: mcp.ClientAnswer}}
}

// judgeAnswer judges a client's answer to a server's question that comes outside any call. It has a record
// only if something is found in it or it is refused.
func (l *leg) judgeAnswer() refusal {
	if l.message == nil || l.message.Answers == nil || !slices.ContainsFunc(l.policies, attached.ReadsAnswers) {
		return nil
	}
	ofTask := l.marks
	refused := l.applyPolicies()
	l.marks = ofTask
	r := &l.record
	if refused == nil && r.Found == nil {
		r.Rule, r.Shadow = "", false
		return nil
	}
	l.gateway.Running.Begin(l.access.Tenant.ID, r.ID, r.Time)
	r.Method, r.Decision, r.FollowUp, l.recording = audit.AnswerMethod, audit.Allow, refused == nil, recordDue
	if l.shadowed.Effect != policy.Allow {
		r.Decision = audit.Deny
	}
	if why, denied := refused.(denial); denied && l.message.Kind == mcp.Response {
		l.failQuestion(why.text)
	}
	return refused
}

// failQuestion gives the server an error in the answer's place, or its tool would wait until the deadline.
func (l *leg) failQuestion(why string) {
	failure, unreadable := l.message.Rewritten(mcp.ErrorMessage(l.message.ID, mcp.CodeRefused, why, mcp.Details{}))
	if unreadable != nil {
		return
	}
	r, beside := *l.request, *l
	r.message, r.leg, beside.request = failure, &beside, &r
	beside.marks, beside.recording, beside.record.Found = nil, noRecord, nil
	out := (*relay.Delivery)(nil).Branch()
	_, _ = beside.relay(out) // If it is lost, the server's wait ends in time.
	beside.closeExchange(out)
}
