package enforce

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// approve refuses a call that needs a person's approval.
func (c *call) approve() bool {
	if c.decision.Effect != policy.Approval || c.policy.Shadow() {
		return true
	}
	return c.refuse(audit.Approval, c.decision.Rule, c.decision.Message, mcp.Decision{})
}
