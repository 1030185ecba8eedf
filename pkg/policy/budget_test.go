package policy_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const fourMiB = 4<<20 - 1024

func textCall(text string) policy.Request {
	return policy.Request{Name: "t", Args: []byte(`{"a":"` + text + `"}`)}
}

// spend returns a decision and its work.
func spend(p *policy.Policy, req policy.Request) (policy.Decision, int64) {
	req.Budget = new(policy.Budget)
	d := p.Evaluate(req, friday())
	return d, req.Budget.Spent()
}

func TestOrdinaryPatternsJudgeFourMiB(t *testing.T) {
	patterns := map[string]string{
		`\w+@example\.com`: "ann@example.com", `\w{1,1000}@example\.org`: "ann@example.org", `\b\d{3}-\d{2}-\d{4}\b`: "078-05-1120",
		`(?i)\b(drop|truncate)\b`: "DROP", `(?i)password.{0,40}=`: "Password is =", `AKIA[0-9A-Z]{16}`: "AKIA" + strings.Repeat("A", 16),
	}
	var predicates []string
	for pattern := range patterns {
		predicates = append(predicates, `{"conditions":[{"path":"args.a","op":"regex","value":`+strconv.Quote(pattern)+`}],"on_deny":`+strconv.Quote(pattern)+`}`)
	}
	p := compile(t, withSections(`"tools":{"t":{"deny_if":[`+strings.Join(predicates, ",")+`]}}`))
	for name, text := range map[string]string{
		"English": noise(fourMiB, "the ", "dropped ", "password, ", "123-45 ", `ann@example.net\n`, "café "),
		"Russian": noise(fourMiB, "и ", "пароль ", "удалить, ", "12 "),
		"one run": strings.Repeat("a", fourMiB),
	} {
		if d, spent := spend(p, textCall(text)); d.Effect != policy.Allow {
			t.Errorf("%s: %+v after %d units", name, d, spent)
		}
	}
	for pattern, hit := range patterns {
		if d := p.Evaluate(textCall(strings.Repeat("word ", 20_000)+hit), friday()); d.Message != pattern {
			t.Errorf("%s: %+v", pattern, d)
		}
	}
}

func TestOrdinaryGlobsJudgeThousandsOfPaths(t *testing.T) {
	globs := joined(50, `"**/*.key#","**/secrets#/**","/srv/data#/**/*.{pem,crt}","**/.env#*"`)
	p, paths := compile(t, forbidding(1, "args.a[*]", "glob", "["+globs+"]")), joined(5000, `"/home/ann/shop/src/components/checkout/Form#.test.tsx"`)
	for last, want := range map[string]string{"/srv/data49/a/b.txt": "/tools/t", "/srv/data49/a/b.crt": "/tools/t/deny_if/args.a[*]-glob"} {
		if d, spent := spend(p, policy.Request{Name: "t", Args: []byte(`{"a":[` + paths + `,"` + last + `"]}`)}); d.Rule != want {
			t.Errorf("%s: %+v after %d units", last, d, spent)
		}
	}
}

// These scripts have signs that might combine, so only composing a text shows that it is composed.
func TestAComposedTextIsComposedOnce(t *testing.T) {
	p := compile(t, forbidding(10, "args.a[*]", "regex", `"secret#"`))
	text := noise(10_000, "தமிழ் மொழி பழமையான ", "भाषा बड\u093cी है ")
	if d, spent := spend(p, policy.Request{Name: "t", Args: []byte(`{"a":[` + joined(100, `"`+text+`"`) + `]}`)}); d.Effect != policy.Allow {
		t.Errorf("%+v after %d units", d, spent)
	}
	p = compile(t, withSections(`"tools":{"t":{"deny_if":[{"conditions":[{"path":"args.a[*]","op":"eq","value":"x"}]},{"conditions":[{"path":"args.a[*]","op":"regex","value":"é"}]}]}}`))
	d := p.Evaluate(policy.Request{Name: "t", Args: []byte(`{"a":["` + text + `e\u0301","` + text + `"]}`)}, friday())
	if d.Effect != policy.Deny || !strings.Contains(d.Message, "composed form") {
		t.Errorf("a text that is not composed, read twice: %+v", d)
	}
}

func TestThePostgresPolicyNamesTheFirstRuleThatALongQueryBreaks(t *testing.T) {
	text, err := os.ReadFile("../../policies/postgres.json")
	if err != nil {
		t.Fatal(err)
	}
	p := compile(t, string(text))
	for end, want := range map[string]string{"into t": "not_regex", "from t": "max_chars"} {
		d, spent := spend(p, policy.Request{Name: "query", Args: []byte(`{"sql":"select ` + strings.Repeat("1 ", fourMiB/2) + end + `"}`)})
		if d.Rule != "/tools/query/require/args.sql-"+want || spent > policy.MaxWork/4 {
			t.Errorf("%s: %+v after %d units", end, d, spent)
		}
	}
}

// Each case is given a budget that is nearly spent, so that it need not take its second.
func TestEveryKindOfWorkIsCounted(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes some seconds")
	}
	const size, left = 100_000, 5_000_000
	var nearlySpent policy.Budget
	for drain, name := compileStored(t, withSections(`"hide":["x*a*"]`)), "x"+strings.Repeat("b", 100_000); nearlySpent.Spent() < policy.MaxWork-left; {
		drain.Listing(policy.Request{Name: name, Budget: &nearlySpent})
	}
	for _, c := range dearest(size) {
		c.request.Budget = new(nearlySpent)
		d := compileStored(t, c.policy).Evaluate(c.request, friday())
		if d.Effect != policy.Deny || d.Rule != policy.RuleTooCostly || len(d.Charges) > 0 {
			t.Errorf("%s: %+v", c.name, d)
		}
	}
}

// unaffordable is a condition that no decision can pay for on a path of 1 MiB.
const unaffordable = `{"path":"args.a","op":"glob","value":"/*aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"}`

func TestATooCostlyCallIsRefusedUnlessACheapConditionSettlesIt(t *testing.T) {
	const short, long = `{"path":"args.a","op":"max_len","value":10}`, `{"path":"args.a","op":"exists"}`
	call := textCall("/" + strings.Repeat("a", 1<<20))
	for rule, want := range map[string]string{
		`"deny_if":[{"conditions":[?]}]`:                                     policy.RuleTooCostly,
		`"require":[{"conditions":[?]}]`:                                     policy.RuleTooCostly,
		`"approve_if":[{"conditions":[?]}]`:                                  policy.RuleTooCostly,
		`"limits":[{"counter":"c","window":"day","max":1,"conditions":[?]}]`: policy.RuleTooCostly,
		`"deny_if":[{"conditions":[?,` + long + `]}]`:                        policy.RuleTooCostly,
		`"deny_if":[{"conditions":[?,` + short + `]}]`:                       "/tools/t",
		`"require":[{"conditions":[?],"when":[` + short + `]}]`:              "/tools/t",
		`"require":[{"conditions":[{"any":[?,` + long + `]}]}]`:              "/tools/t",
		`"require":[{"conditions":[?]},{"conditions":[` + short + `]}]`:      "/tools/t/require/args.a-max_len",
	} {
		p := compile(t, withSections(`"tools":{"t":{`+strings.Replace(rule, "?", unaffordable, 1)+`}}`))
		if d := p.Evaluate(call, friday()); d.Rule != want || (d.Effect == policy.Allow) != (want == "/tools/t") {
			t.Errorf("%s: got %+v, want %s", rule, d, want)
		}
	}
}

func TestCostlyIsAskedOnceAndCanRefuse(t *testing.T) {
	p := compile(t, forbidding(20, "args.a", "regex", `"x#"`))
	for _, c := range []struct {
		bytes, asked int
		answer       bool
		rule         string
	}{{100, 0, false, "/tools/t"}, {200_000, 1, true, "/tools/t"}, {200_000, 1, false, policy.RuleNotJudged}} {
		req, asked := textCall(strings.Repeat("a", c.bytes)), 0
		req.Costly = func() bool { asked++; return c.answer }
		if d := p.Evaluate(req, friday()); asked != c.asked || d.Rule != c.rule || (d.Effect == policy.Deny) != (c.rule == policy.RuleNotJudged) {
			t.Errorf("%+v: asked %d times, and got %+v", c, asked, d)
		}
	}
}

func TestDoneStopsADecisionSoon(t *testing.T) {
	done := make(chan struct{})
	req := textCall(noise(20_000, "a", "b"))
	req.Done, req.Costly = done, func() bool { close(done); return true }
	d, spent := spend(compile(t, forbidding(50, "args.a", "regex", `"a[ab]{30}#"`)), req)
	if d.Effect != policy.Deny || d.Rule != policy.RuleNotJudged || spent > policy.MaxWork/200 {
		t.Errorf("got %+v after %d units", d, spent)
	}
}

func TestTheNamesOfAListShareABudget(t *testing.T) {
	list := func(pattern string) (shown int, last policy.Decision) {
		p, budget := compileStored(t, `{"version":"1","default":"deny","tools":{`+joined(10_000, `"`+pattern+`":{}`)+`}}`), new(policy.Budget)
		for i := range 20_000 {
			if last = p.Listing(policy.Request{Name: "t" + strconv.Itoa(i) + "_" + strings.Repeat("x", 200), Budget: budget}); last.Effect == policy.Allow {
				shown++
			}
		}
		return shown, last
	}
	if shown, last := list("t#_*"); shown != 10_000 || last.Rule != "(default deny)" {
		t.Errorf("%d were shown, and the last is %+v", shown, last)
	}
	// A pattern with a star at each end has to be tried on every name.
	if shown, last := list("*t#_*"); shown == 0 || shown > 1000 || last.Rule != policy.RuleTooCostly {
		t.Errorf("%d were shown, and the last is %+v", shown, last)
	}
}

func TestRecordingIsBounded(t *testing.T) {
	key := strings.Repeat("k", 30_000)
	for name, c := range map[string]struct{ paths, args string }{
		"a long key above many": {`"args.` + key + `.x"`, `{"` + key + `":{` + joined(50_000, `"#":0`) + `}}`},
		"many arguments":        {`"args"`, `{` + joined(100_000, `"#":0`) + `}`},
	} {
		p, args := compileStored(t, withSections(`"record":[`+c.paths+`]`)), []byte(c.args)
		var recorded []byte
		if total, _ := allocated(func() { recorded = p.Recorded(args) }); total > 40<<20 || !strings.HasPrefix(string(recorded), `{"args":{},"not_kept":["args`) {
			t.Errorf("%s: %.60s after allocating %d bytes", name, recorded, total)
		}
	}
}
