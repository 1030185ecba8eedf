package learn

import (
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// inForce returns the policies that the calls' grants have today.
func (d *draft) inForce() (all []*Policy) {
	for _, name := range d.All.Policies {
		if p := d.met[name]; p != nil {
			all = append(all, p)
		}
	}
	return all
}

// guardsContents reports whether it is results, or has a condition with detect.
func (x restriction) guardsContents() bool {
	return x.key == "results" || rules.CountSearches(x.node) > 0
}

// holdsFind reports whether a learnt condition would write into the policy what a detector of today finds.
// It searches each value on its own, as the gateway does.
func (d *draft) holdsFind(n *tree.Node) bool {
	if n.Text != "" {
		return slices.ContainsFunc(d.inForce(), func(p *Policy) bool { return p.judge.Conceal(n.Text)[0] != n.Text })
	}
	return slices.ContainsFunc(n.Items, d.holdsFind) || slices.ContainsFunc(n.Members, func(m tree.Member) bool { return d.holdsFind(m.Value) })
}

// addTopResults adds the results at the top of today's policies and of their includes.
func (d *draft) addTopResults(root *tree.Node) {
	var all []restriction
	for _, p := range d.inForce() {
		for _, results := range p.doc.Results {
			n := p.entries[results.ID]
			all = gather(all, []restriction{{key: "results", node: n, same: string(n.JSON()), rule: results.ID, policies: []string{p.Name}}})
		}
	}
	for _, x := range all {
		if d.addResults(root, x); len(x.policies) < len(d.All.Policies) {
			d.spread = with(d.spread, tree.Quote(x.rule)+" of policy "+x.policies[0])
		}
	}
}

// addResults merges, since a rule has one results: all that either finds, and the lower bound.
func (d *draft) addResults(rule *tree.Node, x restriction) {
	merged := rule.Get("results")
	if merged == nil {
		merged = object()
		rule.Add("results", merged)
	}
	d.comments[merged] = append(d.comments[merged], x.origin())
	for _, key := range []string{"redact", "block"} {
		for _, item := range items(x.node.Get(key)) {
			same := func(held *tree.Node) bool { return slices.Equal(held.JSON(), item.JSON()) }
			if !slices.ContainsFunc(items(merged.Get(key)), same) {
				merged.Append(key, item)
			}
		}
	}
	if bound, held := x.node.Get("max_bytes"), merged.Get("max_bytes"); bound != nil && (held == nil || amountOf(bound) < amountOf(held)) {
		merged.Remove("max_bytes")
		merged.Add("max_bytes", bound)
	}
}

func amountOf(n *tree.Node) float64 {
	amount, _ := strconv.ParseFloat(n.Text, 64) // A stored policy has a number here.
	return amount
}

// guardAnswers keeps under all_tools what searches a client's answers to a server's questions, which a
// tool's own rule does not. An all_tools with an except stands in an include, since a policy has only one.
func (d *draft) guardAnswers(shared []restriction, everywhere map[string]bool) (_ []restriction, includes *tree.Node) {
	includes = list()
	for _, p := range d.inForce() {
		for _, rule := range p.doc.OfAnswers {
			entry := p.entries[rule.ID]
			missing := slices.DeleteFunc(restrictionsOf(p, rule, entry), func(x restriction) bool {
				return x.key == "require" || rules.CountSearches(x.node) == 0 || everywhere[x.same]
			})
			if except := entry.Get("except"); except != nil && len(missing) > 0 {
				name := text("answers-" + strconv.Itoa(len(includes.Items)+1))
				includes.Items = append(includes.Items, object().Add("name", name).Add("all_tools", d.withRestrictions("all_tools", object().Add("except", except), missing)))
				continue
			}
			for _, x := range missing {
				shared, everywhere[x.same] = append(shared, x), true
			}
		}
	}
	d.comments[includes] = []string{"These also search what a client answers to a server's questions."}
	return shared, orNil(includes)
}
