package learn

import (
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// The bounds on the policies of one run. The size is their memory.
const (
	maxPolicies     = 20
	maxPoliciesSize = 64 << 20
)

// Policy is the live version of one of the subject's policies. It belongs to one Run.
type Policy struct {
	account.Policy

	doc *rules.Document
	// entries has the stored form of each rule and of the results at the top, by ID.
	entries map[string]*tree.Node
	// judge refuses what the policy is meant to: in shadow mode that is not all that it leaves unnamed.
	judge  *policy.Policy
	replay *replay.Run
	size   int
}

// ReadPolicy reads a policy from its stored JSON.
func ReadPolicy(live account.Policy, stored []byte) (*Policy, error) {
	const treeFactor = 20
	p := &Policy{Policy: live, entries: map[string]*tree.Node{}}
	root, err := tree.ParseJSON(stored)
	if err == nil {
		p.doc, err = rules.Load(stored)
	}
	if err == nil {
		if p.doc.Shadow {
			root.Get("default").Text = "allow"
		}
		p.judge, err = policy.Compile(root.JSON())
	}
	if err != nil {
		return nil, fmt.Errorf("reading policy %s: %w", live.Name, err)
	}
	p.size = 2*p.doc.Size() + treeFactor*len(stored)
	p.index(root, "")
	p.forget()
	return p, nil
}

func (p *Policy) index(part *tree.Node, prefix string) {
	p.entries[prefix+"/all_tools"], p.entries[prefix+"/results"] = part.Get("all_tools"), part.Get("results")
	for path, entries := range map[string]*tree.Node{
		"/tools/": part.Get("tools"), "/resources/rules/": part.Get("resources").Get("rules"), "/prompts/rules/": part.Get("prompts").Get("rules"),
	} {
		for _, m := range members(entries) {
			p.entries[prefix+path+m.Key] = m.Value
		}
	}
	for _, included := range items(part.Get("include")) {
		p.index(included, "/include/"+included.Get("name").Text)
	}
}

func (p *Policy) forget() { p.replay = replay.New(time.Time{}, time.Time{}) }

func (p *Policy) resume(encoded []byte) (err error) {
	p.replay, err = replay.Decode(encoded)
	return err
}

func (p *Policy) tired() bool { return p.replay.Tired() }

// rulesOf returns the rules that apply to a tool.
func (p *Policy) rulesOf(tool string) []*rules.Rule {
	return p.doc.Match(tool, nil, new(work.Meter)).Rules
}

// judged reports whether the gateway judged the call by this very version. A record has only the
// name and the number, which a policy that was removed and made anew uses again.
func (p *Policy) judged(c call) bool {
	return p != nil && p == c.then && p.Version == c.policyVersion() && !c.Time.Before(p.At.Truncate(time.Millisecond))
}

// refuses returns the rule by which the policy would refuse a call that has run, or "". That
// it cannot tell, for want of a value, is no refusal.
func (p *Policy) refuses(c call, bundle *account.Bundle) (rule string) {
	if p == nil {
		return ""
	}
	// The gateway knew more than a replay does.
	passed := p.judged(c) && !p.doc.Shadow
	if d := p.judge.Listing(c.request); d.Effect == policy.Deny && !passed && !c.NameLost() {
		return d.Rule
	}
	recorded := c.Call
	recorded.WaitMs = 0 // For a verdict at once.
	now, rule := p.replay.Judge(replay.Draft{Policy: p.judge, Bundle: bundle}, recorded)
	clear(p.replay.Differences)
	if p.replay.Totals.Calls%1000 == 0 {
		p.replay.DropEnded(c.Time)
	}
	if passed || now != audit.Deny && (now != audit.Limited || c.WaitMs > 0) {
		return ""
	}
	// This replay does not see the calls of other servers, which may have set the mark that permits this one.
	foreign := slices.ContainsFunc(p.judge.MarkUses(), func(use policy.MarkUse) bool { return use.Permits && !use.Sets })
	if foreign && now == audit.Deny {
		if _, determined := p.judge.Replay(c.request, c.Time); !determined {
			return ""
		}
	}
	return rule
}

func (p *Policy) asksByArguments() bool {
	return slices.ContainsFunc(p.doc.Rules, func(rule *rules.Rule) bool { return len(rule.ApproveIf) > 0 })
}

// asks returns True if the policy is sure to ask a person about a tool's call, and
// Unclear if it would refuse the call for not being able to tell. It adds its work to spent.
func (p *Policy) asks(c call, spent *int) rules.Truth {
	var args *rules.Args
	result := rules.False
	for _, rule := range p.rulesOf(c.name.Text) {
		if rule.Action == rules.ActionApproval {
			result = rules.True
		}
		for _, predicate := range rule.ApproveIf {
			if args == nil {
				args = rules.RestoreArgs(c.request.Args)
			}
			switch truth := predicate.Holds(args).Truth; {
			case args.Stopped():
				*spent += workPerRequest
				return rules.Unclear
			case truth == rules.Unclear:
				return truth
			case truth == rules.True:
				result = truth
			}
		}
	}
	return result
}

func members(n *tree.Node) []tree.Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// items returns a list's items, or the one value that was written in place of a list.
func items(n *tree.Node) []*tree.Node {
	switch {
	case n == nil || n.Kind == tree.Null:
		return nil
	case n.Kind == tree.Array:
		return n.Items
	}
	return []*tree.Node{n}
}
