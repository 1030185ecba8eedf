package gateway

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/mark"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// callMarks is what one call sets and clears. A task's document has it, so its JSON is a stored format.
type callMarks struct {
	Enforced modeMarks `json:"enforced"`
	Shadow   modeMarks `json:"shadow"`
	// Session is the call's, and Reset is its grant's count of resets then.
	Session string `json:"session,omitzero"`
	Reset   int    `json:"reset,omitzero"`
	// budgets have the work that each policy has taken to name the marks that it reads. If that
	// was costly, so is the rest of its decision, which will not ask for a turn again.
	budgets [2]*policy.Budget
	costly  bool
	// stored is when the request last stored any of it.
	stored time.Time
}

// modeMarks is the part of the policies that are enforced, or of those in shadow mode.
type modeMarks struct {
	Marking     policy.Marking   `json:"marking"`
	Generations mark.Generations `json:"generations"`
	// Permitting names, in a task's document, the marks by which its policies only permit calls.
	Permitting []string `json:"permitting,omitzero"`
	read       policy.Marks
}

func (c *callMarks) of(p attached) *modeMarks {
	if p.Shadow() {
		return &c.Shadow
	}
	return &c.Enforced
}

// due is what is to be stored at one moment, in each mode.
type due struct{ enforced, shadow policy.Marking }

func (c *callMarks) regardless() due {
	return due{c.Enforced.Marking.Regardless(), c.Shadow.Marking.Regardless()}
}

func (d due) empty() bool { return d.enforced.Empty() && d.shadow.Empty() }

// only returns a part of each marking.
func (d due) only(part func(policy.Marking) policy.Marking) due {
	return due{part(d.enforced), part(d.shadow)}
}

// firm returns the marks that have to stand whenever a call's data is handed over.
func firm(m policy.Marking) policy.Marking {
	return policy.Marking{Set: slices.DeleteFunc(slices.Clone(m.Set), func(set policy.Mark) bool { return !set.Firm })}
}

func clears(m policy.Marking) policy.Marking { return policy.Marking{Clear: m.Clear} }

func ofSession(m policy.Marking) policy.Marking {
	return policy.Marking{Set: slices.DeleteFunc(slices.Clone(m.Set), func(set policy.Mark) bool { return set.Scope != policy.ScopeSession })}
}

func readsResult(m policy.Marking) bool {
	return slices.ContainsFunc(m.Set, func(set policy.Mark) bool { return set.Parts != nil })
}

func (c *callMarks) halfOver(d due, now time.Time) bool {
	over := func(m policy.Mark) bool { return !now.Before(c.stored.Add(m.For / 2)) }
	return slices.ContainsFunc(d.enforced.Set, over) || slices.ContainsFunc(d.shadow.Set, over)
}
