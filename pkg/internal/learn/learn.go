// Package learn works out the least privilege that recorded calls needed, and writes
// it as a policy with its evidence in comments.
//
// The policy admits every call that it was learnt from. It is learnt from no call that
// was refused, that a rule flagged in shadow mode, or that its grant's policy refuses
// today. It asks a person wherever one was asked or is asked today, it keeps today's rules
// on contents for every grant, even where they stop a call of a grant that lacked them, and it
// names each other restriction of today that it lacks. The same records give the same text.
package learn

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// The bounds on what a run holds. Agents choose the names, the arguments and the pace.
const (
	maxNames     = 500
	maxArguments = 1500
	maxGrants    = 5000
	maxCounts    = 30_000
	// workPerRequest is in bytes of kept values, and the prices are what a call and a value cost beside those.
	workPerRequest = 16 << 20
	pricePerCall   = 256
	pricePerValue  = 64
)

// Subject is the server or bundle whose policy is learnt.
type Subject struct {
	Name string
	// Bundle is nil for a server.
	Bundle *account.Bundle
	// Policy returns the live version of one of its policies, or nil if it has none of that name.
	Policy func(name string) (*Policy, error)
}

// Run is learning in progress. Its fields are exported so that it can be encoded between requests.
type Run struct {
	Since, Until time.Time
	// After is the id of the last record that was examined.
	After string
	// Met names the policies that the calls were made under, or that their grants have today.
	Met []string

	// All stands for every call that was learnt from, and Uses for those of each name.
	All  Use
	Uses map[Name]*Use
	// Grants numbers the grants, whose ids are long.
	Grants map[string]int
	// Counts has the calls in the windows that may still be open.
	Counts map[Count]int
	// Arguments counts those of all tools.
	Arguments int
	// Omitted counts the calls that were not learnt from.
	Omitted map[Omission]int
	// Listened is set if a call subscribed to resources, of which its record names only the first.
	Listened bool
	// LastValues is the time of the last call that kept values.
	LastValues time.Time
	// Replays has the encoded replay through each of today's policies.
	Replays map[string][]byte

	subject Subject
	met     map[string]*Policy
	// spent is the work since New or Decode.
	spent int
	// rewound is set when the records have to be read again from the start.
	rewound bool
}

// Name is what a call names, as the policy sees it.
type Name struct {
	Kind policy.Kind
	Text string
}

// New starts a run that has seen no call.
func New(subject Subject, since, until time.Time) *Run {
	return &Run{
		Since: since, Until: until, subject: subject, met: map[string]*Policy{},
		Uses: map[Name]*Use{}, Grants: map[string]int{}, Counts: map[Count]int{}, Omitted: map[Omission]int{}, Replays: map[string][]byte{},
	}
}

// Tired reports that the run has done the work of one request, and is to go on in another.
func (r *Run) Tired() bool {
	return r.spent > workPerRequest || slices.ContainsFunc(r.Met, func(name string) bool { return r.met[name].tired() })
}

// Add learns from the next call. today names the policy that its grant has now; if it has
// none, the record's stands in. If stop is set, give the run no more calls before GoOn.
func (r *Run) Add(recorded replay.Call, today string) (stop bool, err error) {
	r.spent += pricePerCall + len(recorded.Kept)
	c, ok := r.read(recorded)
	if !ok {
		return r.Tired(), nil
	}
	if c.ran() || c.neededApproval() {
		if c.then, err = r.meet(c.policyName()); err != nil {
			return true, err
		}
		if c.today, err = r.meet(cmp.Or(today, c.policyName())); err != nil || r.rewound {
			return true, err
		}
	}
	r.noteApproval(c)
	if why, omitted := r.omission(c); omitted {
		r.omit(why)
		return r.Tired(), nil
	}
	return r.Tired(), r.learnFrom(c)
}

// GoOn is told the id after which the records go on, or "" at their end. It reports whether
// there is more to read, which is then what follows After.
func (r *Run) GoOn(next string) (more bool) {
	if r.rewound {
		again := New(r.subject, r.Since, r.Until)
		again.Met, again.met, again.spent = r.Met, r.met, r.spent
		for _, p := range r.met {
			p.forget()
		}
		*r = *again
		return true
	}
	r.After = next
	return next != ""
}

// meet returns a policy, or nil. The calls so far were not judged by a new one's approve_if,
// which the learnt policy will have, so for that the run starts again.
func (r *Run) meet(name string) (*Policy, error) {
	if p, known := r.met[name]; known || name == "" {
		return p, nil
	}
	p, err := r.subject.Policy(name)
	if err != nil || p == nil {
		return nil, err
	}
	r.met[name] = p
	if !slices.Contains(r.Met, name) {
		r.Met, r.rewound = append(r.Met, name), r.rewound || r.All.Calls > 0 && p.asksByArguments()
		slices.Sort(r.Met)
	}
	size := 0
	for _, other := range r.met {
		size += other.size
	}
	if len(r.met) > maxPolicies || size > maxPoliciesSize {
		return nil, problem.Field("grant", "the calls were made under too many policies, or too large ones, to learn one from; choose a grant")
	}
	return p, nil
}

func (r *Run) learnFrom(c call) error {
	name, omitted := r.entryFor(c)
	if omitted != nil {
		r.omit(*omitted)
		return nil
	}
	grant, known := r.Grants[c.Grant]
	if !known {
		grant = len(r.Grants)
		r.Grants[c.Grant] = grant
	}
	use := r.use(name)
	r.All.add(c, grant)
	use.add(c, grant)
	r.Listened = r.Listened || c.listens()
	if name.Kind == policy.Tool {
		r.count(use, c, grant)
		r.observe(use, c)
		r.judgeApprovals(use, c)
	}
	if len(r.Grants) > maxGrants || len(r.Counts) > maxCounts {
		return problem.Field("grant", "the calls come from too many grants to learn one policy from; choose a grant, or a shorter period")
	}
	return nil
}

func (r *Run) use(name Name) *Use {
	if r.Uses[name] == nil {
		r.Uses[name] = &Use{Number: len(r.Uses)}
	}
	return r.Uses[name]
}

// noteApproval remembers that a person was asked about a call for which no rule of today asks.
// It does so for a refused call too, since that is what a person's "no" leaves.
func (r *Run) noteApproval(c call) {
	if !c.neededApproval() || c.name.Kind != policy.Tool || !r.hasRoomFor(c.name) || c.then.judged(c) {
		return
	}
	for _, name := range r.Met {
		if r.met[name].asks(c, &r.spent) == rules.True {
			return
		}
	}
	r.use(c.name).Asked++
}

// judgeApprovals notes an approve_if of another grant's policy that would refuse the call.
func (r *Run) judgeApprovals(use *Use, c call) {
	for _, name := range r.Met {
		if p := r.met[name]; p != c.today && use.Unjudged == "" && p.asks(c, &r.spent) == rules.Unclear {
			use.Unjudged = name
		}
	}
}

// Encode returns the run in a form that the next request can go on from.
func (r *Run) Encode() (encoded []byte, err error) {
	r.dropEndedWindows(r.All.Last)
	for name, p := range r.met {
		p.replay.DropEnded(r.All.Last)
		if r.Replays[name], err = p.replay.Encode(); err != nil {
			return nil, err
		}
	}
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(r); err != nil {
		return nil, fmt.Errorf("encoding what was learnt: %w", err)
	}
	return b.Bytes(), nil
}

// Decode reads what Encode wrote. The caller must have authenticated it, and the
// subject's policies must be the same as then.
func Decode(subject Subject, encoded []byte) (*Run, error) {
	r := New(subject, time.Time{}, time.Time{})
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(r); err != nil {
		return nil, fmt.Errorf("decoding what was learnt: %w", err)
	}
	for _, name := range r.Met {
		p, err := r.meet(name)
		if err != nil {
			return nil, err
		}
		if p == nil {
			return nil, fmt.Errorf("decoding what was learnt: there is no policy %q", name)
		}
		if err := p.resume(r.Replays[name]); err != nil {
			return nil, err
		}
	}
	return r, nil
}
