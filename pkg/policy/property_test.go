package policy_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// generator draws from few names and values, so that rules and calls often meet.
type generator struct{ *rand.Rand }

func (g generator) pick(choices string) string {
	all := strings.Fields(choices)
	return all[g.IntN(len(all))]
}

func upTo[T any](g generator, n int, next func() T) []T {
	items := []T{}
	for range g.IntN(n + 1) {
		items = append(items, next())
	}
	return items
}

func (g generator) condition() modelCondition {
	if g.IntN(8) == 0 {
		return modelCondition{Any: append(upTo(g, 2, g.condition), g.condition())}
	}
	kind := [][3]string{
		{"args.n args.l[*].n args.o.n", "eq neq lt lte gt gte", "0 1 2.5 10"},
		{"args.n args.l[*].n", "in not_in", "[1,10] [2.50]"},
		{"args.s args.t[*] args.o.s", "eq neq regex not_regex", `"a" "ab" "B"`},
		{"args.s args.t[*]", "in not_in", `["a","b"] ["AB"]`},
		{"args.s args.t", "contains not_contains", `"a" "b"`},
		{"args.s args.t", "max_len", "0 1 2"},
		{"args.b", "eq neq", "true false"},
		{"args.n args.o.s args.l[*].n args.t[*]", "exists", "true false"},
	}[g.IntN(8)]
	c := modelCondition{Path: g.pick(kind[0]), Op: g.pick(kind[1]), Value: json.RawMessage(g.pick(kind[2]))}
	c.IgnoreCase = (strings.HasSuffix(c.Op, "eq") || strings.HasSuffix(c.Op, "in")) && g.IntN(3) == 0
	if g.IntN(4) == 0 {
		c.IfAbsent = new(g.IntN(2) == 0)
	}
	return c
}

func (g generator) predicate() modelPredicate {
	return modelPredicate{When: upTo(g, 1, g.condition), Conditions: append(upTo(g, 1, g.condition), g.condition())}
}

func (g generator) limit() modelLimit {
	l := modelLimit{Counter: g.pick("c d"), Window: g.pick("minute day"), Max: 5, Scope: g.pick("session grant server"), Conditions: upTo(g, 1, g.condition)}
	if g.IntN(4) == 0 {
		l.From = g.pick("args.n args.l[*].n")
	}
	return l
}

func (g generator) rule(pattern string) (r modelRule) {
	if g.IntN(4) == 0 {
		return r
	}
	r = modelRule{Require: upTo(g, g.IntN(2), g.predicate), DenyIf: upTo(g, 1, g.predicate), ApproveIf: upTo(g, 1, g.predicate), Limits: upTo(g, 2, g.limit)}
	if strings.Contains(pattern, "*") {
		r.Except = upTo(g, 1, func() string { return g.pick("a ab b") })
	}
	if pattern != "all*tools" && g.IntN(3) == 0 {
		r.Action = g.pick("allow allow deny require_approval")
	}
	return r
}

func (g generator) policy() modelPolicy {
	pattern := func() string { return g.pick("a b ab Ab a* *b * a*b *B*") }
	p := modelPolicy{Version: "1", Default: g.pick("allow deny"), AllTools: g.rule("all*tools"), Tools: map[string]modelRule{}, Hide: upTo(g, g.IntN(2), pattern)}
	for range g.IntN(5) {
		name := pattern()
		p.Tools[name] = g.rule(name)
	}
	p.Record = append(upTo(g, 3, func() string { return g.pick("args.n args.s args.t args.t[0] args.l[*].n args.o.n args.o args") }), "args.b")
	return p
}

func (g generator) args() []byte {
	const numbers, texts = `0 1 2.5 10 1e1 "1" "2.50" -1 0.0000001 null`, `"a" "b" "ab" "AB" "B" "" null`
	list := func(next func() string) string { return "[" + strings.Join(upTo(g, 3, next), ",") + "]" }
	var members []string
	for _, m := range [][2]string{
		{"n", g.pick(numbers)}, {"s", g.pick(texts)}, {"b", g.pick("true false")},
		{"t", list(func() string { return g.pick(texts) })},
		{"l", list(func() string { return `{"n":` + g.pick(numbers) + `}` })},
		{"o", `{"` + g.pick("n n n N") + `":` + g.pick(numbers) + `,"s":` + g.pick(texts) + `}`},
	} {
		switch g.IntN(24) {
		case 0, 1, 2:
			continue
		case 3:
			m[0] = strings.ToUpper(m[0])
		case 4, 5:
			m[1] = g.pick(`"x" 3 true [] [1] ["a",{}] {}`)
		}
		members = append(members, `"`+m[0]+`":`+m[1])
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

func amounts(d policy.Decision) map[string]int64 {
	charges := map[string]int64{}
	for _, c := range d.Charges {
		charges[c.Counter+string(c.Scope)+c.Window] += int64(c.Amount)
	}
	return charges
}

func TestEvaluatorAgreesWithNaiveModel(t *testing.T) {
	seen := map[string]int{}
	policies := 600
	if testing.Short() {
		policies /= 4
	}
	for seed := range policies {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 0))}
		model := g.policy()
		text, err := json.Marshal(model)
		if err != nil {
			t.Fatal(err)
		}
		p := compile(t, string(text))
		for range 30 {
			req := policy.Request{Name: g.pick("a b ab Ab aB acb c"), Args: g.args()}
			d := p.Evaluate(req, friday())
			effect, charges := model.decide(req.Name, decode(req.Args))
			if _, listed := model.applicable(req.Name); d.Effect.String() != effect || !maps.Equal(amounts(d), charges) || p.Lists(policy.Tool, req.Name) != listed {
				t.Fatalf("seed %d: %s\n%s %s\ngot %+v\nwant %s %v, listed %t", seed, text, req.Name, req.Args, d, effect, charges, listed)
			}
			seen[summary(d)]++
			seen[checkReplay(t, p, req, d)]++
		}
	}
	for _, kind := range []string{"allow", "approval", "deny", "unclear", "determined", "undetermined"} {
		if seen[kind] < policies/2 {
			t.Errorf("too few calls were %s to prove anything: %v", kind, seen)
		}
	}
}

// checkReplay holds that whatever replay claims to know is what really happened.
func checkReplay(t *testing.T, p *policy.Policy, req policy.Request, live policy.Decision) string {
	t.Helper()
	recorded := p.Recorded(req.Args)
	d, determined := p.Replay(policy.Request{Name: req.Name, Args: recorded}, friday())
	if !determined {
		return "undetermined"
	}
	if d.Effect != live.Effect || !reflect.DeepEqual(d.Charges, live.Charges) {
		t.Fatalf("%s was recorded as %s\nlive: %+v\nreplayed: %+v", req.Args, recorded, live, d)
	}
	return "determined"
}

func FuzzEvaluate(f *testing.F) {
	p := compile(f, `{"version":"1","default":"allow","record":["args.l[*].n","args.s"],"resources":{"deny":["a:/*b"]},"all_tools":{
		"deny_if":[{"conditions":[{"any":[{"path":"args.s","op":"glob","value":"**/x"},{"path":"args.u","op":"host_in","value":"a.b"},{"path":"args.l","op":"contains","value":1}]}]}],
		"limits":[{"counter":"c","window":"day","max":5,"increment_from":"args.l[*].n","per":"args.p"}]}}`)
	f.Add(`{"s":"/a/b","u":"http://c.d","l":[{"n":1.5e3}],"p":"7"}`)
	f.Fuzz(func(t *testing.T, args string) {
		req := policy.Request{Name: "t", Args: []byte(args)}
		d := p.Evaluate(req, friday())
		checkReplay(t, p, req, d)
		if d.Effect == policy.Allow {
			// A second JSON reader must find the amount that was charged.
			want, ok := modelLimit{From: "args.l[*].n"}.millionths(decode(bytes.TrimSpace(req.Args)))
			if got := d.Charges[0]; !ok || got.Amount < 0 || got.Amount <= got.Max && int64(got.Amount) != want {
				t.Fatalf("charged %+v, want %d, %t", got, want, ok)
			}
		}
		if recorded := p.Recorded(req.Args); !json.Valid(recorded) {
			t.Fatalf("recorded %s", recorded)
		}
		p.Lists(policy.Resource, args)
	})
}
