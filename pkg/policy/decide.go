package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

const (
	// reserve is the work that is added, when a decision has used all its own, to look
	// for a cheap condition that refuses the call.
	reserve = work.Max / 10

	pricePredicate = 50
	priceWords     = 2000
	priceCharge    = 150
	priceListing   = 400
)

// decide throws away whatever was judged with a meter that has stopped.
func (p *Policy) decide(req Request, args *rules.Args, now time.Time) (d Decision, determined bool) {
	req.lend(&args.Meter)
	defer req.takeBack(&args.Meter)
	facts := req.facts()
	facts.Now, facts.Past = now, args.Facts.Past
	if req.Marks != nil {
		facts.Mark = req.Marks.lookUp
	}
	args.Facts = facts
	d, determined = p.judge(req, args, now)
	if !args.Stopped() {
		return d, determined
	}
	skim := func() { args.Skim(func() { d, determined = p.judge(req, args, now) }) }
	if args.Exhausted() && req.Kind == Tool && args.Extended(reserve, skim) && determined && d.Effect == Deny {
		return d, true
	}
	return unfinished(&args.Meter), true
}

// unfinished refuses a request whose meter has stopped.
func unfinished(meter *work.Meter) Decision {
	if !meter.Exhausted() {
		return Decision{Rule: RuleNotJudged, Message: "The check of this request against the policy was stopped, so nothing was run. Try again."}
	}
	return Decision{Rule: RuleTooCostly, Message: "Checking this request against the policy takes more work than the gateway allows, so nothing was run, and repeating it will not help. " +
		"Send shorter texts or fewer items at a time, or ask the policy's owner to simplify it."}
}

// listing decides a request by its name alone. For a tool it also returns the entries that apply.
func (p *Policy) listing(req Request, buffer []*rules.Rule, meter *work.Meter) (Decision, []*rules.Rule) {
	switch {
	case p.absent():
		return Decision{Rule: rules.RuleNoPolicy, Message: "This key has no policy, so every call is refused. Ask its owner to attach one."}, nil
	case p.doc.Oversize:
		return Decision{Rule: RuleTooCostly, Message: "This agent's policy is too large to use, so every call is refused. Ask its owner to push a smaller one."}, nil
	case req.ambiguous:
		return unavailable(req.Kind.noun(), req.Name, rules.RuleAmbiguous), nil
	case req.Kind == Answer:
		return Decision{Effect: Allow, Rule: rules.RuleDefaultAllow}, nil
	case req.Kind != Tool:
		return p.decideAccess(req.Kind, req.Name, meter), nil
	}
	match := p.doc.Match(req.Name, buffer, meter)
	switch {
	case !p.doc.Offers(match):
		return unavailable("tool", req.Name, p.whyNotOffered(match)), nil
	case match.Admitted != nil:
		return Decision{Effect: Allow, Rule: match.Admitted.ID}, match.Rules
	default:
		return Decision{Effect: Allow, Rule: rules.RuleDefaultAllow}, match.Rules
	}
}

// applying is listing, with the rules of a resource or a prompt too.
func (p *Policy) applying(req Request, buffer []*rules.Rule, meter *work.Meter) (Decision, []*rules.Rule) {
	d, matched := p.listing(req, buffer, meter)
	switch {
	case d.Effect != Allow:
	case req.Kind == Resource || req.Kind == ResourceTemplate:
		matched = p.doc.Resources.RulesOfURI(req.Name, buffer, meter)
	case req.Kind == Prompt:
		matched = p.doc.Prompts.RulesOfName(req.Name, buffer, meter)
	}
	return d, matched
}

func (p *Policy) judge(req Request, args *rules.Args, now time.Time) (d Decision, determined bool) {
	var buffer [4]*rules.Rule
	d, matched := p.applying(req, buffer[:0], &args.Meter)
	if d.Effect == Allow {
		matched = p.withAnswers(&req, matched, args)
	}
	c := call{Request: req, args: args, decision: d}
	denied := c.deniedByAction(matched) || c.deniedByArguments(matched) || c.deniedAskingApproval(matched) || c.deniedCounting(matched, now) || c.deniedMarking(matched)
	if !denied && c.undetermined != "" {
		return Decision{Rule: c.undetermined, Message: "The rule reads a value that was not recorded.", Charges: c.decision.Charges, Marking: c.decision.Marking}, false
	}
	c.tellFinds(p)
	return c.decision, true
}

func (p *Policy) whyNotOffered(match rules.Match) string {
	switch {
	case match.Hidden:
		return rules.RuleHidden
	case match.Admitted == nil && !p.doc.DefaultAllow:
		return rules.RuleDefaultDeny
	default:
		return rules.RuleAmbiguous
	}
}

func (k Kind) noun() string {
	switch k {
	case Tool:
		return "tool"
	case Resource, ResourceTemplate:
		return "resource"
	case Prompt:
		return "prompt"
	case Method:
		return "method"
	case Answer:
	}
	return "request"
}

func unavailable(noun, name, rule string) Decision {
	return Decision{Rule: rule, Message: "The " + noun + " " + tree.Quote(name) + " is not allowed by this agent's policy."}
}

func (p *Policy) decideAccess(kind Kind, name string, meter *work.Meter) Decision {
	noun := kind.noun()
	var entry string
	var ruling rules.Ruling
	switch kind {
	case Resource, ResourceTemplate:
		ruling, entry = p.doc.Resources.URI(name, meter)
	case Prompt:
		ruling, entry = p.doc.Prompts.Name(name, meter)
	case Method:
		ruling, entry = p.doc.Methods.Name(name, meter)
	default:
		return unavailable(noun, name, rules.RuleDefaultDeny)
	}
	switch {
	case ruling == rules.Denied:
		return unavailable(noun, name, "/"+noun+"s/deny/"+entry)
	case ruling == rules.Ambiguous:
		return unavailable(noun, name, rules.RuleAmbiguous)
	case ruling == rules.Allowed:
		return Decision{Effect: Allow, Rule: "/" + noun + "s/allow/" + entry}
	case p.doc.DefaultAllow:
		return Decision{Effect: Allow, Rule: rules.RuleDefaultAllow}
	default:
		return unavailable(noun, name, rules.RuleDefaultDeny)
	}
}

// call is a request on its way through its rules. Each stage reports whether it refused.
type call struct {
	Request
	args     *rules.Args
	decision Decision
	// undetermined is the first rule that needed a value which was not recorded.
	undetermined string
}

func (c *call) deny(rule, message string) bool {
	c.decision = Decision{Rule: rule, Message: message}
	return true
}

// deniedAsUnclear deals with a judgment that is neither true nor false. A value
// that was not recorded refuses nothing yet: a later rule may refuse regardless.
func (c *call) deniedAsUnclear(j rules.Judgment, rule string) bool {
	if j.Truth == rules.Unknown {
		c.undetermined = cmp.Or(c.undetermined, rule)
	}
	return j.Truth == rules.Unclear && c.deny(rule, j.Problem)
}

func (c *call) deniedByAction(matched []*rules.Rule) bool {
	for _, rule := range matched {
		if rule.Action == rules.ActionDeny {
			return c.deny(rule.ID+"/action", cmp.Or(rule.Reason, "The tool "+tree.Quote(c.Name)+" is denied by this agent's policy."))
		}
	}
	return false
}

func (c *call) deniedByArguments(matched []*rules.Rule) bool {
	for _, rule := range matched {
		for _, p := range rule.Require {
			if c.deniedBy(p, p.Broken(c.args), "is allowed only if") {
				return true
			}
		}
	}
	for _, rule := range matched {
		for _, p := range rule.DenyIf {
			if c.deniedBy(p, p.Holds(c.args), "is refused") {
				return true
			}
		}
	}
	return false
}

func (c *call) deniedBy(p *rules.Predicate, j rules.Judgment, consequence string) bool {
	switch {
	case !c.pay(p, j):
		return true
	case j.Truth == rules.False:
		return false
	case j.Truth == rules.True:
		return c.deny(p.Rule(j), c.explain(p, j, consequence))
	default:
		return c.deniedAsUnclear(j, p.Rule(j))
	}
}

// pay covers a predicate, and the naming of one that is not False. It reports whether to go on.
func (c *call) pay(p *rules.Predicate, j rules.Judgment) bool {
	if j.Truth == rules.False {
		return c.args.Spend(1, pricePredicate)
	}
	return c.args.Spend(1, priceWords+len(p.ID))
}

// explain says why a predicate stops the call, and which marks have a part in that.
func (c *call) explain(p *rules.Predicate, j rules.Judgment, consequence string) string {
	text := c.words(p, j, consequence)
	if c.Marks == nil {
		return text
	}
	if marks := p.MarksInTheWay(c.args); marks != "" {
		return plain.Sentence(text) + " " + marks
	}
	return text
}

// words gives the predicate's own text, or else puts it into words.
func (c *call) words(p *rules.Predicate, j rules.Judgment, consequence string) string {
	if p.Message != "" {
		return p.Message
	}
	text := "A call of " + tree.Quote(c.Name) + " " + consequence
	if c.Kind == Answer {
		text = "An answer to the server's question " + consequence
	}
	if j.Condition != nil {
		return text + " " + j.Condition.String() + "."
	}
	if conditions := slices.Concat(p.When, p.Conditions); len(conditions) > 0 {
		text += " when " + rules.Describe(conditions, " and ")
	}
	return text + "."
}

// deniedAskingApproval reads every predicate even after one has asked for a
// person, because an argument that cannot be judged refuses the call.
func (c *call) deniedAskingApproval(matched []*rules.Rule) bool {
	for _, rule := range matched {
		if rule.Action == rules.ActionApproval {
			c.askApproval(rule.ID+"/action", cmp.Or(rule.Reason, "A call of "+tree.Quote(c.Name)+" needs a person's approval."))
		}
		for _, p := range rule.ApproveIf {
			j := p.Holds(c.args)
			if !c.pay(p, j) {
				return true
			}
			if j.Truth == rules.True {
				c.askApproval(p.Rule(j), c.explain(p, j, "needs a person's approval"))
			} else if j.Truth != rules.False && c.deniedAsUnclear(j, p.Rule(j)) {
				return true
			}
		}
	}
	return false
}

func (c *call) askApproval(rule, message string) {
	if c.decision.Effect == Allow {
		c.decision = Decision{Effect: Approval, Rule: rule, Message: message}
	}
}

func (c *call) deniedCounting(matched []*rules.Rule, now time.Time) bool {
	limits := 0
	for _, rule := range matched {
		limits += len(rule.Limits)
	}
	c.decision.Charges = slices.Grow(c.decision.Charges, min(limits, rules.MaxLimitsPerCall))
	for _, rule := range matched {
		for _, l := range rule.Limits {
			usage := l.Usage(c.args)
			if !c.args.Spend(1+len(c.decision.Charges), priceCharge+len(l.Counter)/8) || c.deniedAsUnclear(usage.Judgment, l.ID) {
				return true
			}
			if usage.Truth != rules.False {
				c.charge(l, usage, now)
			}
		}
	}
	if len(c.decision.Charges) > rules.MaxLimitsPerCall && c.undetermined == "" {
		return c.deny(rules.RuleTooManyLimits, "The policy puts more than 16 limits on this call. Ask its owner to remove some.")
	}
	return false
}

func (c *call) charge(l *rules.Limit, usage rules.Usage, now time.Time) {
	charge := newCharge(l, now)
	charge.Per, charge.Amount = usage.Per, Amount(usage.Amount)
	if usage.Truth == rules.Unknown {
		charge.assumeTheMost(l)
	}
	if l.From != nil {
		charge.Refundable = charge.Amount
	}
	charge.Scope = Scope(c.args.Facts.Scope(l.Scope))
	for i := range c.decision.Charges {
		if held := &c.decision.Charges[i]; held.Counter == charge.Counter && held.Key(Caller{}) == charge.Key(Caller{}) {
			held.merge(charge)
			return
		}
	}
	c.decision.Charges = insertSorted(c.decision.Charges, &charge)
}
