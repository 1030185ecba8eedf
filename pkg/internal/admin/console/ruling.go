package console

import (
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// ruling is what a policy's rules do with the calls of a tool, as far as its name tells.
type ruling struct {
	// Verdict is allow, approval or deny, or empty if the arguments decide.
	Verdict string
	// Text goes on from "Its calls are".
	Text string
	Rule string
}

func rulingOf(p *policy.Policy, tool string, now time.Time) ruling {
	return rulingWithin(nil, p, tool, now)
}

// rulingWithin lets the rulings of many tools share one budget.
func rulingWithin(budget *policy.Budget, p *policy.Policy, tool string, now time.Time) ruling {
	call := policy.Request{Name: tool, Budget: budget}
	// With no arguments kept, a replay says whether any could change the decision.
	d, determined := p.Replay(call, now)
	switch over := d.OverLimit(); {
	case !determined:
		return ruling{"", "judged by their arguments", d.Rule}
	case p.Listing(call).Effect != policy.Allow:
		return ruling{"deny", "refused, and the tool is left out of lists", d.Rule}
	case d.Effect == policy.Deny:
		return ruling{"deny", "refused", d.Rule}
	case over != nil:
		return ruling{"deny", "refused, as a limit has no room for even one", over.Rule}
	case d.Effect == policy.Approval:
		return ruling{"approval", "held for a person's approval" + limitsOf(d.Charges), d.Rule}
	}
	return ruling{"allow", "allowed" + limitsOf(d.Charges), d.Rule}
}

func limitsOf(charges []policy.Charge) string {
	var limits []string
	for _, c := range charges {
		if c.Amount > 0 {
			limits = append(limits, fmt.Sprintf("%s %s", count(int64(c.Max/c.Amount)), perWindow(c.Window)))
		}
	}
	if limits == nil {
		return ""
	}
	return ", up to " + listed(limits)
}
