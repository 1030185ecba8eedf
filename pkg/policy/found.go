package policy

import (
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// concealWork bounds the searching of one request's names, which waits for no turn.
const concealWork = 10 * work.Stride

// Found counts finds by the name of their detector or pattern.
type Found map[string]int

// With returns the counts of two searches of the same thing: for each name, the larger.
func (f Found) With(other Found) Found {
	if len(f) == 0 {
		return other
	}
	both := maps.Clone(f)
	for name, count := range other {
		both[name] = max(both[name], count)
	}
	return both
}

// Detects reports whether the policy has a detector anywhere.
func (p *Policy) Detects() bool { return !p.absent() && !p.doc.Sought.Empty() }

// ReadsAnswers reports whether the policy can refuse a request for its Answers.
func (p *Policy) ReadsAnswers() bool { return !p.absent() && len(p.doc.OfAnswers) > 0 }

// Conceal returns names that an agent has chosen, such as a URI or its arguments' keys, with whatever
// any of the policy's detectors finds redacted. A decision's Message quotes the request's name as it is.
func (p *Policy) Conceal(names ...string) []string {
	if !p.Detects() {
		return names
	}
	return rules.Conceal(p.doc.Sought, &work.Meter{Limit: concealWork}, names...)
}

// ofAnswers returns the rules that the request's answers have to pass. Outside a tool's call
// there is no telling which tool has asked, so no except counts.
func (p *Policy) ofAnswers(req *Request, matched []*rules.Rule) []*rules.Rule {
	switch {
	case req.Answers == nil || p.absent():
		return nil
	case req.Kind != Tool:
		return p.doc.OfAnswers
	}
	return slices.DeleteFunc(slices.Clone(matched), func(rule *rules.Rule) bool { return !rule.AllTools })
}

// deniedByAnswers also refuses for a predicate of approve_if, since an approver is not shown the answers.
func (c *call) deniedByAnswers(all []*rules.Rule) bool {
	if c.decision.Effect == Deny {
		return false
	}
	for _, rule := range all {
		for _, p := range slices.Concat(rule.DenyIf, rule.ApproveIf) {
			if c.deniedBy(p, p.HoldsOfAnswers(c.args), "is refused") {
				return true
			}
		}
	}
	return false
}

// tellFinds puts them first in the message, where a long one cannot hide them from an approver.
func (c *call) tellFinds(p *Policy) {
	d := &c.decision
	if d.Found = Found(c.args.Found()); d.Found != nil && d.Effect != Allow {
		d.Message = c.args.DescribeFinds(p.doc.Sought) + " " + d.Message
	}
}
