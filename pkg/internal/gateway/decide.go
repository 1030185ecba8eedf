package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// decide judges the message. What is not the policy's to say holds in shadow mode too.
func (l *leg) decide() refusal {
	if l.access.Server.Disabled {
		return deny(audit.ServerDisabled, "The server "+l.server+" has been switched off by an administrator. Nothing was run; do not retry until it is enabled.")
	}
	if !l.governed() {
		return nil
	}
	// This comes before the policy, whose refusals may have a price too, and covers
	// more than tools, or an overdraft would have no bound.
	if l.access.Tenant.Standing.Exhausted {
		return deny(audit.NoCredit, "This Tollgate account has no credit left, so the call was not run. Tell the user that an administrator has to add credit; do not retry until then.")
	}
	l.gateway.judging.with(l.message.Args, l.evaluate)
	if l.decision.Effect != policy.Deny || l.policy.Shadow() {
		return inOrder(l.checkPin, l.keepValues)
	}
	if refused := l.keepValues(); refused != nil {
		return refused
	}
	return deny(l.decision.Rule, l.decision.Message)
}

// evaluate takes the first refusal among the message's targets, or the last
// decision. Only a tool call has charges, and it has one target.
func (l *leg) evaluate() {
	now := l.gateway.Now()
	for _, target := range l.message.Targets {
		l.decision = l.policy.Evaluate(policy.Request{Kind: kindOf(target.Kind), Name: target.Name, Args: l.message.Args, InSession: l.session != ""}, now)
		if l.decision.Effect != policy.Allow {
			l.record.Tool = target.Name
			break
		}
	}
	l.record.Rule, l.record.Shadow = l.decision.Rule, l.policy.Shadow()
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

// keepValues stores the argument values that the policy wants recorded, once.
func (l *leg) keepValues() refusal {
	if l.record.Values || l.message.Method != mcp.MethodCallTool {
		return nil
	}
	var values []byte
	l.gateway.judging.with(l.message.Args, func() { values = l.policy.Recorded(l.message.Args) })
	if values == nil {
		return nil
	}
	if err := l.gateway.Values().Put(l.ctx, l.access.Tenant.ID, l.record.ID, values, l.recordExpires()); err != nil {
		return fault{"recording the call", err}
	}
	l.record.Values = true
	return nil
}
