package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// ruling is what a policy's rules do with the calls of a tool, as far as its name tells.
type ruling struct {
	// Verdict is allow, approval or deny, or empty if it depends on the call.
	Verdict string
	// Text goes on from "Its calls are".
	Text string
	Rule string
}

func rulingOf(p *policy.Policy, tool string) ruling {
	return rulingWithin(nil, p, tool)
}

// rulingWithin lets the rulings of many tools share one budget.
func rulingWithin(budget *policy.Budget, p *policy.Policy, tool string) ruling {
	call := policy.Request{Name: tool, Budget: budget}
	// With no arguments, caller, time or marks, a replay says whether any could change the decision.
	d, determined := p.Replay(call, time.Time{})
	switch over := d.OverLimit(); {
	case !determined:
		return ruling{"", judgedBy(d.Rule), d.Rule}
	case p.Listing(call).Effect != policy.Allow:
		return ruling{"deny", "refused, and the tool is left out of lists", d.Rule}
	case d.Effect == policy.Deny:
		return ruling{"deny", "refused", d.Rule}
	case over != nil:
		return ruling{"deny", "refused, as a limit has no room for even one", over.Rule}
	case d.Effect == policy.Approval:
		return ruling{"approval", "held for a person's approval" + limitsOf(d.Charges) + marksOf(d.Marking), d.Rule}
	}
	return ruling{"allow", "allowed" + limitsOf(d.Charges) + marksOf(d.Marking), d.Rule}
}

// judgedBy takes the first rule that needs more than the tool's name.
func judgedBy(rule string) string {
	if fact := factOf(rule); fact != "" {
		return "judged one by one, since a rule reads " + fact
	}
	if strings.Contains(rule, "/args") {
		return "judged by their arguments"
	}
	return "judged by their arguments or their caller"
}

func marksOf(m policy.Marking) (text string) {
	for _, u := range m.Clear {
		text += fmt.Sprintf(", and clear the mark %q", u.Name)
	}
	for _, set := range m.Set {
		text += fmt.Sprintf(", and set the mark %q", set.Name)
	}
	return text
}

// windowOf words a charge's window.
func windowOf(c policy.Charge) string {
	if c.Sliding {
		return strings.Replace(perWindow(c.Window), "per", "in any", 1)
	}
	return perWindow(c.Window)
}

func limitsOf(charges []policy.Charge) string {
	var limits []string
	for _, c := range charges {
		if c.Amount > 0 {
			limits = append(limits, fmt.Sprintf("%s %s", count(int64(c.Max/c.Amount)), windowOf(c)))
		}
	}
	if limits == nil {
		return ""
	}
	return ", up to " + listed(limits)
}

// judgeAgain decides a call that waits. It reports false if that takes the caller or their marks, which the
// gateway reads when the call goes on.
func judgeAgain(p *policy.Policy, tool string, args []byte, now time.Time) (d policy.Decision, known bool) {
	if d = p.Evaluate(policy.Request{Name: tool, Args: args}, now); d.Effect != policy.Deny {
		return d, true
	}
	recorded := `{"args":` + cmp.Or(string(args), "{}") + `}`
	_, known = p.Replay(policy.Request{Name: tool, Args: []byte(recorded)}, now)
	return d, known
}
