package policy

import (
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// RuleUnreadable withholds a message that is not one JSON object.
const RuleUnreadable = "(unreadable)"

// Results is the rules that a server's message meets on its way to the agent. The zero value has none.
type Results struct {
	rules  []*rules.Results
	ofTool bool
}

// HasResults reports whether the policy has results anywhere.
func (p *Policy) HasResults() bool {
	return !p.absent() && len(p.doc.Results)+len(p.doc.ToolResults) > 0
}

// Results returns the rules for what comes back from a request, whether or not the policy allows it:
// those at the top of the policy, and for a tool those of its entries.
func (p *Policy) Results(req Request) Results {
	if p.absent() {
		return Results{}
	}
	r := Results{rules: slices.Clip(p.doc.Results)}
	if req.Kind != Tool || len(p.doc.ToolResults) == 0 {
		return r
	}
	var meter work.Meter
	req.lend(&meter)
	defer req.takeBack(&meter)
	for _, rule := range p.doc.Match(req.Name, nil, &meter).Rules {
		if rule.Results != nil {
			r.rules, r.ofTool = append(r.rules, rule.Results), true
		}
	}
	if meter.Stopped() {
		return p.AllResults()
	}
	return r
}

// AllResults returns the rules for a message that may belong to any call.
func (p *Policy) AllResults() Results {
	if p.absent() {
		return Results{}
	}
	return Results{slices.Concat(p.doc.Results, p.doc.ToolResults), len(p.doc.ToolResults) > 0}
}

// Empty reports whether every message passes as it is.
func (r Results) Empty() bool { return len(r.rules) == 0 }

// OfTool reports whether some of the rules hold only for certain tools.
func (r Results) OfTool() bool { return r.ofTool }

// Withholds reports whether a rule can keep a whole message back, by block or max_bytes.
func (r Results) Withholds() bool {
	return slices.ContainsFunc(r.rules, func(rule *rules.Results) bool { return rule.MaxBytes > 0 || !rule.Block.Empty() })
}

// With returns the rules of both.
func (r Results) With(other Results) Results {
	if r.Empty() {
		return other
	}
	return Results{append(slices.Clip(r.rules), other.rules...), r.ofTool || other.ofTool}
}

// Message is something that a server has sent.
type Message struct {
	// Data is the whole JSON-RPC message.
	Data []byte
	// ForList is set in the answer to a request for a list, whose entries are passed over.
	// Vital is set in what a client cannot do without, such as the answer to a handshake. It is
	// not held to max_bytes, and what block finds in it is redacted.
	ForList, Vital bool
	// Costly and Done are as in a Request. A message has the work of one decision to itself.
	Costly func() bool
	Done   <-chan struct{}
}

func (m Message) inspected() inspect.Message {
	return inspect.Message{Data: m.Data, ForList: m.ForList}
}

// Inspection is what becomes of a message. The zero value withholds it.
type Inspection struct {
	// Data is what the agent may be sent, or nil. It is the message's own if nothing was redacted.
	Data  []byte
	Found Found
	// Rule names what withheld the message: a path such as /results/block, RuleTooCostly, RuleNotJudged
	// or RuleUnreadable. Reason says why for the agent, in sentences that call the message "it".
	Rule, Reason string
}

// Inspect applies the rules. It does so alike in shadow mode: acting on Shadow is the caller's part.
func (r Results) Inspect(m Message) Inspection {
	if r.Empty() {
		return Inspection{Data: m.Data}
	}
	inspection := r.searched(m)
	bound := r.tightest()
	if bound == nil || m.Vital || len(m.Data) <= bound.MaxBytes {
		return inspection
	}
	switch size, err := m.inspected().Size(); {
	case err != nil:
		return unreadable()
	case size > bound.MaxBytes:
		reason := fmt.Sprintf("It has %d bytes, and this agent's policy lets through at most %d. Ask for less at once.", size, bound.MaxBytes)
		return Inspection{Found: inspection.Found, Rule: bound.ID + "/max_bytes", Reason: reason}
	}
	return inspection
}

// searched is Inspect without max_bytes.
func (r Results) searched(m Message) Inspection {
	search := inspect.Search{Meter: &work.Meter{Costly: m.Costly, Done: m.Done}}
	for _, rule := range r.rules {
		search.List = search.With(rule.Redact).With(rule.Block)
	}
	if search.Empty() {
		return Inspection{Data: m.Data}
	}
	data, found, err := search.Redact(m.inspected())
	if err != nil {
		return unreadable()
	}
	inspection := r.concluded(&search, m.Vital)
	if inspection.Found = found; inspection.Rule == "" {
		inspection.Data = data
	}
	return inspection
}

func (r Results) tightest() (bound *rules.Results) {
	for _, rule := range r.rules {
		if rule.MaxBytes > 0 && (bound == nil || rule.MaxBytes < bound.MaxBytes) {
			bound = rule
		}
	}
	return bound
}

// concluded says why a message that has been searched is withheld, if it is.
func (r Results) concluded(search *inspect.Search, vital bool) Inspection {
	for _, rule := range r.rules {
		if blocked := search.Matched(rule.Block); !blocked.Empty() && !vital {
			reason := "It holds " + rules.DescribeFind(blocked.Names()[0]) + ", which this agent's policy does not let through. Do not try to get that in another way."
			return Inspection{Rule: rule.ID + "/block", Reason: reason}
		}
	}
	switch {
	case search.Meter.Exhausted():
		return Inspection{Rule: RuleTooCostly, Reason: "Searching it for what this agent's policy does not let through takes more work than the gateway allows. Ask for less at once."}
	case search.Meter.Stopped():
		return Inspection{Rule: RuleNotJudged, Reason: "The gateway was too busy to search it for what this agent's policy does not let through."}
	}
	return Inspection{}
}

func unreadable() Inspection {
	return Inspection{Rule: RuleUnreadable, Reason: "It is not one JSON object, so it cannot be inspected."}
}

// Redaction says how redacting can change a result, so that a schema of it can allow for that.
type Redaction struct {
	// Numbers is set if a number may become a string.
	Numbers bool
	// Changes reports whether something in a JSON value may be redacted.
	Changes func(value []byte) bool
}

// Redaction reports false if the rules redact nothing. The work of Changes is the request's.
func (r Results) Redaction(req Request) (_ Redaction, redacts bool) {
	search := inspect.Search{Meter: new(work.Meter)}
	for _, rule := range r.rules {
		search.List = search.With(rule.Redact)
	}
	changes := func(value []byte) (found bool) {
		req.lend(search.Meter)
		defer req.takeBack(search.Meter)
		err := search.Value(value, nil, func(inspect.Find) { found = true })
		return found || err != nil || search.Meter.Stopped()
	}
	numbers := search.Detectors.Has(detect.Card) || search.Detectors.Has(detect.USSSN) || len(search.Patterns) > 0
	return Redaction{numbers, changes}, !search.Empty()
}
