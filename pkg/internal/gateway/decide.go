package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// decide judges the message. What is not the policy's to say holds in shadow mode too.
func (l *leg) decide() refusal {
	if l.access.Server.Disabled {
		return deny(audit.ServerDisabled, "The server "+l.server+" has been switched off, by an administrator or because it cannot start. Nothing was run; do not retry until it is enabled.")
	}
	if !l.governed() {
		return nil
	}
	// This comes before the policy, whose refusals may have a price too, and covers
	// more than tools, or an overdraft would have no bound.
	if l.access.Tenant.Standing.Exhausted {
		return deny(audit.NoCredit, "This Tollgate account has no credit left, so the call was not run. Tell the user that an administrator has to add credit; do not retry until then.")
	}
	if refused := l.judge(); refused != nil {
		return refused
	}
	if l.decision.Effect == policy.Deny && !l.policy.Shadow() {
		return deny(l.decision.Rule, l.decision.Message)
	}
	return l.checkPin()
}

// judge does all of the policy's work, in one turn if it needs one.
func (l *leg) judge() refusal {
	defer l.endTurn()
	if refused := l.turnFor(l.message.Args); refused != nil {
		return refused
	}
	l.evaluate()
	judged := l.decision.Rule != policy.RuleNotJudged
	if judged && l.message.Method == mcp.MethodCallTool {
		l.values, judged = l.policy.Record(l.question(l.message.Args))
	}
	if !judged {
		return notJudged{}
	}
	l.record.Rule, l.record.Shadow, l.record.Values = l.decision.Rule, l.policy.Shadow(), l.values != nil
	return nil
}

// question returns a request to the policy. All that is asked with it shares one
// decision's work, which waits for a turn once it is costly and ends with the client.
func (l *leg) question(args []byte) policy.Request {
	return policy.Request{
		Args: args, InSession: l.session.ID != "", Budget: new(policy.Budget),
		Costly: func() bool { return l.beginTurn(0) == nil }, Done: l.in.Context().Done(),
	}
}

// evaluate takes the first refusal among the message's targets, or the last
// decision. Only a tool call has charges, and it has one target.
func (l *leg) evaluate() {
	now, request := l.gateway.Now(), l.question(l.message.Args)
	for _, target := range l.message.Targets {
		request.Kind, request.Name = kindOf(target.Kind), target.Name
		if l.decision = l.policy.Evaluate(request, now); l.decision.Effect != policy.Allow {
			l.record.Tool = target.Name
			break
		}
	}
}

func kindOf(kind mcp.TargetKind) policy.Kind {
	switch kind {
	case mcp.Tool:
		return policy.Tool
	case mcp.Resource:
		return policy.Resource
	case mcp.ResourceTemplate:
		return policy.ResourceTemplate
	case mcp.Prompt:
		return policy.Prompt
	case mcp.Method:
	}
	return policy.Method
}

// checkPin refuses a tool that differs from the server's pin.
func (l *leg) checkPin() refusal {
	if err := l.loadPin(); err != nil {
		return fault{"reading the server's pin", err}
	}
	for _, target := range l.message.Targets {
		if target.Kind == mcp.Tool && !l.pin.Allows(target.Name) {
			return deny(audit.Pinned, "This tool is new or has changed since the server's tools were reviewed, so it was not run. "+
				"Do not retry until an administrator has accepted it; they can see why with `tollgate server diff "+l.server+"`.")
		}
	}
	return nil
}

func (l *leg) loadPin() (err error) {
	if l.pin == nil {
		l.pin, err = l.gateway.pins.Check(l.ctx, l.access.Tenant.ID, l.access.Server, *l.access.State)
	}
	return err
}
