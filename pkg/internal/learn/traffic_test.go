package learn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/learn"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const open = "{version: 1, default: allow, record: [args]}"

// traffic makes the records that a gateway would, by the real evaluator.
type traffic struct {
	t        *testing.T
	now      time.Time
	live     map[string]*source.File
	versions map[string]int
	// grants has each one's policy, which is "main" unless it is set.
	grants map[string]string
	used   map[policy.CounterKey]policy.Amount
	calls  []recorded
	// declines is set while people say no.
	declines bool
}

type recorded struct {
	audit.Record
	request policy.Request
	kept    []byte
}

func (c recorded) replayed() replay.Call {
	return replay.Call{Record: c.Record, Kept: c.kept, Identity: c.request.Identity}
}

func newTraffic(t *testing.T, main string) *traffic {
	tr := &traffic{
		t: t, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
		live: map[string]*source.File{}, versions: map[string]int{}, grants: map[string]string{}, used: map[policy.CounterKey]policy.Amount{},
	}
	tr.push("main", main)
	return tr
}

func parse(t *testing.T, text string) *source.File {
	t.Helper()
	if strings.HasPrefix(text, "{version") {
		text = "# YAML\n" + text
	}
	file, err := source.Parse([]byte(text), source.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return file
}

func (tr *traffic) push(name, text string) {
	tr.live[name] = parse(tr.t, text)
	tr.versions[name]++
}

func (tr *traffic) policyOf(grant string) string {
	if name, set := tr.grants[grant]; set {
		return name
	}
	return "main"
}

// repeat calls a tool as the grant ann, once a second. A %d in args is the call's number.
func (tr *traffic) repeat(times int, tool, args string) {
	for i := range times {
		tr.call("ann", tool, strings.ReplaceAll(args, "%d", fmt.Sprint(i+1)))
		tr.now = tr.now.Add(time.Second)
	}
}

func (tr *traffic) call(grant, tool, args string) *recorded {
	return tr.send(grant, "tools/call", policy.Request{Name: tool, Args: []byte(args)})
}

func (tr *traffic) send(grant, method string, req policy.Request) *recorded {
	name := tr.policyOf(grant)
	p := tr.live[name].Policy
	req.Identity = &policy.Identity{Label: grant}
	d := p.Evaluate(req, tr.now)
	r := audit.Record{
		ID: fmt.Sprintf("%06d", len(tr.calls)), Time: tr.now, Grant: grant, Label: grant, Method: method, Tool: req.Name,
		Policy: name, PolicyVersion: tr.versions[name], Rule: d.Rule, Shadow: p.Shadow(), Decision: audit.Allow, Outcome: "ok", Relayed: true,
	}
	if args, err := tree.ParseJSON(req.Args); err == nil {
		for _, m := range args.Members {
			r.Args = append(r.Args, m.Key)
		}
	}
	tr.decide(&r, d)
	if r.Decision != audit.Allow && !r.Shadow {
		r.Outcome, r.Relayed = audit.Refused, false
	}
	stored, err := audit.Decode(r.Encode())
	if err != nil {
		tr.t.Fatal(err)
	}
	c := recorded{Record: stored, request: req}
	if req.Kind == policy.Tool {
		c.kept = p.Recorded(req.Args)
	}
	tr.calls = append(tr.calls, c)
	return &tr.calls[len(tr.calls)-1]
}

func (tr *traffic) decide(r *audit.Record, d policy.Decision) {
	caller := policy.Caller{Grant: r.Grant, Policy: r.Policy}
	full := slices.IndexFunc(d.Charges, func(c policy.Charge) bool { return tr.used[c.Key(caller)]+c.Amount > c.Max })
	switch {
	case d.Effect == policy.Deny:
		r.Decision = audit.Deny
	case d.Effect == policy.Approval && (r.Shadow || tr.declines):
		r.Decision = audit.Approval
	case full >= 0:
		r.Decision, r.Rule = audit.Limited, d.Charges[full].Rule
	default:
		if d.Effect == policy.Approval {
			r.Approval, r.ApprovalStatus = "a1", "approved"
		}
		for _, c := range d.Charges {
			tr.used[c.Key(caller)] += c.Amount
		}
	}
}

// run reads all the calls, and goes through a cursor after each pause of them.
func (tr *traffic) run(pause int) (*learn.Run, error) {
	subject := learn.Subject{Name: "shop", Policy: func(name string) (*learn.Policy, error) {
		return learn.ReadPolicy(account.Policy{Name: name, Version: tr.versions[name]}, tr.live[name].JSON)
	}}
	run := learn.New(subject, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), tr.now)
	for {
		next, taken := "", 0
		for _, c := range tr.calls {
			if c.ID <= run.After {
				continue
			}
			stop, err := run.Add(c.replayed(), tr.policyOf(c.Grant))
			if err != nil {
				return nil, err
			}
			if taken++; stop || taken == pause {
				next = c.ID
				break
			}
		}
		if !run.GoOn(next) {
			return run, nil
		}
		encoded, err := run.Encode()
		if err == nil {
			run, err = learn.Decode(subject, encoded)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (tr *traffic) draft(pause int, asJSON bool) (client.LearntPolicy, error) {
	run, err := tr.run(pause)
	if err != nil {
		return client.LearntPolicy{}, err
	}
	var names []string
	for name := range tr.live {
		names = append(names, name)
	}
	slices.Sort(names)
	return run.Draft(asJSON, names)
}

// learnt is a draft that has passed its check with no warning.
type learnt struct {
	client.LearntPolicy
	*source.File
	t *testing.T
}

func (tr *traffic) learn() learnt {
	tr.t.Helper()
	draft, err := tr.draft(0, false)
	if err != nil {
		tr.t.Fatal(err)
	}
	file := parse(tr.t, draft.Text)
	if len(file.Warnings) > 0 {
		tr.t.Fatalf("a check warns: %v\n%s", file.Warnings, draft.Text)
	}
	return learnt{draft, file, tr.t}
}

func (l learnt) decides(want policy.Effect, tool string, args ...string) {
	l.t.Helper()
	for _, one := range args {
		req := policy.Request{Name: tool, Args: []byte(one), Identity: &policy.Identity{Label: "ann"}}
		if d := l.Policy.Evaluate(req, time.Date(2026, 3, 9, 10, 0, 0, 0, time.UTC)); d.Effect != want {
			l.t.Errorf("%s %s: %v by %s, want %v\n%s", tool, one, d.Effect, d.Rule, want, l.LearntPolicy.Text)
		}
	}
}

func (l learnt) lists(want bool, kind policy.Kind, names ...string) {
	l.t.Helper()
	for _, name := range names {
		if l.Policy.Lists(kind, name) != want {
			l.t.Errorf("%q: want listed %v\n%s", name, want, l.LearntPolicy.Text)
		}
	}
}

// warns wants one warning that has all the parts.
func (l learnt) warns(parts ...string) {
	l.t.Helper()
	if !slices.ContainsFunc(l.LearntPolicy.Warnings, func(w string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(w, part) })
	}) {
		l.t.Errorf("no warning has %q: %q", parts, l.LearntPolicy.Warnings)
	}
}

func (l learnt) lacks(parts ...string) {
	l.t.Helper()
	for _, part := range parts {
		if strings.Contains(l.LearntPolicy.Text, part) {
			l.t.Errorf("the text has %q:\n%s", part, l.LearntPolicy.Text)
		}
	}
}

// limits returns a call's, as MAX/WINDOW.
func (l learnt) limits(tool, args string) (all []string) {
	for _, c := range l.Policy.Evaluate(policy.Request{Name: tool, Args: []byte(args)}, time.Now()).Charges {
		all = append(all, c.Max.String()+"/"+c.Window)
	}
	return all
}
