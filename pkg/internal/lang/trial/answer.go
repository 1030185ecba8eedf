package trial

import (
	"bytes"
	"cmp"
	"maps"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Answer is what would become of a server's reply if every policy were enforced.
type Answer struct {
	// Seen is what the agent gets. It is nil if the reply is withheld, and Reason then says why.
	Seen  Reply
	Found policy.Found
	// Rule is empty unless a rule of results withholds the reply. A mark that cannot be set has none.
	Rule, Reason string
	// Shadow says that a policy in shadow mode has a part in it, which the gateway would only record.
	Shadow bool
}

// resultRules is what the policies that are enforced do to a reply, and what the others would do.
type resultRules struct{ enforced, shadowed policy.Results }

func (r *resultRules) add(p *policy.Policy, req policy.Request) {
	if p.Shadow() {
		r.shadowed = r.shadowed.With(p.Results(req))
	} else {
		r.enforced = r.enforced.With(p.Results(req))
	}
}

// inspect returns the work of the enforced rules, and that of all.
func (r resultRules) inspect(reply Reply) (enforced, all policy.Inspection) {
	enforced = r.enforced.Inspect(policy.Message{Data: reply})
	if r.shadowed.Empty() {
		return enforced, enforced
	}
	all = r.enforced.With(r.shadowed).Inspect(policy.Message{Data: reply})
	if all.Found = enforced.Found.With(all.Found); enforced.Data == nil {
		all.Data, all.Rule, all.Reason = nil, enforced.Rule, enforced.Reason
	}
	return enforced, all
}

// Answer tries a reply to the call, as if its counts were empty and a person agreed to it.
// It reports false if even so the call is not let through.
func (v Verdict) Answer(reply Reply) (_ Answer, relayed bool) {
	s := newScene(Start())
	r := s.Admit(v, true)
	return s.end(v, r, ending{outcome: cmp.Or(reply.outcome(), success), reply: reply}), len(r.admitted) > 0
}

// end gives an admitted call its refunds and its last marks. As in the gateway, marks see
// the reply once it has been inspected, and one that is withheld is no success.
func (s *Scene) end(v Verdict, r Ruling, e ending) (answer Answer) {
	var enforced, all policy.Inspection
	if e.reply != nil && len(r.admitted) > 0 {
		enforced, all = v.results.inspect(e.reply)
		answer = Answer{all.Data, all.Found, all.Rule, all.Reason, all.Rule != enforced.Rule || !bytes.Equal(all.Data, enforced.Data)}
	}
	for _, a := range r.admitted {
		for _, c := range a.charges {
			c.Amount = -e.refund(c)
			a.counts.Add(s.caller, c, s.Now)
		}
		seen, marking := Reply(enforced.Data), a.marking.Regardless()
		if a.shadow {
			seen = answer.Seen
		}
		if e.outcome == success && seen != nil && !a.marking.Empty() {
			result, _ := seen.Body()
			if whole, err := a.marking.OnSuccess(result); err == nil {
				marking = whole
			} else {
				answer = Answer{Found: answer.Found, Reason: err.Error(), Shadow: a.shadow}
			}
		}
		a.marks.Apply(s.caller, marking, s.Now)
	}
	return answer
}

// Withheld reports whether a reply came, and the agent does not get it.
func (a Answer) Withheld() bool { return a.Reason != "" }

// Found counts what a call's record would: the finds in the request, and those in its answer.
func (v Verdict) Found(a Answer) policy.Found {
	found := policy.Found{}
	maps.Copy(found, v.Enforced.Found.With(v.Shadowed.Found))
	for name, count := range a.Found {
		found[name] += count
	}
	return found
}
