package learn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/rewrite"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// draft is a policy in the making.
type draft struct {
	*Run
	comments rewrite.Comments
	tools    map[string]*Use
	counters map[string]counterUse
	// read has the paths of the learnt conditions.
	read []string
	// dropped names the restrictions of today that it lacks, and unasked the approvals of other policies.
	dropped, unasked []string
	// spread names the rules on contents that only some grants have today, and unsearched the other policies with such rules, if it has none.
	spread, unsearched []string
	// tried names the folders and hosts that it allows though only failed calls named them.
	tried []string
	// size is the bytes of the restrictions that have been looked at.
	size int
}

// Progress reports how far the run has come.
func (r *Run) Progress() client.LearntPolicy {
	return client.LearntPolicy{Since: r.Since, Until: r.Until, Calls: r.All.Calls, LeftOut: r.LeftOut()}
}

// Draft writes what has been learnt, as YAML or as JSON with comments. others names more of the
// subject's policies, whose approvals it warns of if it lacks them.
func (r *Run) Draft(asJSON bool, others []string) (client.LearntPolicy, error) {
	learnt := r.Progress()
	d := &draft{Run: r, comments: rewrite.Comments{}, tools: r.used(policy.Tool), counters: map[string]counterUse{}}
	if r.All.Calls == 0 {
		return learnt, d.nothingLearnt()
	}
	root, err := d.policy()
	if err == nil {
		err = d.compareOthers(root, others)
	}
	if err != nil {
		return learnt, err
	}
	write := rewrite.CommentedYAML
	if asJSON {
		write = rewrite.CommentedJSON
	}
	learnt.Policies, learnt.Warnings = slices.DeleteFunc(slices.Clone(r.All.Policies), func(name string) bool { return name == "" }), d.warnings()
	checked, err := source.Parse(root.JSON(), source.Options{})
	if err == nil {
		learnt.Warnings = append(learnt.Warnings, inherited(checked.Warnings)...)
		d.comments[root] = d.heading(learnt.Warnings)
		learnt.Text = write(root, d.comments)
		_, err = source.Parse([]byte(learnt.Text), source.Options{})
	}
	if mistakes, invalid := errors.AsType[source.Diagnostics](err); invalid {
		return r.Progress(), noPolicy(mistakes[0].Message)
	}
	return learnt, err
}

func noPolicy(why string) error {
	return problem.Field("grant", "what was learnt and the rules of today make no valid policy together (%s); choose one grant", why)
}

func (d *draft) policy() (*tree.Node, error) {
	names, today := sortedKeys(d.tools), map[string][]restriction{}
	for _, name := range names {
		if today[name] = d.carried(name, d.tools[name]); d.size > 16*rules.MaxBytes {
			return nil, noPolicy("it is too large")
		}
	}
	shared, tools := sharedByAll(names, today), object()
	everywhere := map[string]bool{}
	for _, x := range shared {
		everywhere[x.same] = true
	}
	shared, includes := d.guardAnswers(shared, everywhere)
	for _, name := range names {
		tools.Add(name, d.toolRule(name, today[name], everywhere))
	}
	root := newPolicy().Add("record", d.record()).Add("all_tools", orNil(d.withRestrictions("all_tools", object(), shared))).Add("tools", orNil(tools))
	d.comments[root.Get("default")] = []string{"Whatever is not named below was not used, and is refused."}
	for _, kind := range []policy.Kind{policy.Resource, policy.Prompt, policy.Method} {
		root.Add(sectionOf(kind), d.section(kind))
	}
	d.addTopResults(root)
	return root.Add("include", includes), nil
}

// sharedByAll returns the restrictions of all_tools that every tool keeps.
func sharedByAll(tools []string, today map[string][]restriction) (shared []restriction) {
	keeps := map[string]int{}
	for _, tool := range tools {
		for _, x := range today[tool] {
			if keeps[x.same]++; keeps[x.same] == len(tools) && x.everywhere {
				shared = append(shared, x)
			}
		}
	}
	return shared
}

// toolRule leaves out the restrictions that stand everywhere.
func (d *draft) toolRule(tool string, today []restriction, everywhere map[string]bool) *tree.Node {
	rule, use := object(), d.tools[tool]
	d.comments[rule] = []string{use.evidence()}
	if why, reason := d.approval(tool, use); why != "" {
		rule.Add("action", text(rules.ActionApproval)).Add("reason", reason)
		d.comments[rule.Get("action")] = []string{why}
	}
	for _, demanded := range use.Args.demands(place{path: "args", name: "__", calls: use.Calls}) {
		predicate := object().Add("conditions", list(demanded.conditions...))
		if clean(newPolicy().Add("tools", object().Add("tool", object().Add("require", list(predicate))))) == nil {
			continue // A check would doubt it, as it does args.grant.label.
		}
		if d.holdsFind(predicate) {
			continue
		}
		same := "require" + string(predicate.JSON())
		today = slices.DeleteFunc(today, func(x restriction) bool { return x.same == same })
		rule.Append("require", predicate)
		for _, place := range demanded.tried {
			d.tried = with(d.tried, tree.Quote(place)+" for "+tree.Quote(tool))
		}
		d.comments[predicate], d.read = []string{demanded.evidence}, with(d.read, demanded.path)
	}
	today = d.addLimits(rule, tool, use, today)
	return d.withRestrictions(tool, rule, slices.DeleteFunc(today, func(x restriction) bool { return everywhere[x.same] }))
}

func (d *draft) section(kind policy.Kind) *tree.Node {
	used := d.used(kind)
	names := sortedKeys(used)
	if len(names) == 0 {
		return nil
	}
	allowed := texts(names)
	for i, name := range names {
		evidence := used[name].evidence()
		if strings.Contains(name, "*") {
			evidence += " It is a pattern because the URIs were many or long, or may hold something private."
		}
		d.comments[allowed.Items[i]] = []string{evidence}
	}
	section := object().Add("allow", allowed)
	if kind == policy.Resource {
		section.Add("deny", d.deniedResources(names))
	}
	return section.Add("rules", d.accessRules(kind))
}

// record keeps what today's policies keep, and whatever else the learnt conditions read.
func (d *draft) record() *tree.Node {
	var paths []string
	for _, name := range d.All.Policies {
		if p := d.met[name]; p != nil {
			for _, path := range p.doc.Record {
				paths = with(paths, path.Text)
			}
		}
	}
	for _, path := range d.read {
		covers := func(kept string) bool {
			return path == kept || strings.HasPrefix(path, kept+".") || strings.HasPrefix(path, kept+"[")
		}
		if !slices.ContainsFunc(paths, covers) {
			paths = with(paths, path)
		}
	}
	kept := texts(paths)
	d.comments[kept] = []string{"These values go on being kept, so that later calls can be replayed and learnt from."}
	return orNil(kept)
}

// compareOthers notes the tools about which a policy that none of the grants has would ask a person, and
// whether it alone has detectors. The calls may have been gathered under a policy that only stood in for that one.
func (d *draft) compareOthers(root *tree.Node, others []string) error {
	asked := map[string]bool{}
	for _, m := range members(root.Get("tools")) {
		asked[m.Key] = m.Value.Get("action") != nil || m.Value.Get("approve_if") != nil
	}
	others = slices.DeleteFunc(slices.Clone(others), func(name string) bool { return d.met[name] != nil })
	for _, name := range others[:min(len(others), maxPolicies)] {
		p, err := d.subject.Policy(name)
		if err != nil {
			return err
		}
		if p != nil && p.judge.Detects() && !slices.ContainsFunc(d.inForce(), func(own *Policy) bool { return own.judge.Detects() }) {
			d.unsearched = append(d.unsearched, name)
		}
		for _, tool := range sortedKeys(d.tools) {
			asks := func(rule *rules.Rule) bool { return rule.Action == rules.ActionApproval || len(rule.ApproveIf) > 0 }
			if p != nil && !asked[tool] && slices.ContainsFunc(p.rulesOf(tool), asks) {
				d.unasked = append(d.unasked, fmt.Sprintf("%s in policy %s", tree.Quote(tool), name))
			}
		}
	}
	return nil
}
