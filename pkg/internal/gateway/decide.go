package gateway

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// decide judges the request. What is not the policy's to say comes first, and
// holds in shadow mode too.
func (c *call) decide() bool {
	if c.access.Server.Disabled {
		return c.deny(audit.ServerDisabled, "The server "+c.server+" has been switched off by an administrator. Nothing was run; do not retry until it is enabled.")
	}
	if !c.governed() {
		return true
	}
	// Before the policy, whose refusals may have a price too.
	if !c.inCredit() {
		return false
	}
	c.inTurn(c.message.Args, func() { c.decision = c.evaluate() })
	c.record.Rule, c.record.Shadow = c.decision.Rule, c.policy.Shadow()
	if c.decision.Effect == policy.Deny && !c.policy.Shadow() {
		return c.keepValues() && c.deny(c.decision.Rule, c.decision.Message)
	}
	return c.unchanged() && c.keepValues()
}

// evaluate returns the first refusal among the request's targets, or the last
// decision. Only a tool call has charges, and it has one target.
func (c *call) evaluate() (decision policy.Decision) {
	now := c.g.Now()
	for _, target := range c.message.Targets {
		request := policy.Request{Kind: kindOf(target.Kind), Name: target.Name, Args: c.message.Args, InSession: c.session != ""}
		if decision = c.policy.Evaluate(request, now); decision.Effect != policy.Allow {
			c.record.Tool = target.Name
			break
		}
	}
	return decision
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

// keepValues stores the argument values that the policy wants recorded, once.
func (c *call) keepValues() bool {
	if c.record.Values || c.message.Method != mcp.MethodCallTool {
		return true
	}
	var values []byte
	c.inTurn(c.message.Args, func() { values = c.policy.Recorded(c.message.Args) })
	if values == nil {
		return true
	}
	if err := c.g.Values().Put(c.ctx, c.access.Tenant.ID, c.record.ID, values, c.expires()); err != nil {
		return c.fail("recording the call", err)
	}
	c.record.Values = true
	return true
}

// filter returns what chooses the entries of lists, or nil to show all.
func (c *call) filter() mcp.Filter {
	if c.policy.Shadow() {
		return nil
	}
	return func(kind mcp.TargetKind, name string, _ []byte) bool { return c.policy.Lists(kindOf(kind), name) }
}

// verdict is the record's word for the policy's decision.
func (c *call) verdict() audit.Disposition {
	switch {
	case c.decision.Effect == policy.Deny:
		return audit.Deny
	case c.decision.Effect == policy.Approval && c.policy.Shadow():
		return audit.Approval
	}
	return audit.Allow
}
