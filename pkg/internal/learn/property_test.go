package learn_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

var seeds = flag.Uint64("seeds", 20, "how many runs of traffic to generate")

// Each family is the usual values of an argument, and oddities are what may turn up in any.
var (
	families = [][]string{
		{`"/w/a/x.go"`, `"/w/a/b/../y"`, `"/w/c d/é.txt"`, `"/v/1/2/3.md"`, `"//w//e/"`, `"/home/ann/.x"`, `"/w/e\u0301/x"`, `"/w/*/x"`, `"/w/` + token + `"`},
		{`"/w/d1/x"`, `"/w/d2/x"`, `"/w/d3"`, `"/w/d4"`, `"/w/d5/y/z"`, `"/w/d5/y/y"`, `"/u/a"`, `"/u/b"`, `"/t/a"`, `"/s"`},
		{`"C:\\w\\a.txt"`, `"c:/W/b"`, `"D:\\x\\y\\z"`}, {`"src/a.go"`, `"./docs"`, `"a.txt"`, `"/w/abs"`},
		{`"https://a.example/x"`, `"HTTP://B.example.:80"`, `"https://[::ffff:10.0.0.1]:8443"`, `"http://[::2]/"`},
		{`"eu"`, `"us"`, `"#general"`}, {`1`, `2.5`, `0.000001`, `730`, `0.30000000000000004`}, {`-3`, `-0`, `-1250.5`}, {`true`}, {`true`, `false`},
		{`"free text"`, `"\ufb2c` + strings.Repeat(`\ufb2c`, 600) + `"`, `""`},
	}
	oddities = []string{
		`null`, `[]`, `{}`, `[null]`, `"7"`, `1e-400`, `1e400`, `9007199254740993`, `"/"`, `"../up"`, `"~/x"`, `" /w/a"`, `"/w/a'"`, `"/w\\..\\x"`, `"/w/a\n"`,
		`"C:\\SECRET~1\\a"`, `"C:\\a.\\b"`, `"https://u@a.example"`, `"https://0x7f.1"`, `"ftp://a.example"`, `"` + strings.Repeat("x", 70_000) + `"`,
	}
	rulesOfToday = []string{
		`{}`, `{}`, `{action: require_approval}`, `{rate_limit: 4/minute}`, `{rate_limit: 900/hour}`, `{action: deny}`,
		`{approve_if: [{conditions: [{path: args.size, op: gt, value: 2, if_absent: false}]}]}`,
		`{deny_if: [{conditions: [{path: args.path, op: under, value: [/v], if_absent: false}]}]}`,
		`{require: [{conditions: [{during: {hours: "06:00-20:00"}}]}]}`, `{limits: [{counter: c, window: hour, max: 9, scope: policy}]}`,
		`{mark: [{name: m, for: 1h}]}`, `{rate_limit: {max: 20, window: minute, sliding: true}}`,
	}
	toolNames = []string{"read", "Read", "write", "pay"}
)

type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) policy() string {
	var tools []string
	for _, tool := range append(toolNames, `"*e"`) {
		if g.IntN(4) > 0 {
			tools = append(tools, tool+": "+g.pick(rulesOfToday...))
		}
	}
	return fmt.Sprintf("{version: 1, default: %s, mode: %s, record: %s, all_tools: %s, tools: {%s}}", g.pick("allow", "allow", "deny"), g.pick("enforce", "enforce", "shadow"),
		g.pick("[args]", "[args]", "[args]", "[args.path, args.size]", `["args.path[0]", args.url.at]`, "[]"),
		g.pick("{}", "{rate_limit: 12/minute}", "{rate_limit: 12/minute, except: [pay]}"), strings.Join(tools, ", "))
}

// tool returns a maker of one tool's arguments.
func (g generator) tool() func() string {
	var members []func() string
	for _, key := range []string{"path", "size", "url"} {
		family, shape := families[g.IntN(len(families))], g.pick("V", "V", "V", "[V,V]", `{"at":V}`, `[{"at":V},{}]`)
		absent, odd := g.IntN(3) == 0, g.IntN(3) == 0
		members = append(members, func() string {
			key, value := key, strings.ReplaceAll(shape, "V", "\x00")
			switch {
			case absent && g.IntN(4) == 0:
				return `"no_` + key + `":1`
			case odd && g.IntN(60) == 0:
				key = g.pick(strings.ToUpper(key), " "+key)
			case odd && g.IntN(60) == 1:
				value = g.pick(oddities...)
			case odd && g.IntN(30) == 0:
				value = strings.Replace(value, "\x00", g.pick(oddities...), 1)
			}
			for strings.Contains(value, "\x00") {
				value = strings.Replace(value, "\x00", g.pick(family...), 1)
			}
			return `"` + key + `":` + value
		})
	}
	return func() string { return "{" + members[0]() + "," + members[1]() + "," + members[2]() + "}" }
}

func (g generator) traffic(t *testing.T) *traffic {
	tr := newTraffic(t, g.policy())
	if g.IntN(2) == 0 {
		tr.push("second", g.policy())
		tr.grants["bob"] = "second"
	}
	args := map[string]func() string{}
	for _, tool := range toolNames {
		args[tool] = g.tool()
	}
	for range 150 {
		tr.declines = g.IntN(5) == 0
		tool := g.pick(append(toolNames, "read", "read")...)
		tr.call(g.pick("ann", "ann", "bob"), tool, args[tool]())
		tr.now = tr.now.Add([]time.Duration{0, 0, time.Second, 9 * time.Second, 20 * time.Minute}[g.IntN(5)])
	}
	return tr
}

// learntFrom leaves out, as the guide says, what was refused and what a rule of the grant's policy would refuse.
func learntFrom(tr *traffic) (calls []recorded) {
	runs, judges := map[string]*replay.Run{}, map[string]*policy.Policy{}
	for name, file := range tr.live {
		runs[name] = replay.New(time.Time{}, time.Time{})
		judges[name] = parse(tr.t, strings.Replace(string(file.JSON), `"default":"deny"`, `"default":"allow"`, 1)).Policy
	}
	for _, c := range tr.calls {
		flagged := (c.Decision == audit.Deny || c.Decision == audit.Limited) && c.Rule != "(default deny)"
		if !c.Relayed || flagged {
			continue
		}
		if now, _ := runs[c.Policy].Judge(replay.Draft{Policy: judges[c.Policy]}, c.replayed()); !c.Shadow || now != audit.Deny && now != audit.Limited {
			calls = append(calls, c)
		}
	}
	return calls
}

// lifted names what today's decision has against a call, and the draft's lacks.
func lifted(today, draft policy.Decision) string {
	switch {
	case draft.Effect == policy.Deny:
		return ""
	case today.Effect == policy.Deny, today.Effect == policy.Approval && draft.Effect == policy.Allow:
		return today.Rule
	case len(today.Marking.Set) > 0 && len(draft.Marking.Set) == 0:
		return "a mark"
	}
	for _, c := range today.Charges {
		if !slices.ContainsFunc(draft.Charges, func(d policy.Charge) bool {
			return d.Counter == c.Counter && d.Window == c.Window && d.Scope == c.Scope && d.Sliding == c.Sliding && d.Max <= c.Max
		}) {
			return c.Rule
		}
	}
	return ""
}

func TestADraftAdmitsItsTrafficAndLiftsNothing(t *testing.T) {
	operators := map[string]int{}
	for seed := range *seeds {
		tr := generator{rand.New(rand.NewPCG(seed, 19))}.traffic(t)
		calls := learntFrom(tr)
		if len(calls) == 0 {
			continue
		}
		l := tr.learn()
		if l.Calls != len(calls) {
			t.Fatalf("seed %d: learnt from %d calls, want %d", seed, l.Calls, len(calls))
		}
		run := replay.New(time.Time{}, time.Time{})
		for _, c := range calls {
			now, rule := run.Judge(replay.Draft{Policy: l.Policy}, c.replayed())
			// Only a rule that was kept from today may hang on a value that was not recorded.
			unknown := now == "undetermined" && strings.Contains(rule, "/require/args")
			if now == audit.Deny || now == audit.Limited || unknown {
				t.Fatalf("seed %d: %s %.300s is %s by %s\n%s", seed, c.Tool, c.request.Args, now, rule, l.LearntPolicy.Text)
			}
			live := l.Policy.Evaluate(c.request, c.Time)
			today := tr.live[c.Policy].Policy.Evaluate(c.request, c.Time)
			if live.Effect == policy.Allow && today.Effect == policy.Approval || live.Effect == policy.Deny && strings.Contains(live.Rule, "/require/args") {
				t.Fatalf("seed %d: %s %.300s is %v by %s, and today %v\n%s", seed, c.Tool, c.request.Args, live.Effect, live.Rule, today.Effect, l.LearntPolicy.Text)
			}
		}
		if len(tr.live) == 1 && !tr.live["main"].Policy.Shadow() {
			for _, c := range tr.calls {
				if what := lifted(tr.live["main"].Policy.Evaluate(c.request, c.Time), l.Policy.Evaluate(c.request, c.Time)); what != "" {
					t.Fatalf("seed %d: for %s %.300s the draft lifts %s\n%s", seed, c.Tool, c.request.Args, what, l.LearntPolicy.Text)
				}
			}
		}
		if paged, err := tr.draft(40, false); err != nil || paged.Text != l.LearntPolicy.Text {
			t.Fatalf("seed %d: in pages (%v)\n%s\nat once\n%s", seed, err, paged.Text, l.LearntPolicy.Text)
		}
		for _, op := range []string{"under", "host_in", "in", "eq", "lte", "max_items", "max_chars"} {
			operators[op] += strings.Count(string(l.JSON), `"op":"`+op+`"`)
		}
	}
	for op, n := range operators {
		if n == 0 {
			t.Errorf("no policy had %s", op)
		}
	}
}
