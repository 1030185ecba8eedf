package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

func isIntercept(root *tree.Node) bool {
	tools := root.Get("tools")
	return tools != nil && slices.ContainsFunc(tools.Members, func(m tree.Member) bool { return m.Value.Get("rules") != nil })
}

// converter rewrites a document of Intercept's in place. The new nodes keep the
// old positions, so later mistakes are reported in the author's text.
type converter struct {
	*tree.Reader
	// noted is set once the change in rate limits' meaning has been pointed out.
	noted bool
}

// entry is one tool's rule as it is being built.
type entry struct {
	tool string
	rule *tree.Node
	// rates counts the tool's rate limits so far, by window.
	rates map[string]int
}

func (e *entry) everyTool() bool { return e.tool == "*" }

func (p *parser) fromIntercept(root *tree.Node, included bool) {
	c := &converter{Reader: &p.Reader}
	if !included {
		c.assume(root, "version", "1", "")
		c.assume(root, "default", "allow", ", which lets through every tool that the policy does not name")
	}
	tools := root.Get("tools")
	var named []tree.Member
	var hide []*tree.Node
	for _, m := range tools.Members {
		e := &entry{tool: strings.TrimSpace(m.Key), rule: m.Value.New(tree.Object, ""), rates: map[string]int{}}
		hidden := c.tool(e, m)
		if hidden {
			hide = append(hide, m.New(tree.String, e.tool))
		}
		if e.everyTool() {
			root.Add("all_tools", e.rule)
		} else if !hidden || len(e.rule.Members) > 0 {
			named = append(named, tree.Member{Pos: m.Pos, Key: m.Key, Value: e.rule})
		}
	}
	tools.Members = named
	if hide != nil {
		c.hide(root, hide)
	}
}

func (c *converter) assume(root *tree.Node, key, value, consequence string) {
	if root.Get(key) == nil {
		root.Add(key, root.New(tree.String, value))
		c.Warnf(root.Pos, "there is no %q, so it is %q as in Intercept%s", key, value, consequence)
	}
}

func (c *converter) hide(root *tree.Node, names []*tree.Node) {
	if list := root.Get("hide"); list == nil || list.Kind == tree.Null || c.Is(list, tree.Array, `"hide"`) {
		root.Append("hide", names...)
	}
}

func (c *converter) tool(e *entry, m tree.Member) (hidden bool) {
	if len(e.tool) > maxName {
		c.Errorf(m.Pos, "in Intercept's dialect a tool's name has at most %d bytes", maxName)
		return false
	}
	if !e.everyTool() && strings.Contains(e.tool, "*") {
		c.Errorf(m.Pos, "Intercept reads %s as a plain name, and Tollgate would read it as a pattern; name each tool", tree.Quote(e.tool))
	}
	if !c.Object(m.Value, "a tool in Intercept's dialect (some tool in this file has \"rules\")", "rules", "hide") {
		return false
	}
	for _, rule := range c.List(m.Value.Get("rules"), `"rules"`) {
		if c.Object(rule, "a rule", "name", "action", "conditions", "on_deny", "reason", "rate_limit", "state", "validate") {
			c.rule(e, rule)
		}
	}
	return c.Bool(m.Value.Get("hide"), `"hide"`)
}

func (c *converter) rule(e *entry, n *tree.Node) {
	c.Text(n.Get("name"), "a rule's name")
	message := cmp.Or(n.Get("on_deny"), n.Get("reason"))
	conditions := c.List(n.Get("conditions"), `"conditions"`)
	rate, state := n.Get("rate_limit"), n.Get("state")
	if validate := n.Get("validate"); c.Object(validate, `"validate"`, "required_args") {
		c.Warnf(validate.Pos, `"validate" has no counterpart and checks nothing here; require an argument with the operator "exists"`)
	}
	action := c.Word(n.Get("action"), `"action"`, rules.ActionAllow, "evaluate", rules.ActionDeny, rules.ActionApproval)
	switch checks := len(conditions) > 0 || rate != nil || state != nil; {
	case action == rules.ActionDeny || action == rules.ActionApproval:
		if checks {
			c.Errorf(n.Pos, `a rule with the action %q cannot have "conditions", "rate_limit" or "state"; make it two rules`, action)
		}
		e.setAction(n.Get("action"), message)
	case rate != nil:
		if len(conditions) > 0 || state != nil {
			c.Errorf(n.Pos, `a rule with "rate_limit" cannot have "conditions" or "state"; make it two rules`)
		}
		c.rateLimit(e, rate, message)
	case checks:
		c.conditions(e, n, message)
	case action == "evaluate" || n.Get("action") == nil && n.Get("validate") == nil:
		c.Errorf(n.Pos, `this rule does nothing; give it "conditions", a "rate_limit" or an "action"`)
	}
}

// setAction sets the action. Deny outranks approval, and all_tools, which takes no
// action, gets a predicate that always holds.
func (e *entry) setAction(action, message *tree.Node) {
	if e.everyTool() {
		key := "approve_if"
		if action.Text == rules.ActionDeny {
			key = "deny_if"
		}
		e.rule.Append(key, action.New(tree.Object, "").Add("conditions", action.New(tree.Array, "")).Add("on_deny", message))
		return
	}
	if held := e.rule.Get("action"); held == nil || held.Text != rules.ActionDeny && action.Text == rules.ActionDeny {
		e.rule.Remove("action")
		e.rule.Remove("reason")
		e.rule.Add("action", action).Add("reason", message)
	}
}

func (c *converter) rateLimit(e *entry, rate, message *tree.Node) {
	if !c.noted {
		c.noted = true
		c.Warnf(rate.Pos, "each rate_limit counts for each grant here; Intercept has no callers, so it counted all as one")
	}
	if !rules.ExpandRate(rate, c.Reader) {
		return
	}
	counter, window := e.tool, rate.Get("window")
	if e.everyTool() {
		counter = "all_tools"
	}
	e.rates[window.Text]++
	if e.rates[window.Text] > 1 {
		counter += "#" + strconv.Itoa(e.rates[window.Text])
	}
	e.rule.Append("limits", rate.Add("counter", rate.New(tree.String, counter)).Add("scope", rate.New(tree.String, "grant")).Add("on_deny", message))
}

func (c *converter) conditions(e *entry, n, message *tree.Node) {
	onArguments, state, counted := n.New(tree.Array, ""), n.Get("state"), false
	for _, condition := range c.List(n.Get("conditions"), `"conditions"`) {
		if path := condition.Get("path"); path != nil && strings.HasPrefix(tree.Keyword(path.Text), "state.") {
			counted = true
			c.stateLimit(e, condition, state, message)
		} else {
			onArguments.Items = append(onArguments.Items, condition)
		}
	}
	if len(onArguments.Items) > 0 {
		e.rule.Append("require", n.New(tree.Object, "").Add("conditions", onArguments).Add("on_deny", message))
	}
	if state != nil && !counted {
		c.Errorf(state.Pos, `this counter limits nothing; give its rule a condition such as {path: "state.TOOL.COUNTER", op: lte, value: 10}`)
	}
}

func (c *converter) stateLimit(e *entry, condition, state, message *tree.Node) {
	c.Object(condition, "a condition on state", "path", "op", "value")
	if state == nil {
		c.Errorf(condition.Pos, `a condition on state needs the counter's "state" in the same rule; to share a count between tools, convert the file and give their limits one counter`)
		return
	}
	if !c.Object(state, `"state"`, "counter", "window", "increment", "increment_from") {
		return
	}
	owner := e.tool
	if e.everyTool() {
		owner = "_global"
	}
	counter := owner + "." + c.Name(c.Need(state, `"state"`, "counter", `"calls"`), `"counter"`)
	if path := condition.Get("path"); strings.TrimSpace(path.Text)[len("state."):] != counter {
		c.Errorf(path.Pos, "a rule can test only its own counter; did you mean %s?", tree.Quote("state."+counter))
	}
	bound := c.stateBound(condition)
	if bound == nil {
		return
	}
	limit := state.New(tree.Object, "").Add("counter", state.New(tree.String, counter)).Add("window", state.Get("window")).
		Add("max", bound).Add("scope", state.New(tree.String, "server")).Add("on_deny", message)
	if from := state.Get("increment_from"); from != nil {
		limit.Add("increment_from", from)
	} else {
		limit.Add("increment", state.Get("increment"))
	}
	e.rule.Append("limits", limit)
}

// stateBound turns "lte N" into N, and "lt N" into N−1.
func (c *converter) stateBound(condition *tree.Node) *tree.Node {
	op := c.Word(c.Need(condition, "a condition", "op", `"lte"`), "the operator of a condition on state", "lte", "lt")
	value := c.Need(condition, "a condition", "value", "10")
	if op != "lt" || value == nil {
		return value
	}
	n, err := strconv.ParseInt(strings.TrimSpace(value.Text), 10, 64)
	if err != nil || n < 1 {
		c.Errorf(value.Pos, `with "lt", a counter's bound must be a whole number above 0, not %s; use "lte"`, value.Describe())
		return nil
	}
	return value.New(tree.Number, strconv.FormatInt(n-1, 10))
}
