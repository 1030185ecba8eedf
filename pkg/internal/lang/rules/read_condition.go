package rules

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func (r *reader) conditions(list *tree.Node, what string, demanded bool) []*Condition {
	var all []*Condition
	for n := range r.each(r.List(list, what)) {
		if r.Object(n, "a condition", Keys("condition")...) {
			r.grow(n.Pos, sizeCondition)
			all = append(all, r.condition(n, demanded))
		}
	}
	return all
}

func (r *reader) condition(n *tree.Node, demanded bool) *Condition {
	c := &Condition{Pos: n.Pos, demanded: demanded}
	for _, m := range n.Members {
		switch c.Op, c.negated = m.Key, strings.HasPrefix(m.Key, "not_"); m.Key {
		case "any":
			c.Any = r.conditions(m.Value, `"any"`, demanded)
			if len(n.Members) > 1 || emptyList(m.Value) {
				r.Errorf(n.Pos, `"any" takes a list of one or more conditions, and no key beside it`)
			}
			return c
		case "during", "not_during":
			r.only(n, c.Op)
			r.during(c, m.Value)
			return c
		case "marked", "not_marked":
			r.only(n, c.Op, "scope", "per")
			r.marked(c, n)
			return c
		}
	}
	r.pathCondition(c, n)
	return c
}

// only refuses the keys of another kind of condition. The first of keys names this kind.
func (r *reader) only(n *tree.Node, keys ...string) {
	for _, m := range n.Members {
		if !slices.Contains(keys, m.Key) {
			r.Errorf(m.Pos, "%q does not go with %q in one condition", m.Key, keys[0])
		}
	}
}

func (r *reader) pathCondition(c *Condition, n *tree.Node) {
	if path := r.Need(n, "a condition", "path", `"args.amount"`); path != nil {
		c.Path = r.conditionPath(path, n.Get("op"))
		r.only(n, "path", "op", "value", "value_from", "ignore_case", "if_absent")
	}
	c.Op = r.operatorName(r.Need(n, "a condition", "op", `"eq"`))
	c.ignoreCase = r.Bool(n.Get("ignore_case"), `"ignore_case"`)
	if from := n.Get("value_from"); from != nil {
		r.valueFrom(c, from, n.Get("value"))
	} else {
		if c.Op == "exists" && n.Get("value") == nil {
			n.Members = slices.Insert(n.Members, min(2, len(n.Members)), tree.Member{Key: "value", Value: n.New(tree.Bool, "true")})
		}
		c.Value = r.Need(n, "a condition", "value", "100")
	}
	if c.Op != "" && (c.Value != nil || c.from != nil) {
		r.bind(c)
	}
	if stated := n.Get("if_absent"); stated != nil {
		c.ifAbsent, c.stated = r.Bool(stated, `"if_absent"`), true
	}
}

// conditionPath takes the arguments as a whole only for detect. In a resource's rule they stand for its URI.
func (r *reader) conditionPath(path, op *tree.Node) Path {
	switch {
	case op == nil || tree.Keyword(op.Text) != opDetect:
		return r.part(path, r.roots)
	case tree.Keyword(path.Text) == "args":
		return r.path(path, rootArgs)
	case r.wider == inURI:
		r.Errorf(path.Pos, `a resource has no arguments; to search its URI, write the path "args"`)
		return Path{}
	}
	return r.path(path, rootArgs)
}

func (r *reader) valueFrom(c *Condition, from, value *tree.Node) {
	p := r.path(from, rootCaller)
	if p.Text == "" || c.Op == "" {
		return
	}
	switch op := operatorNamed(c.Op).name; {
	case value != nil:
		r.Errorf(value.Pos, `a condition takes "value" or "value_from", not both`)
	case p.readsGroups() && (op != "in" || p.hasWildcard()):
		r.Errorf(from.Pos, `in "value_from", write caller.groups, which is a list and goes with "in" or "not_in"`)
	case !p.readsGroups() && op != "eq" && !strings.HasPrefix(op, "contains"):
		r.Errorf(from.Pos, `%s is a text, so in "value_from" it goes with "eq", "contains_text", "contains_item" and their negations, not with %q`, p.Text, c.Op)
	}
	c.from = &p
}

func (r *reader) operatorName(n *tree.Node) string {
	if n != nil {
		spellings := map[string]string{
			"==": "eq", "=": "eq", "equals": "eq", "!=": "neq", "ne": "neq", "<": "lt", "<=": "lte", "le": "lte",
			">": "gt", ">=": "gte", "ge": "gte", "matches": "regex", "not_host_in": "host_not_in", "contains_secret": opDetect,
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
	op := operatorNamed(c.Op)
	if c.ignoreCase && !op.caseless {
		r.Errorf(c.Pos, `"ignore_case" has no meaning for %q`, c.Op)
	}
	r.fitCaller(c, op)
	c.negated = c.Op == op.negative
	c.ifAbsent = c.negated && !c.demanded
	c.phrase = op.phrase
	if c.negated {
		c.phrase = op.negativeText
	}
	if c.from != nil {
		c.phrase += " " + c.from.Text
		return
	}
	c.test = op.build(r, c)
	switch {
	case c.Op == "exists" && c.Value.Text == "true":
		c.phrase = "is given"
	case c.Op == "exists":
		c.phrase, c.ifAbsent = "is absent", true
	case c.Op == opDetect:
		c.phrase += " " + tree.Clip(describeList(*c.sought))
	default:
		c.phrase += " " + tree.Clip(strings.ReplaceAll(string(c.Value.JSON()), `","`, `", "`))
	}
	r.grow(c.Pos, len(c.phrase)+2*len(c.Value.Text))
	if r.stored {
		c.Value = nil
	}
}

// fitCaller refuses an operator that no caller could be judged by. An address is stored in
// lower case, so it is compared in any.
func (r *reader) fitCaller(c *Condition, op operator) {
	if c.Path.root != rootCaller {
		return
	}
	ofList, ofBoth := op.name == "contains_item" || op.name == "max_items", op.name == "contains" || op.name == "max_len" || op.name == "exists"
	switch {
	case c.Path.isWhole() && !ofList && !ofBoth:
		r.Errorf(c.Pos, `caller.groups is a list, which %q cannot test; use "contains" for one group, or the path caller.groups[*]`, c.Op)
	case !c.Path.isWhole() && ofList:
		r.Errorf(c.Pos, "%s is a text, which %q cannot test", c.Path.Text, c.Op)
	}
	c.ignoreCase = c.ignoreCase || c.Path.Text == callerPerson
}
