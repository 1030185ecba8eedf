package trial

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// beside returns the file named like path, but with one of these endings in
// place of its own. The first ending is the one that the error suggests.
func beside(path, what string, endings ...string) (string, error) {
	stem := strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".test")
	var found []string
	for _, ending := range endings {
		if _, err := os.Stat(stem + ending); err == nil {
			found = append(found, stem+ending)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s has no %s beside it, such as %s", path, what, stem+endings[0])
	case 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("%s has more than one %s beside it: %s", path, what, strings.Join(found, ", "))
	}
}

// Pair is a policy's file and that of its cases.
type Pair struct{ Policy, Cases string }

// Find takes a policy, a file of cases or a folder, and pairs each NAME.json
// with its NAME.test.yaml. Either may be JSON or YAML.
func Find(path string) ([]Pair, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return findAll(path)
	case isCases(path):
		file, err := beside(path, "policy", ".json", ".jsonc", ".yaml", ".yml")
		return []Pair{{file, path}}, err
	default:
		cases, err := beside(path, "file of cases", ".test.yaml", ".test.yml", ".test.json")
		return []Pair{{path, cases}}, err
	}
}

func isCases(path string) bool {
	ending := filepath.Ext(path)
	return strings.HasSuffix(path, ".test"+ending) && slices.Contains([]string{".yaml", ".yml", ".json"}, ending)
}

func findAll(dir string) ([]Pair, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all []Pair
	for _, entry := range entries {
		if !entry.IsDir() && isCases(entry.Name()) {
			pairs, err := Find(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = append(all, pairs...)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s holds no file of cases, such as policy.test.yaml", dir)
	}
	return all, nil
}

// Run reads both files and runs every case.
func (p Pair) Run() ([]Result, error) {
	file, err := source.ReadFile(p.Policy)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(p.Cases)
	if err != nil {
		return nil, fmt.Errorf("reading the cases: %w", err)
	}
	cases, err := Parse(p.Cases, text)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(cases))
	for i, c := range cases {
		results[i] = c.Run(file.Policy)
	}
	return results, nil
}

type reader struct{ tree.Reader }

// Parse reads a file of cases, and any policies of servers that it names. Its error is a source.Diagnostics.
func Parse(name string, text []byte) ([]Case, error) {
	var r reader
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
		c.steps = []step{r.step(n)}
	} else if r.Object(n, "a case with steps", "name", "steps") {
		for _, item := range r.List(steps, `"steps"`) {
			c.steps = append(c.steps, r.step(item))
		}
	}
	if len(c.steps) == 0 {
		r.Errorf(n.Pos, "the case has no steps")
		return c
	}
	c.Name = cmp.Or(c.Name, c.steps[0].request.Name)
	return c
}

func (r *reader) step(n *tree.Node) step {
	if !r.Object(n, "a case", "name", "tool", "resource", "prompt", "method", "args", "grant", "session", "at", "after", "times", "approved", "expect", "rule", "message", "listed") {
		return step{}
	}
	s := step{
		line: n.Line, request: r.request(n), times: 1,
		approved: r.Bool(n.Get("approved"), `"approved"`),
		expect:   r.Word(r.Need(n, "a case", "expect", `"allow"`), `"expect"`, "allow", "deny", "limited", "approval"),
		rule:     r.Text(n.Get("rule"), `"rule"`),
		message:  r.Text(n.Get("message"), `"message"`),
	}
	s.caller.Grant, s.caller.Session = r.Name(n.Get("grant"), `"grant"`), r.Name(n.Get("session"), `"session"`)
	s.request.InSession = s.caller.Session != ""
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
		count, err := strconv.ParseFloat(strings.TrimSpace(times.Text), 64)
		s.times = int(count)
		if err != nil || float64(s.times) != count || s.times < 1 || s.times > maxTimes {
			r.Errorf(times.Pos, `"times" must be a whole number from 1 to %d, not %s`, maxTimes, times.Describe())
		}
	}
}
