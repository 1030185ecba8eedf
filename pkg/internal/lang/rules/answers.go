package rules

import "slices"

// searchesAnswers reports whether a condition searches a client's answers too.
func searchesAnswers(c *Condition) bool { return c.wider == inAnswers }

// ForAnswers returns the part of a rule of all_tools that finds something in the client's answers. Its
// approve_if refuses, since an approver is not shown them.
func (rule *Rule) ForAnswers(args *Args) *Rule {
	part := &Rule{ID: rule.ID}
	finds := func(conditions ...[]*Condition) bool {
		return !args.skimming && slices.ContainsFunc(leaves(slices.Concat(conditions...)), func(c *Condition) bool {
			return args.Spend(1, priceCondition) && searchesAnswers(c) && args.searchAnswers(*c.sought).truth != False
		})
	}
	for _, p := range slices.Concat(rule.DenyIf, rule.ApproveIf) {
		if finds(p.When, p.Conditions) {
			part.DenyIf = append(part.DenyIf, p)
		}
	}
	for _, l := range rule.Limits {
		if finds(l.Conditions) {
			part.Limits = append(part.Limits, l)
		}
	}
	for _, m := range rule.Marks {
		if finds(m.Conditions) {
			part.Marks = append(part.Marks, m)
		}
	}
	return part
}
