package trial

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const maxTimes = 1_000_000

type reader struct {
	tree.Reader
	standIns
}

// Parse reads a file of cases, and any policies of servers that it names. Its error is a source.Diagnostics.
func Parse(name string, text []byte) ([]Case, error) {
	r := reader{standIns: newStandIns()}
	var cases []Case
	if root, _ := syntax.Parse(name, text, &r.Reader); r.Object(root, "a file of cases", "servers", "cases") {
		servers := r.servers(root.Get("servers"), filepath.Dir(name))
		for _, n := range r.List(root.Get("cases"), `"cases"`) {
			cases = append(cases, r.testCase(n, servers))
		}
		if len(cases) == 0 && len(r.Errors) == 0 {
			r.Errorf(root.Pos, `the file has no "cases"`)
		}
	}
	var mistakes source.Diagnostics
	for _, e := range r.Errors {
		mistakes = append(mistakes, source.Diagnostic{File: e.File, Line: e.Line, Column: e.Column, Message: e.Message})
	}
	if mistakes != nil {
		return nil, mistakes
	}
	return cases, nil
}

// servers reads the policies that a bundle's servers have, from files relative to dir.
func (r *reader) servers(n *tree.Node, dir string) Servers {
	if !r.Is(n, tree.Object, `"servers"`) {
		return nil
	}
	servers := Servers{}
	for _, m := range n.Members {
		path := r.Name(m.Value, "a policy's file")
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if err := servers.Read(m.Key, path); err != nil {
			r.Errorf(m.Value.Pos, "%v", err)
		}
	}
	return servers
}

func (r *reader) testCase(n *tree.Node, servers Servers) Case {
	c := Case{Name: r.Text(n.Get("name"), `"name"`), servers: servers}
	if steps := n.Get("steps"); steps == nil {
		c.steps = []step{r.step(n, who{})}
	} else if r.Object(n, "a case with steps", "name", "grant", "label", "person", "groups", "session", "steps") {
		usual := r.who(n, who{})
		for _, item := range r.List(steps, `"steps"`) {
			c.steps = append(c.steps, r.step(item, usual))
		}
		r.checkGrants(steps, c.steps)
	}
	if len(c.steps) == 0 {
		r.Errorf(n.Pos, "the case has no steps")
		return c
	}
	c.Name = cmp.Or(c.Name, asWritten(c.steps[0].request.Name))
	return c
}

func (r *reader) step(n *tree.Node, usual who) step {
	if caller := n.Get("caller"); caller != nil {
		r.Errorf(caller.Pos, `a case has no "caller"; give "person", "groups" and "label" beside "expect"`)
		return step{}
	}
	if !r.Object(n, "a case", "name", "tool", "resource", "prompt", "method", "args", "grant", "label", "person", "groups", "session",
		"at", "after", "times", "approved", "result", "result_text", "mcp_result", "outcome", "expect", "rule", "message", "listed",
		"found", "sees", "never_sees") {
		return step{}
	}
	for _, key := range []string{"resource", "args", "result", "result_text", "mcp_result", "sees", "never_sees"} {
		r.fill(n.Get(key))
	}
	s := step{
		line: n.Line, request: r.request(n), times: 1,
		approved: r.Bool(n.Get("approved"), `"approved"`),
		expect:   r.Word(r.Need(n, "a case", "expect", `"allow"`), `"expect"`, "allow", "deny", "limited", "approval", withheld),
		rule:     r.Text(n.Get("rule"), `"rule"`),
		message:  r.Text(n.Get("message"), `"message"`),
	}
	s.caller, s.identity = r.caller(n, r.who(n, usual))
	s.request.InSession = s.caller.Session != ""
	s.ending = r.ending(n, s.expect)
	s.contents = r.contents(n, s.expect, s.ending)
	if listed := n.Get("listed"); listed != nil {
		s.listed = new(r.Bool(listed, `"listed"`))
	}
	r.timing(n, &s)
	return s
}

func (r *reader) request(n *tree.Node) policy.Request {
	var req policy.Request
	named := 0
	for key, kind := range map[string]policy.Kind{"tool": policy.Tool, "resource": policy.Resource, "prompt": policy.Prompt, "method": policy.Method} {
		if name := n.Get(key); name != nil {
			req.Kind, req.Name, named = kind, r.Text(name, `"`+key+`"`), named+1
		}
	}
	if named != 1 {
		r.Errorf(n.Pos, `a case needs exactly one of "tool", "resource", "prompt" and "method"`)
	}
	if args := n.Get("args"); r.Is(args, tree.Object, `"args"`) {
		req.Args = args.JSON()
		if !rules.NewArgs(req.Args).Valid() {
			r.Errorf(args.Pos, `"args" repeats a key; the gateway refuses such a call before any policy sees it`)
		}
	}
	return req
}

func (r *reader) timing(n *tree.Node, s *step) {
	if at := n.Get("at"); at != nil {
		var ok bool
		if s.at, ok = timetext.ParseTime(at.Text); !ok {
			r.Errorf(at.Pos, `"at" must be a time such as 2026-06-01T09:30:00Z, not %s`, at.Describe())
		}
	}
	if after := n.Get("after"); after != nil {
		var err error
		if s.after, err = timetext.Parse(after.Text); err != nil {
			r.Errorf(after.Pos, `"after" must be a duration such as 30s, 5m, 2h or 7d, not %s`, after.Describe())
		}
	}
	if times := n.Get("times"); times != nil {
		var ok bool
		if s.times, ok = wholeNumber(times); !ok {
			r.Errorf(times.Pos, `"times" must be a whole number from 1 to %d, not %s`, maxTimes, times.Describe())
		}
	}
}

// wholeNumber reads one from 1 to maxTimes, which may be quoted.
func wholeNumber(n *tree.Node) (_ int, ok bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(n.Text), 64)
	whole := int(number)
	return whole, err == nil && float64(whole) == number && whole >= 1 && whole <= maxTimes
}
