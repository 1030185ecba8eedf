package policy_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// planted puts values in the place of their names.
var planted = strings.NewReplacer(
	"TOKEN", madeup.AWSKey(), "ESCAPED", `\u0041`+madeup.AWSKey()[1:], "ENCODED", "%41"+madeup.AWSKey()[1:],
	"CARD", strings.NewReplacer(" ", "", "-", "").Replace(madeup.Value(detect.Card)),
).Replace

func finding(path, detectors string) string {
	return `[{"conditions":[{"path":"` + path + `","op":"detect","value":[` + detectors + `]}]}]`
}

func allowing(t *testing.T, members string) *policy.Policy {
	t.Helper()
	return compile(t, `{"version":"1","default":"allow",`+members+`}`)
}

func told(d policy.Decision) string {
	return strings.TrimSpace(fmt.Sprint(d.Effect, " ", map[string]int(d.Found), " ", d.Message))
}

func TestDetectSaysWhatItFoundAndWhere(t *testing.T) {
	p := allowing(t, `"all_tools":{"deny_if":`+finding("args", `"secret"`)+`,"approve_if":`+finding("args.rows[*]", `"card",{"name":"staff","regex":"EMP-\\d+"}`)+`}`)
	const key, refused = "deny map[secret:1] Found a secret (AWS access key) in ", `. A call of "t" is refused when it holds a secret.`
	for args, want := range map[string]string{
		`{"note":"CARD"}`:                                "allow map[]",
		`{"a":1,"body":"x=ESCAPED"}`:                     key + "args.body" + refused,
		` {"a": [0, {"b c": ["TOKEN"]}]}`:                key + `args.a[1]["b c"][0]` + refused,
		`{"a":"{\"b\":\"\\nTOKEN\"}"}`:                   key + "args.a" + refused,
		`{"a":{"TOKEN":1}}`:                              key + "a key of args.a" + refused,
		`{"CARD":"TOKEN"}`:                               key + `args["[redacted:card]"]` + refused,
		`{"a":[[[[[[[[["TOKEN"]]]]]]]]]}`:                key + "args.a[0][0][0][0][0]" + refused,
		`{"rows":[{"n":CARD},"EMP-1 EMP-2"]}`:            `approval map[card:1 staff:2] Found a card number in args.rows[0].n, a match of the pattern "staff" in args.rows[1]. A call`,
		`{"rows":[` + strings.Repeat("CARD,", 6) + `1]}`: "approval map[card:6] Found a card number in args.rows[0], ",
		`{"Rows":["CARD"]}`:                              "deny map[] The argument args.rows[*] cannot be judged",
	} {
		got := told(call(p, planted(args)))
		if got = strings.ReplaceAll(got, " (Visa)", ""); !strings.HasPrefix(got, want) || strings.Contains(want, "card:6") && !strings.Contains(got, "args.rows[4], and 1 more.") {
			t.Errorf("%s:\ngot  %s\nwant %s", args, got, want)
		}
	}
}

func TestAFindIsCountedOnceHoweverManyRulesMeetIt(t *testing.T) {
	p := allowing(t, `"all_tools":{"limits":[{"counter":"c","window":"day","max":1,"conditions":[{"path":"args","op":"detect","value":"email"}]}]},
		"tools":{"t":{"mark":[{"name":"m","for":"1h","conditions":[{"path":"args.to","op":"detect","value":"email"}]}]}}`)
	d := call(p, `{"to":["a@example.com"],"cc":"b@example.com"}`)
	if told(d) != "allow map[email:2]" || len(d.Charges) != 1 || len(d.Marking.Set) != 1 || policy.Both(d, d).Found["email"] != 2 {
		t.Errorf("got %+v", d)
	}
	if d := call(p, `{"to":"ann"}`); len(d.Charges)+len(d.Marking.Set)+len(d.Found) > 0 {
		t.Errorf("got %+v", d)
	}
}

func TestDetectCoversAnswersURIsAndPrompts(t *testing.T) {
	secrets := `{"deny_if":` + finding("args", `"secret"`) + `}`
	p := allowing(t, `"resources":{"rules":{"*":`+secrets+`}},"prompts":{"rules":{"p":`+secrets+`}},
		"all_tools":{"except":["vault"],"approve_if":`+finding("args", `"card"`)+`,
			"deny_if":[{"conditions":[{"any":[{"path":"args.must","op":"exists","value":false},{"path":"args","op":"detect","value":"secret"}]}]}]}`)
	for _, c := range []struct {
		kind                      policy.Kind
		name, args, answers, want string
	}{
		{policy.Resource, "https://a/b", "", "", "allow"},
		{policy.Resource, "https://a/?k=ENCODED", "", "", "deny map[secret:1] Found a secret (AWS access key) in the URI."},
		{policy.Prompt, "p", `{"a":"TOKEN"}`, "", "deny map[secret:1]"},
		{policy.Prompt, "q", `{"a":"TOKEN"}`, `{"a":"b"}`, "allow"},
		{policy.Prompt, "q", "", `{"a":"TOKEN"}`, "deny map[secret:1] Found a secret (AWS access key) in an answer"},
		{policy.Answer, "", "", `{"action":"accept"}`, "allow"},
		{policy.Answer, "", "", `{"a":"TOKEN"}`, "deny map[secret:1]"},
		{policy.Answer, "", "", `{"a":`, "deny"},
		{policy.Tool, "t", `{"must":CARD}`, `{"a":"b"}`, "approval map[card:1]"},
		{policy.Tool, "t", `{"must":1}`, `{"a":CARD}`, "deny map[card:1]"},
		{policy.Tool, "vault", "", `{"a":"TOKEN"}`, "allow"},
	} {
		req := policy.Request{Kind: c.kind, Name: planted(c.name), Args: []byte(planted(c.args))}
		if c.answers != "" {
			req.Answers = []byte(planted(c.answers))
		}
		if got := told(p.Evaluate(req, friday())); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAReplayedSearchNeedsEveryValue(t *testing.T) {
	p := allowing(t, `"all_tools":{"deny_if":`+finding("args", `"secret"`)+`}`)
	for recorded, want := range map[string]string{
		`{"args":{"a":"b"}}`:                                  "allow true",
		`{"args":{"a":"TOKEN"},"not_kept":["args.b"]}`:        "deny true",
		`{"args":{"a":"b"},"not_kept":["args.b"]}`:            "deny false",
		`{"args":{"a":[{"b":1}]},"not_kept":["args.a[0].c"]}`: "deny false",
		``: "deny false",
	} {
		if d, determined := p.Replay(policy.Request{Name: "t", Args: []byte(planted(recorded))}, friday()); fmt.Sprint(d.Effect, determined) != want {
			t.Errorf("%s: got %v, %t", recorded, d, determined)
		}
	}
}

func TestConcealLeavesNoFindInAName(t *testing.T) {
	p := allowing(t, `"tools":{"t":{"results":{"block":"secret"}}}`)
	got := p.Conceal(planted("x:/a%20b?k=ENCODED"), planted("TOKEN"), "a%20b", planted("x://u:"+"pa%2Fss99"+"@h/ENCODED"), strings.Repeat("a", 2<<20))
	if want := "[x:/a b?k=[redacted:secret] [redacted:secret] a%20b x://u:[redacted:secret]@h/[redacted:secret] [redacted]]"; fmt.Sprint(got) != want {
		t.Errorf("got %.200s", got)
	}
}

func TestEveryRuleOfResultsThatAppliesHolds(t *testing.T) {
	p := allowing(t, `"results":{"redact":"card","max_bytes":60},"include":[{"name":"base","results":{"redact":"secret"}}],
		"tools":{"a*":{"except":["ab"],"results":{"block":["secret",{"name":"own","regex":"x"}]}},"small":{"results":{"max_bytes":9}},
			"slow":{"results":{"redact":[{"name":"own","regex":"a.*b|a"}]}},"other":{"results":{"redact":[{"name":"own","regex":"y"}]}}}`)
	of := func(tool string) policy.Results { return p.Results(policy.Request{Name: tool}) }
	for _, c := range []struct {
		rules        policy.Results
		result, want string
		found        policy.Found
	}{
		{of("ab"), `"TOKEN CARD"`, `{"id":1,"result":"[redacted:secret] [redacted:card]"}`, policy.Found{"secret": 1, "card": 1}},
		{of("aa"), `"TOKEN CARD"`, "/tools/a*/results/block It holds a secret,", policy.Found{"secret": 1, "card": 1}},
		{of("aa").With(of("other")), `"y"`, `{"id":1,"result":"[redacted:own]"}`, policy.Found{"own": 1}},
		{p.AllResults(), `"x"`, `/tools/a*/results/block It holds a match of the pattern "own"`, policy.Found{"own": 1}},
		{p.Results(policy.Request{Kind: policy.Prompt, Name: "aa"}), `"x"`, `{"id":1,"result":"x"}`, nil},
		{of("small"), `"1234567"`, `{"id":1,"result":"1234567"}`, nil},
		{of("small"), `"12345678"`, "/tools/small/results/max_bytes It has 10 bytes, and this agent's policy lets through at most 9.", nil},
		{of("t"), `"` + strings.Repeat("a", 59) + `"`, "/results/max_bytes", nil},
		{of("t"), `"a`, policy.RuleUnreadable, nil},
	} {
		got := c.rules.Inspect(policy.Message{Data: []byte(planted(`{"id":1,"result":` + c.result + `}`))})
		if text := strings.TrimSpace(string(got.Data) + got.Rule + " " + got.Reason); !strings.HasPrefix(text, c.want) || !maps.Equal(got.Found, c.found) {
			t.Errorf("%s: got %s and %v; want %s", c.result, text, got.Found, c.want)
		}
	}
}

func TestAMessageThatCannotBeSearchedIsWithheld(t *testing.T) {
	rules := allowing(t, `"results":{"redact":"email"}`).AllResults()
	m := policy.Message{Data: []byte(`{"result":"` + strings.Repeat("a@example.com ", 100_001) + `"}`)}
	if got := rules.Inspect(m); got.Data != nil || got.Rule != policy.RuleTooCostly {
		t.Errorf("got %d bytes by %s", len(got.Data), got.Rule)
	}
	m.Costly = func() bool { return false }
	if got := rules.Inspect(m); got.Data != nil || got.Rule != policy.RuleNotJudged {
		t.Errorf("got %d bytes by %s", len(got.Data), got.Rule)
	}
}

func TestWithoutResultsAMessageIsNotRead(t *testing.T) {
	p, junk := allowing(t, `"tools":{"t":{}}`), policy.Message{Data: []byte("no JSON")}
	var got policy.Inspection
	allocations := testing.AllocsPerRun(10, func() { got = p.Results(policy.Request{Name: "t"}).Inspect(junk) })
	if p.HasResults() || p.Detects() || string(got.Data) != "no JSON" || allocations > 0 {
		t.Errorf("got %+v with %v allocations", got, allocations)
	}
}

func TestRedactingChangesAListOfTools(t *testing.T) {
	plain := allowing(t, `"tools":{"t":{}}`)
	for members, alike := range map[string]bool{
		`"tools":{"t":{"results":{"block":"card"}}}`: true, `"tools":{"t":{"results":{"redact":"card"}}}`: false, `"tools":{"t":{}},"results":{"redact":"card"}`: false,
	} {
		if plain.ListsAlike(allowing(t, members), policy.Tool) != alike {
			t.Errorf("%s: alike is not %t", members, alike)
		}
	}
}

func BenchmarkWithoutResults(b *testing.B) {
	p := compile(b, `{"version":"1","default":"allow","tools":{"t":{}}}`)
	m := policy.Message{Data: []byte(`{"result":"` + strings.Repeat("a", 14<<20) + `"}`)}
	for b.Loop() {
		p.Results(policy.Request{Name: "t"}).Inspect(m)
	}
}
