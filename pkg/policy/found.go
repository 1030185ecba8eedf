package policy

import (
	"maps"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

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

// ReadsAnswers reports whether the policy searches a request's Answers.
func (p *Policy) ReadsAnswers() bool { return !p.absent() && len(p.doc.OfAnswers) > 0 }

// Conceal returns names that an agent has chosen, such as a URI or its arguments' keys, with whatever
// any of the policy's detectors finds redacted. A decision's Message quotes the request's name as it is.
func (p *Policy) Conceal(names ...string) []string {
	if !p.Detects() {
		return names
	}
	return rules.Conceal(p.doc.Sought, &work.Meter{Limit: rules.ConcealWork}, names...)
}

// ofAnswers returns the rules that the request's answers have to pass. Outside a tool's call
// there is no telling which tool has asked, so no except counts.
func (p *Policy) ofAnswers(req *Request, matched []*rules.Rule) []*rules.Rule {
	if req.Answers == nil || p.absent() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.doc.OfAnswers), func(rule *rules.Rule) bool { return req.Kind == Tool && !slices.Contains(matched, rule) })
}

// withAnswers adds to a request's rules what finds something in its answers. What a tool's call
// thereby meets twice is still charged and marked once.
func (p *Policy) withAnswers(req *Request, matched []*rules.Rule, args *rules.Args) []*rules.Rule {
	for _, rule := range p.ofAnswers(req, matched) {
		matched = append(matched, rule.ForAnswers(args))
	}
	return matched
}

// tellFinds puts them first in the message, where a long one cannot hide them from an approver.
func (c *call) tellFinds(p *Policy) {
	d := &c.decision
	if d.Found = c.args.Found(); d.Found != nil && d.Effect != Allow {
		d.Message = c.args.DescribeFinds(p.doc.Sought) + " " + d.Message
	}
}
