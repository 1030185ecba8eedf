package rules

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func (r *reader) tool(pattern Pattern, n *tree.Node) {
	what := "the rule of " + tree.Quote(pattern.Text)
	if n.Kind != tree.Object {
		r.Errorf(n.Pos, `%s must be an object, not %s; write {} to allow it, or {"action": "deny"}`, what, n.Describe())
		return
	}
	rule := r.rule(n, what, "/tools/"+pattern.Text, pattern.Text)
	rule.Pos, rule.Pattern = pattern.Pos, pattern
	rule.Admits = r.included == "" && (pattern.Exact() || len(n.Members) == 0 || rule.Action != "")
	if except := n.Get("except"); except != nil && pattern.Exact() {
		r.Errorf(except.Pos, `"except" belongs on a pattern or on all_tools, and %s names one tool`, tree.Quote(pattern.Text))
	}
	r.doc.add(rule)
}

func (r *reader) allTools(n *tree.Node) {
	if !r.Is(n, tree.Object, "all_tools") {
		return
	}
	inner := *r
	inner.wider = inAnswers
	rule := inner.rule(n, "all_tools", "/all_tools", "all_tools")
	if slices.ContainsFunc(leaves(rule.conditions()), searchesAnswers) {
		r.doc.OfAnswers = append(r.doc.OfAnswers, rule)
	}
	rule.Pos, rule.Pattern, rule.AllTools = n.Pos, newPattern("*", n.Pos), true
	if action := n.Get("action"); action != nil {
		r.Errorf(action.Pos, `all_tools takes no "action"; use "default", or the pattern "*" under "tools"`)
	}
	r.doc.add(rule)
}

func (r *reader) rule(n *tree.Node, what, id, counter string) *Rule {
	if r.included != "" {
		counter = r.included + ":" + counter
	}
	id = r.enter(id)
	defer func() { r.where = "" }()
	r.Object(n, what, Keys("rule")...)
	rule := &Rule{
		ID:        id,
		Included:  r.included != "",
		Action:    r.Word(n.Get("action"), `"action"`, ActionAllow, ActionDeny, ActionApproval),
		Reason:    r.Text(n.Get("reason"), `"reason"`),
		Require:   r.predicates(n, id, "require"),
		DenyIf:    r.predicates(n, id, "deny_if"),
		ApproveIf: r.predicates(n, id, "approve_if"),
		Marks:     r.marks(n.Get("mark"), id, true),
		Unmarks:   r.unmarks(n.Get("unmark"), id),
		Results:   r.results(n.Get("results"), id),
	}
	if rule.Results != nil {
		r.doc.ToolResults = append(r.doc.ToolResults, rule.Results)
	}
	r.grow(n.Pos, sizeRule+len(id)+len(rule.Reason))
	r.names(&rule.Except, n.Get("except"), `"except"`)
	if rate := n.Get("rate_limit"); rate != nil {
		rule.Limits = append(rule.Limits, r.rateLimit(rate, id, counter))
	}
	for item := range r.each(r.List(n.Get("limits"), `"limits"`)) {
		rule.Limits = append(rule.Limits, r.limit(item, id))
	}
	rule.Limits = slices.DeleteFunc(rule.Limits, func(l *Limit) bool { return l == nil })
	return rule
}

// enter notes which rule is being read, and returns its whole id.
func (r *reader) enter(id string) string {
	id = r.inInclude(id)
	r.where = "the rule " + tree.Quote(id)
	return id
}

func (r *reader) inInclude(id string) string {
	if r.included == "" {
		return id
	}
	return "/include/" + r.included + id
}

// accessRule reads an entry of the rules of resources or prompts, whose conditions may read roots.
func (r *reader) accessRule(section string, pattern Pattern, n *tree.Node, roots root) *Rule {
	inner := *r
	if inner.roots = roots; roots&rootArgs == 0 {
		inner.wider = inURI
	}
	rule := &Rule{Pos: pattern.Pos, Pattern: pattern, ID: inner.enter("/" + section + "/rules/" + pattern.Text), Included: r.included != ""}
	if inner.Object(n, "the rule of "+tree.Quote(pattern.Text), Keys("access_rule")...) {
		rule.DenyIf, rule.Marks = inner.predicates(n, rule.ID, "deny_if"), inner.marks(n.Get("mark"), rule.ID, false)
	}
	inner.grow(n.Pos, sizeRule+len(rule.ID))
	return rule
}

func (r *reader) predicates(rule *tree.Node, id, key string) []*Predicate {
	var all []*Predicate
	for n := range r.each(r.List(rule.Get(key), `"`+key+`"`)) {
		what := "a predicate of " + key
		if n.Get("conditions") == nil && slices.ContainsFunc([]string{"path", "during", "not_during", "marked", "not_marked"}, func(key string) bool { return n.Get(key) != nil }) {
			r.Errorf(n.Pos, `this is a condition, and %s takes predicates; wrap it: {"conditions": [ … ]}`, key)
			continue
		}
		if !r.Object(n, what, Keys("predicate")...) {
			continue
		}
		conditions := r.Need(n, what, "conditions", `[{"path": "args.amount", "op": "gt", "value": 100}]`)
		if all == nil {
			id += "/" + key
			r.grow(n.Pos, len(id))
		}
		p := &Predicate{
			Pos: n.Pos, ID: id,
			When:       r.conditions(n.Get("when"), `"when"`, false),
			Conditions: r.conditions(conditions, `"conditions"`, key == "require"),
			Message:    r.Text(n.Get("on_deny"), `"on_deny"`),
		}
		all, p.mixed = append(all, p), isMixed(slices.Concat(p.When, p.Conditions))
		r.grow(n.Pos, sizePredicate+len(p.Message))
		if key == "require" && emptyList(conditions) {
			r.Errorf(conditions.Pos, "a predicate with no conditions always holds, so it requires nothing; add one, or remove it")
		}
	}
	return all
}

func emptyList(n *tree.Node) bool { return n != nil && n.Kind == tree.Array && len(n.Items) == 0 }
