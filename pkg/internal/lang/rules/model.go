// Package rules is the policy language's model: it reads a document into typed
// rules, and judges a call against their conditions.
//
// Reading reports every mistake and ignores nothing. Judging never guesses: an
// argument that an upstream could read in another way is Unclear, which is
// neither true nor false. Nothing here does I/O but to look up a time zone while
// reading, and a Document is not changed once it has been read.
package rules

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// The bounds on a policy.
const (
	MaxBytes         = 1 << 20
	MaxEntries       = 10_000
	MaxLimitsPerCall = 16
)

// The actions of a rule.
const (
	ActionAllow    = "allow"
	ActionDeny     = "deny"
	ActionApproval = "require_approval"
)

// The names of the decisions that no entry of a document makes.
const (
	RuleNoPolicy      = "(no policy)"
	RuleHidden        = "(hidden)"
	RuleDefaultDeny   = "(default deny)"
	RuleDefaultAllow  = "(default allow)"
	RuleAmbiguous     = "(ambiguous name)"
	RuleTooManyLimits = "(too many limits)"
	RuleTooCostly     = "(too costly)"
	// RuleNotJudged is no policy's: whoever asked stopped the decision.
	RuleNotJudged = "(not judged)"
)

// IsPolicyRule reports whether a record's rule is a policy's, and not one of the gateway's own.
func IsPolicyRule(rule string) bool {
	switch rule {
	case RuleNoPolicy, RuleHidden, RuleDefaultDeny, RuleDefaultAllow, RuleAmbiguous, RuleTooManyLimits, RuleTooCostly:
		return true
	default:
		return strings.HasPrefix(rule, "/")
	}
}

// Document is a policy, with its includes folded in.
type Document struct {
	DefaultAllow bool
	Shadow       bool
	Record       []Path
	Hide         Names
	// Rules holds the entries of tools and all_tools, the policy's own first.
	Rules                       []*Rule
	Resources, Prompts, Methods Access
	// Marks has each mark that some rule names.
	Marks []*MarkUse
	// ReadsCaller is set if some path or scope needs to know who calls.
	ReadsCaller bool
	// Results holds those at the top of the policy and of its includes, and ToolResults those of Rules.
	Results, ToolResults []*Results
	// OfAnswers holds the rules of all_tools that search a client's answer to a server's question.
	OfAnswers []*Rule
	// Sought is all that the policy's detectors look for, anywhere.
	Sought inspect.List

	// Oversize marks a stored policy that is too large to hold, and has no rules here.
	Oversize bool

	start tree.Pos
	size  int
	exact map[string][]*Rule
	// patterned holds the other rules, each in the place of its pattern in patterns.
	patterned []*Rule
	patterns  patternSet
	// spellings counts the exact entries' names that share each Loose form.
	spellings map[string]int
}

// Rule is one entry of tools, or all_tools, whose pattern is "*", or of the rules of an Access.
type Rule struct {
	tree.Pos
	// ID is the rule's path in the document, such as /tools/create_charge.
	ID      string
	Pattern Pattern
	Except  Names
	// Admits is false for a rule that only restricts.
	Admits                     bool
	Action, Reason             string
	Require, DenyIf, ApproveIf []*Predicate
	Limits                     []*Limit
	Marks                      []*Mark
	Unmarks                    []*Unmark
	Results                    *Results
	// AllTools and Included say where the rule was written.
	AllTools, Included bool

	marksRead []*MarkRef
}

// Predicate is an entry of require, deny_if or approve_if.
type Predicate struct {
	tree.Pos
	// ID is the path of the list that holds it.
	ID               string
	When, Conditions []*Condition
	Message          string

	mixed bool
}

// Limit is an entry of limits, or a rate_limit. Amounts are in millionths.
type Limit struct {
	tree.Pos
	ID             string
	Counter, Scope string
	Window         Window
	Sliding        bool
	Max, Increment int64
	From           *Path
	Per            []Path
	Conditions     []*Condition
	// Message is on_deny, or else a description of the limit.
	Message string

	mixed bool
}

// Results is what is done to a server's messages on their way to the agent.
type Results struct {
	// ID is its path in the document, such as /tools/read_file/results.
	ID            string
	Redact, Block inspect.List
	// MaxBytes is 0 for no bound.
	MaxBytes int
}

// Access is the resources, prompts or methods section.
type Access struct {
	Allow, Deny Names
	Rules       []*Rule
}

// everyRule returns the rules of tools, resources and prompts.
func (d *Document) everyRule() []*Rule {
	return slices.Concat(d.Rules, d.Resources.Rules, d.Prompts.Rules)
}

// Scopes returns the scopes of a limit, narrowest first.
func Scopes() []string { return []string{"session", "grant", "person", "policy", "server", "global"} }

// Match is what a document says about one tool's name.
type Match struct {
	Hidden bool
	// Admitted is the first rule that admits the tool, if one does.
	Admitted *Rule
	// Lookalike is set when an entry matches only if case or outer space is ignored.
	Lookalike bool
	// Rules are those that apply: exact entries, then patterns and all_tools.
	Rules []*Rule
}

// Match finds the entries that apply to a tool, appending them to buffer. If the
// meter stops, the tool is Hidden.
func (d *Document) Match(name string, buffer []*Rule, meter *work.Meter) Match {
	loose := loosen(name, meter)
	m := Match{Rules: append(buffer, d.exact[name]...)}
	named := len(m.Rules) > 0 && m.Rules[0].Admits
	m.Hidden = d.Hide.has(name, meter) || !named && d.Hide.resembles(name, loose, meter)
	m.Lookalike = !named && d.spellings[loose] > min(len(m.Rules), 1)
	var places [fewPatterns]int
	for _, i := range d.patterns.candidates(name, loose, &places, meter) {
		switch rule := d.patterned[i]; {
		case rule.Except.has(name, meter):
		case rule.Pattern.strict.match(name, meter):
			m.Rules = append(m.Rules, rule)
			// Respelling an excepted name must not get it admitted.
			m.Lookalike = m.Lookalike || !named && rule.Admits && rule.Except.resembles(name, loose, meter)
		case !named && rule.Pattern.loose.match(loose, meter):
			m.Lookalike = true
		}
	}
	if !meter.Spend(1+len(m.Rules), priceCondition) {
		return Match{Hidden: true}
	}
	for _, rule := range m.Rules {
		if rule.Admits {
			m.Admitted = rule
			break
		}
	}
	return m
}

// Offers reports whether the matched tool is listed, and judged by its rules.
func (d *Document) Offers(m Match) bool {
	return !m.Hidden && !m.Lookalike && (d.DefaultAllow || m.Admitted != nil)
}

func (d *Document) add(rule *Rule) {
	d.Rules = append(d.Rules, rule)
	if !rule.Pattern.Exact() {
		d.patterned = append(d.patterned, rule)
		d.patterns.add(rule.Pattern)
		return
	}
	name := rule.Pattern.Text
	if d.exact[name] == nil {
		d.spellings[Loose(name)]++
	}
	d.exact[name] = append(d.exact[name], rule)
}
