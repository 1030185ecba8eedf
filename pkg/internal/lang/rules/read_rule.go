package rules

import (
	"slices"
	"strings"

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
	rule := r.rule(n, "all_tools", "/all_tools", "all_tools")
	rule.Pos, rule.Pattern, rule.AllTools = n.Pos, newPattern("*", n.Pos), true
	if action := n.Get("action"); action != nil {
		r.Errorf(action.Pos, `all_tools takes no "action"; use "default", or the pattern "*" under "tools"`)
	}
	r.doc.add(rule)
}

func (r *reader) rule(n *tree.Node, what, id, counter string) *Rule {
	if r.included != "" {
		id, counter = "/include/"+r.included+id, r.included+":"+counter
	}
	r.where = "the rule " + tree.Quote(id)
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

func (r *reader) predicates(rule *tree.Node, id, key string) []*Predicate {
	var all []*Predicate
	for n := range r.each(r.List(rule.Get(key), `"`+key+`"`)) {
		what := "a predicate of " + key
		if n.Get("path") != nil && n.Get("conditions") == nil {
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

func (r *reader) conditions(list *tree.Node, what string, demanded bool) []*Condition {
	var all []*Condition
	for n := range r.each(r.List(list, what)) {
		if !r.Object(n, "a condition", Keys("condition")...) {
			continue
		}
		r.grow(n.Pos, sizeCondition)
		choices := n.Get("any")
		if choices == nil {
			all = append(all, r.condition(n, demanded))
			continue
		}
		all = append(all, &Condition{Pos: n.Pos, Any: r.conditions(choices, `"any"`, demanded)})
		if len(n.Members) > 1 || emptyList(choices) {
			r.Errorf(n.Pos, `"any" takes a list of one or more conditions, and no key beside it`)
		}
	}
	return all
}

func (r *reader) condition(n *tree.Node, demanded bool) *Condition {
	c := &Condition{Pos: n.Pos, demanded: demanded}
	if path := r.Need(n, "a condition", "path", `"args.amount"`); path != nil {
		c.Path = r.argument(path)
	}
	c.Op = r.operatorName(r.Need(n, "a condition", "op", `"eq"`))
	if c.Op == "exists" && n.Get("value") == nil {
		n.Members = slices.Insert(n.Members, min(2, len(n.Members)), tree.Member{Key: "value", Value: n.New(tree.Bool, "true")})
	}
	c.Value = r.Need(n, "a condition", "value", "100")
	c.ignoreCase = r.Bool(n.Get("ignore_case"), `"ignore_case"`)
	if c.Op != "" && c.Value != nil {
		r.bind(c)
	}
	if stated := n.Get("if_absent"); stated != nil {
		c.ifAbsent, c.stated = r.Bool(stated, `"if_absent"`), true
	}
	return c
}

func (r *reader) operatorName(n *tree.Node) string {
	if n != nil {
		spellings := map[string]string{
			"==": "eq", "=": "eq", "equals": "eq", "!=": "neq", "ne": "neq", "<": "lt", "<=": "lte", "le": "lte",
			">": "gt", ">=": "gte", "ge": "gte", "matches": "regex", "not_host_in": "host_not_in",
		}
		if meant, ok := spellings[tree.Keyword(n.Text)]; ok {
			r.Errorf(n.Pos, "the operator cannot be %s; did you mean %q?", n.Describe(), meant)
			return ""
		}
	}
	return r.Word(n, "the operator", Operators()...)
}

// bind gives a condition its operator's test, words and reading of an absent argument.
func (r *reader) bind(c *Condition) {
	all := operators()
	op := all[slices.IndexFunc(all, func(op operator) bool { return op.name == c.Op || op.negative == c.Op })]
	if c.ignoreCase && !op.caseless {
		r.Errorf(c.Pos, `"ignore_case" has no meaning for %q`, c.Op)
	}
	c.test, c.negated = op.build(r, c), c.Op == op.negative
	c.ifAbsent = c.negated && !c.demanded
	operand := " " + tree.Clip(strings.ReplaceAll(string(c.Value.JSON()), `","`, `", "`))
	switch {
	case c.Op == "exists" && c.Value.Text == "true":
		c.phrase = "is given"
	case c.Op == "exists":
		c.phrase, c.ifAbsent = "is absent", true
	case c.negated:
		c.phrase = op.negativeText + operand
	default:
		c.phrase = op.phrase + operand
	}
	r.grow(c.Pos, len(c.phrase)+2*len(c.Value.Text))
	if r.stored {
		c.Value = nil
	}
}
