package learn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// restriction is one item of a list in a rule of today, such as a predicate of deny_if.
type restriction struct {
	key  string
	node *tree.Node
	// same is equal for restrictions that say the same.
	same string
	// rule is the ID of the rule that has it in the first of policies.
	rule     string
	policies []string
	// everywhere is set if it stands in all_tools.
	everywhere bool
	// rate is the rate_limit that a limit was written as, or nil.
	rate *tree.Node
}

// isRateOf reports whether the restriction can be the rate_limit of the rule with this name, which is its counter's.
func (x restriction) isRateOf(name string) bool {
	return x.rate != nil && x.node.Get("counter").Text == name
}

func (x restriction) String() string {
	return tree.Quote(x.rule+"/"+x.key) + " of policy " + x.policies[0]
}

func (x restriction) origin() string {
	return "Kept from " + tree.Quote(x.rule) + " of policy " + x.policies[0] + "."
}

// restrictionsOf returns the items of all of a rule's lists. A rate_limit becomes the limit that it is short for.
func restrictionsOf(p *Policy, rule *rules.Rule, entry *tree.Node) (all []restriction) {
	for _, m := range entry.Members {
		var rate *tree.Node
		key, nodes := m.Key, items(m.Value)
		switch key {
		case "action", "reason", "except":
			continue
		case "rate_limit":
			rate = m.Value
			limit := object().Add("counter", text(rule.Limits[0].Counter)).Add("window", m.Value.Get("window"))
			key, nodes = "limits", []*tree.Node{limit.Add("max", m.Value.Get("max")).Add("sliding", m.Value.Get("sliding"))}
		}
		for _, n := range nodes {
			all = append(all, restriction{key, n, key + string(n.JSON()), rule.ID, []string{p.Name}, rule.AllTools, rate})
		}
	}
	return all
}

// gather adds restrictions to a list, in which those that say the same are one.
func gather(all []restriction, more []restriction) []restriction {
	places := make(map[string]int, len(all))
	for i, x := range all {
		places[x.same] = i
	}
	for _, x := range more {
		i, known := places[x.same]
		switch {
		case !known:
			places[x.same], all = len(all), append(all, x)
		case !slices.Contains(all[i].policies, x.policies[0]):
			all[i].policies = append(all[i].policies, x.policies[0])
		}
	}
	return all
}

// carried returns the restrictions of today that go into a tool's rule.
func (d *draft) carried(tool string, use *Use) []restriction {
	var all []restriction
	for _, name := range d.Met {
		p, found := d.met[name], []restriction(nil)
		for _, rule := range p.rulesOf(tool) {
			found = append(found, restrictionsOf(p, rule, p.entries[rule.ID])...)
		}
		all = gather(all, found)
	}
	if use.Unjudged != "" {
		all = slices.DeleteFunc(all, func(x restriction) bool { return x.key == "approve_if" })
	}
	return d.sift(all, use.Policies)
}

// sift keeps what asks a person, from any policy, and the rules on contents of any that is in force. Of the rest
// it keeps what all the calls have passed, which is what all of their grants' policies have, and it notes what it drops.
func (d *draft) sift(all []restriction, under []string) (kept []restriction) {
	for _, x := range all {
		lacks := func(name string) bool { return !slices.Contains(x.policies, name) }
		inForce := slices.ContainsFunc(d.All.Policies, func(name string) bool { return !lacks(name) })
		ofSome := slices.ContainsFunc(under, lacks) && x.key != "mark" && x.key != "unmark"
		d.size += len(x.same)
		switch {
		case x.key == "approve_if":
			kept = append(kept, x)
		case !inForce:
		case ofSome && !x.guardsContents(), x.key == "limits" && d.clashes(x):
			d.dropped = with(d.dropped, x.String())
		case ofSome:
			kept, d.spread = append(kept, x), with(d.spread, x.String())
		default:
			kept = append(kept, x)
		}
	}
	return kept
}

// wordOf returns a limit's scope or window.
func wordOf(limit *tree.Node, key string) string { return cmp.Or(limit.Get(key), text("grant")).Text }

func counterOf(limit *tree.Node) string {
	return strings.Join([]string{rules.Loose(limit.Get("counter").Text), wordOf(limit, "scope"), wordOf(limit, "window")}, "\x00")
}

// clashes reports whether another policy's limit has taken the counter: with another max, or in
// the scope "policy", where the draft would count together what the two counted apart.
func (d *draft) clashes(x restriction) bool {
	limit, key := x.node, counterOf(x.node)
	taken := d.counters[key]
	if taken.limit == nil {
		taken.limit, taken.policy = limit, x.policies[0]
	}
	if wordOf(limit, "scope") == "policy" && !slices.Equal(x.policies, []string{taken.policy}) {
		return true
	}
	taken.uses++
	d.counters[key] = taken
	first := taken.limit
	return first.Get("counter").Text == limit.Get("counter").Text && (first.Get("max").Text != limit.Get("max").Text || slides(first) != slides(limit))
}

func slides(limit *tree.Node) bool {
	return limit.Get("sliding") != nil && limit.Get("sliding").Text == "true"
}

// approval returns why a person is to be asked about every call of a tool, and what the agent is told.
func (d *draft) approval(tool string, use *Use) (why string, reason *tree.Node) {
	for _, name := range d.Met {
		for _, rule := range d.met[name].rulesOf(tool) {
			if rule.Action == rules.ActionApproval {
				return "A person is asked, as by " + tree.Quote(rule.ID) + " of policy " + name + ".", d.met[name].entries[rule.ID].Get("reason")
			}
		}
	}
	switch {
	case use.Asked > 0:
		return "A person is asked about every call, because " + counted(use.Asked, "call") + " needed approval under a rule that has changed since.", nil
	case use.Unjudged != "":
		return "A person is asked about every call, because the approve_if of policy " + use.Unjudged + " cannot judge some calls of other grants.", nil
	}
	return "", nil
}

// accessRules returns all of today's rules for resources or prompts, since a rule also
// applies to other spellings of the names that it matches.
func (d *draft) accessRules(kind policy.Kind) *tree.Node {
	byPattern := map[string][]restriction{}
	for _, p := range d.inForce() {
		for _, rule := range map[policy.Kind][]*rules.Rule{policy.Resource: p.doc.Resources.Rules, policy.Prompt: p.doc.Prompts.Rules}[kind] {
			byPattern[rule.Pattern.Text] = gather(byPattern[rule.Pattern.Text], restrictionsOf(p, rule, p.entries[rule.ID]))
		}
	}
	all := object()
	for _, pattern := range sortedKeys(byPattern) {
		if kept := d.sift(byPattern[pattern], d.policiesOf(kind)); len(kept) > 0 {
			all.Add(pattern, d.withRestrictions(pattern, object(), kept))
		}
	}
	return orNil(all)
}

// deniedResources returns what today's policies deny, which only a pattern could let through.
func (d *draft) deniedResources(entries []string) *tree.Node {
	if !slices.ContainsFunc(entries, func(entry string) bool { return strings.Contains(entry, "*") }) {
		return nil
	}
	var all []restriction
	for _, name := range d.All.Policies {
		if p := d.met[name]; p != nil {
			var found []restriction
			for _, pattern := range p.doc.Resources.Deny.All {
				found = append(found, restriction{key: pattern.Text, node: text(pattern.Text), same: pattern.Text, rule: "/resources/deny", policies: []string{name}})
			}
			all = gather(all, found)
		}
	}
	denied := list()
	for _, x := range d.sift(all, d.policiesOf(policy.Resource)) {
		denied.Items = append(denied.Items, x.node)
	}
	d.comments[denied] = []string{"These are denied today."}
	return orNil(denied)
}

// policiesOf names today's policies of the grants that used something of a kind.
func (d *draft) policiesOf(kind policy.Kind) (names []string) {
	for name, use := range d.Uses {
		if name.Kind != kind {
			continue
		}
		for _, p := range use.Policies {
			names = with(names, p)
		}
	}
	return names
}

// withRestrictions adds restrictions to a rule, each with where it comes from, and sorts the rule's keys.
func (d *draft) withRestrictions(name string, rule *tree.Node, all []restriction) *tree.Node {
	for _, x := range all {
		if x.key == "results" {
			d.addResults(rule, x)
			continue
		}
		item := *x.node // It may stand in several rules.
		if x.isRateOf(name) && rule.Get("rate_limit") == nil {
			item = *x.rate
			rule.Add("rate_limit", &item)
		} else {
			rule.Append(x.key, &item)
		}
		d.comments[&item] = []string{x.origin()}
	}
	order := rules.Keys("rule")
	slices.SortStableFunc(rule.Members, func(a, b tree.Member) int { return slices.Index(order, a.Key) - slices.Index(order, b.Key) })
	return rule
}

func orNil(n *tree.Node) *tree.Node {
	if len(n.Items)+len(n.Members) == 0 {
		return nil
	}
	return n
}
