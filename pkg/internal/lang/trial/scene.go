package trial

import (
	"cmp"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Scene is all that a call meets beside its policies: the time, its caller, and what
// earlier calls have left behind. Calls in a scene never overlap.
type Scene struct {
	Now      time.Time
	identity policy.Identity
	caller   policy.Caller
	// Shadow mode has counts and marks of its own.
	enforced, shadowed memory
}

type memory struct {
	counts Counts
	marks  Marks
	shadow bool
}

func newScene(now time.Time) *Scene {
	return &Scene{Now: now, enforced: memory{Counts{}, Marks{}, false}, shadowed: memory{Counts{}, Marks{}, true}}
}

// suppose sets a mark in both modes, and also as the grant's if a request may fall back on that.
func (s *Scene) suppose(mark policy.Mark) {
	fallback := mark
	fallback.Scope = mark.Scope.For(policy.Request{Identity: &s.identity})
	for _, m := range []memory{s.enforced, s.shadowed} {
		m.marks.Apply(s.caller, policy.Marking{Set: []policy.Mark{mark, fallback}}, s.Now)
	}
}

// Request returns req with its caller, and with every mark that p may read. Finding those
// takes from the decision's work, as in the gateway.
func (s *Scene) Request(p *policy.Policy, req policy.Request) policy.Request {
	marks := s.enforced.marks
	if p.Shadow() {
		marks = s.shadowed.marks
	}
	req.Identity, req.Budget = &s.identity, cmp.Or(req.Budget, new(policy.Budget))
	read, _ := p.MarksNeeded(req)
	req.Marks = make(policy.Marks, len(read))
	for _, key := range read {
		req.Marks[key] = marks.State(s.caller, key, s.Now)
	}
	return req
}

// Ruling is what a call's record would say.
type Ruling struct {
	// Decision is a denial by the full limit if the call is Limited.
	policy.Decision
	Limited bool
	// Shadow says that the decision is only recorded, and the call relayed.
	Shadow bool
	// admitted holds what each mode has charged and marked.
	admitted []admission
}

type admission struct {
	memory
	charges []policy.Charge
	marking policy.Marking
}

// Admit takes a verdict on to its limits and marks. A call that needs approval goes on only
// if it is approved. The shadowed decision is told only of a call that the enforced one lets
// through, and only if it would stop the call or nothing is enforced.
func (s *Scene) Admit(v Verdict, approved bool) Ruling {
	told := s.admit(s.enforced, v.Enforced, v.Alias, approved)
	if told.Effect != policy.Allow {
		return told
	}
	shadowed := s.admit(s.shadowed, v.Shadowed, v.Alias, approved)
	admitted := slices.Concat(told.admitted, shadowed.admitted)
	if shadowed.Effect != policy.Allow || told.Rule == "" {
		told = shadowed
		told.Shadow = true
	}
	told.admitted = admitted
	return told
}

func (s *Scene) admit(m memory, d policy.Decision, alias string, approved bool) Ruling {
	charges := slices.Clone(d.Charges)
	for i, c := range charges {
		// Only a global count is shared by two servers' policies, or by one and the bundle's.
		if !c.ByBundle && c.Scope != policy.ScopeGlobal {
			charges[i].Counter = alias + "\x00" + c.Counter
		}
	}
	full := d.OverLimit()
	if full == nil && (d.Effect == policy.Allow || d.Effect == policy.Approval && approved) {
		d.Effect, full = policy.Allow, m.counts.Admit(s.caller, charges, s.Now)
	}
	switch {
	case full != nil:
		return Ruling{Decision: policy.Decision{Rule: full.Rule, Message: full.Message, ByBundle: full.ByBundle}, Limited: true}
	case d.Effect != policy.Allow:
		return Ruling{Decision: d}
	}
	m.marks.Apply(s.caller, d.Marking.Regardless(), s.Now)
	return Ruling{Decision: d, admitted: []admission{{m, charges, d.Marking}}}
}
