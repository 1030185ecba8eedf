// Package policy decides what an agent may do. Compile a policy's stored JSON
// once; then Evaluate is a pure function of a request and a time, safe for
// concurrent use. It does no I/O and remembers nothing: the request brings the caller
// and the marks, and a decision lists the counters to charge and the marks to change.
// What comes back from a server is for Results to inspect, which is as pure.
//
// It fails closed. The zero Decision denies, a nil *Policy refuses every
// request, and an argument that a rule reads but cannot judge refuses the call. So does
// a caller, time or mark that it reads and was not given, and a call that would take more
// than MaxWork to judge.
//
// Package source reads policies as people write them.
package policy

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// Policy is a compiled policy. A nil *Policy is "no policy" in every method.
type Policy struct {
	doc *rules.Document
}

// Compile reads a policy's stored JSON, as source.File.JSON holds it. It also takes
// one that is too costly for source.Parse, and compiles only as much as there is room for.
func Compile(stored []byte) (*Policy, error) {
	doc, err := rules.Load(stored)
	if err != nil {
		return nil, err
	}
	return &Policy{doc}, nil
}

func (p *Policy) absent() bool { return p == nil || p.doc == nil }

// Kind is what a request's name names.
type Kind int

// The kinds of request.
const (
	Tool Kind = iota
	// Resource is a resource's URI.
	Resource
	// ResourceTemplate is a URI template. Its text, braces included, is matched as a URI.
	ResourceTemplate
	Prompt
	// Method is a JSON-RPC method that the gateway does not know.
	Method
	// Answer is a client's answer to a server's question, where that is no part of another request. It has no name.
	Answer
)

// Request is what an agent asks for.
type Request struct {
	Kind Kind
	Name string
	// Args is a tool call's arguments, a JSON object; nil is {}. It is parsed
	// only if a rule reads it.
	Args []byte
	// Answers is the JSON of the client's answers to a server's questions, if the request has any.
	Answers []byte
	// InSession says whether the request belongs to an MCP session.
	InSession bool
	// Identity is who calls. If it is nil, no rule on the caller can be judged.
	Identity *Identity
	// Marks holds the state of each mark that MarksNeeded says is read.
	Marks Marks
	// Costly, if set, is called at most once, just before the decision's work would
	// pass about a millisecond. It may block. If it returns false, the decision is
	// a refusal by RuleNotJudged.
	Costly func() bool
	// Done, if set, soon ends the decision in the same way once it is closed.
	Done <-chan struct{}
	// Budget, if set, is shared with other requests. Otherwise the request has its own.
	Budget *Budget

	// ambiguous is set by InBundle.
	ambiguous bool
}

// Identity is who makes a call. It must come from what is stored about them, and never from the call.
type Identity struct {
	// Label is the grant's. Person is an address in lower case, and empty for a grant with no person.
	Label, Person string
	// Groups are the person's. LapsedGroups are those that they may or may not still be in,
	// so that a condition whose result they would change cannot be judged.
	Groups, LapsedGroups []string
}

func (r *Request) facts() rules.Facts {
	return rules.Facts{Name: r.Name, Answers: r.Answers, Caller: (*rules.Identity)(r.Identity), InSession: r.InSession}
}

// Evaluate decides a request at the time now. If that is zero, no rule on the time or on
// a mark can be judged. It decides alike in shadow mode: acting on Shadow is the caller's part.
func (p *Policy) Evaluate(req Request, now time.Time) Decision {
	d, _ := p.decide(req, rules.NewArgs(req.Args), now)
	return d
}

// Replay decides a past request, whose Args is what Recorded returned for it
// under any policy, or nil if nothing was kept. If the effect or a charge
// depends on a value that was not kept, determined is false, and the decision
// is a refusal that names the first rule to need such a value. Its Charges are
// then the most that the call may have taken, and its Marking all that it may have done,
// with PerEach for values that are not known. A caller or mark that the request lacks
// counts as not kept.
func (p *Policy) Replay(req Request, now time.Time) (d Decision, determined bool) {
	args := rules.RestoreArgs(req.Args)
	args.Facts.Past = true
	return p.decide(req, args, now)
}

// Lists reports whether a list of this kind shows the name. A tool whose action
// is deny is shown, so that the agent can learn the reason.
func (p *Policy) Lists(kind Kind, name string) bool {
	return p.Listing(Request{Kind: kind, Name: name}).Effect == Allow
}

// Listing is Lists as a decision: Allow if a list shows the request's name. With one
// Budget it bounds the work of a whole list, whose remaining names it then refuses
// by RuleTooCostly.
func (p *Policy) Listing(req Request) Decision {
	var meter work.Meter
	var buffer [4]*rules.Rule
	req.lend(&meter)
	defer req.takeBack(&meter)
	if meter.Spend(1, priceListing) {
		if d, _ := p.listing(req, buffer[:0], &meter); !meter.Stopped() {
			return d
		}
	}
	return unfinished(&meter)
}

// MaxSize bounds the Size of a policy that package source accepts.
const MaxSize = rules.MaxCompiledBytes

// Size estimates, from above, the bytes of memory that the policy holds.
func (p *Policy) Size() int {
	if p.absent() {
		return 0
	}
	return p.doc.Size()
}

// Shadow reports whether the policy's decisions are to be recorded and not enforced.
func (p *Policy) Shadow() bool { return !p.absent() && p.doc.Shadow }

// ReadsCaller reports whether any decision of the policy can depend on a request's Identity.
func (p *Policy) ReadsCaller() bool { return !p.absent() && p.doc.ReadsCaller }

// Recorded returns the argument values that the policy's record setting keeps,
// or nil if it has none. The result is at most 64 KiB of JSON:
//
//	{"args": {"amount": 500}, "not_kept": ["args.note"]}
//
// An argument that appears in neither part was absent. If choosing the values would
// take more than MaxWork, none is kept.
func (p *Policy) Recorded(args []byte) []byte {
	values, _ := p.Record(Request{Args: args})
	return values
}

// Record is Recorded for a request's Args. It reports false if the request's Costly or
// Done stopped it.
func (p *Policy) Record(req Request) (values []byte, finished bool) {
	return record(p.recorded(), req)
}

func (p *Policy) recorded() []rules.Path {
	if p.absent() {
		return nil
	}
	return p.doc.Record
}

func record(paths []rules.Path, req Request) (values []byte, finished bool) {
	if len(paths) == 0 {
		return nil, true
	}
	args := rules.NewArgs(req.Args)
	req.lend(&args.Meter)
	defer req.takeBack(&args.Meter)
	values = rules.Record(paths, args)
	return values, !args.Stopped() || args.Exhausted()
}

// Limits returns every distinct counter in its window at now, with Amount 0, in
// the order of a decision's charges. A limit with per is many counts and not
// one: its Per is PerEach, unless per holds a value for each of its paths and
// so chooses one.
func (p *Policy) Limits(now time.Time, per ...string) []Charge {
	if p.absent() {
		return nil
	}
	var all []Charge
	seen := map[CounterKey]bool{}
	chosen, countable := rules.PerHash(per)
	for _, rule := range p.doc.Rules {
		for _, l := range rule.Limits {
			c := newCharge(l, now)
			if len(l.Per) > 0 {
				c.Per = PerEach
				if countable && l.ChosenBy(len(per)) {
					c.Per = chosen
				}
			}
			if key := c.Key(Caller{}); !seen[key] {
				seen[key], all = true, append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Charge) int { return a.compare(&b) })
	return all
}
