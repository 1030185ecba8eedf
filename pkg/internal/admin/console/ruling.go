package console

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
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

// rulingIn sets aside the searches of arguments, which would otherwise have every tool's calls judged one by one.
func rulingIn(f *form.Form, tool string) ruling {
	whole := rulingOf(f.Policy, tool)
	if whole.Verdict != "" || !f.Policy.Detects() {
		return whole
	}
	clean, err := f.IfNothingFound()
	if err != nil {
		return whole
	}
	r := rulingOf(clean.Policy, tool)
	if r.Verdict != "" && r.Verdict != "deny" {
		r.Text += ", if their arguments hold nothing that the policy looks for"
	}
	return r
}

// rulingWithin lets the rulings of many tools share one budget.
func rulingWithin(budget *policy.Budget, p *policy.Policy, tool string) ruling {
	call := policy.Request{Name: tool, Budget: budget}
	// With no arguments, caller, time or marks, a replay says whether any could change the decision.
	d, determined := p.Replay(call, time.Time{})
	switch over := d.OverLimit(); {
	case !determined:
		return ruling{"", "judged one by one, since " + whyOneByOne(d.Rule), d.Rule}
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

// whyOneByOne takes the first rule that needs more than the tool's name. Its other conditions, and
// later rules, may need more still.
func whyOneByOne(rule string) string {
	switch fact := factOf(rule); {
	case fact != "":
		return "a rule reads " + fact
	case strings.Contains(rule, "/args"):
		return "a rule reads their arguments"
	case strings.Contains(rule, "/limits/"):
		return "a limit goes by more than the tool's name"
	}
	return "a rule goes by more than the tool's name"
}

func marksOf(m policy.Marking) (text string) {
	add := func(verb, name string, afterSuccess bool) {
		text += fmt.Sprintf(", and %s the mark %q", verb, name)
		if afterSuccess {
			text += " if they succeed"
		}
	}
	for _, cleared := range m.Clear {
		add("clear", cleared.Name, cleared.AfterSuccess)
	}
	for _, set := range m.Set {
		add("set", set.Name, set.AfterSuccess)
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
