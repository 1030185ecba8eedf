package learn_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

const token = "zq8Xw3Lk9Pv2Rt7Ym4Bn6Hd1"

func TestAWeekOfWork(t *testing.T) {
	tr := newTraffic(t, `
version: 1
default: allow
record: [args]
all_tools: {rate_limit: 600/hour}
tools:
  "delete_*": {action: require_approval, reason: Deleting needs a person.}
  refund: {approve_if: [{conditions: [{path: args.amount, op: gt, value: 100, if_absent: true}]}]}`)
	for day := range 5 {
		tr.repeat(12+day, "read_file", `{"path": "/srv/site/src/page%d.html"}`)
		tr.call("bob", "read_file", `{"path": "/srv/docs/a.md", "head": 20}`)
		tr.repeat(3, "fetch", `{"url": "https://docs.example.com/%d", "raw": false}`)
		tr.repeat(2, "refund", `{"order_id": 1%d, "amount": 1%d.5, "currency": "eur", "reason": "broken"}`)
		tr.send("ann", "prompts/get", policy.Request{Kind: policy.Prompt, Name: "review"})
		tr.now = tr.now.Add(24 * time.Hour)
	}
	tr.call("ann", "delete_file", `{"path": "/srv/site/tmp/a.txt"}`)
	for file, asJSON := range map[string]bool{"testdata/week.yaml": false, "testdata/week.jsonc": true} {
		draft, err := tr.draft(0, asJSON)
		if err == nil && *update {
			err = os.WriteFile(file, []byte(draft.Text), 0o600)
		}
		if want, _ := os.ReadFile(file); err != nil || string(want) != draft.Text {
			t.Errorf("%s differs (%v):\n%s", file, err, draft.Text)
		}
	}
}

func TestConditions(t *testing.T) {
	for name, c := range map[string]struct {
		// Each of seen is called ten times.
		seen, allowed, denied []string
	}{
		"a file's folder":     {[]string{`{"path":"/w/a/%d.go"}`}, []string{`{"path":"/w/a/new/x.go"}`}, []string{`{"path":"/w/b.go"}`, `{"path":"/w/a/../b"}`, `{}`}},
		"a folder itself":     {[]string{`{"path":"/w/a"}`}, []string{`{"path":"/w/a/x"}`}, []string{`{"path":"/w"}`}},
		"one file of a home":  {[]string{`{"path":"/home/ann/a.txt"}`}, nil, []string{`{"path":"/home/ann/.ssh/id"}`}},
		"many folders":        {[]string{`{"path":"/w/a/d%d/x.go"}`, `{"path":"/v/b/x.go"}`}, []string{`{"path":"/w/a/other"}`}, []string{`{"path":"/w/b"}`, `{"path":"/v/c"}`}},
		"a drive":             {[]string{`{"path":"C:\\w\\a\\%d.txt"}`}, []string{`{"path":"c:/W/a/x"}`}, []string{`{"path":"C:\\w\\x"}`}},
		"relative paths":      {[]string{`{"filePath":"src/%d.go"}`}, []string{`{"filePath":"src/a/b"}`}, []string{`{"filePath":".env"}`}},
		"a list of paths":     {[]string{`{"paths":["/w/a/%d.go","/w/b"]}`}, []string{`{"paths":["/w/b/c"]}`}, []string{`{"paths":["/w/b","/etc"]}`, `{"paths":[` + strings.Repeat(`"/w/b",`, 10) + `"/w/b"]}`}},
		"text like a path":    {[]string{`{"text":"/giphy"}`, `{"say":"/me waves"}`}, []string{`{"text":"hello","say":"hello"}`}, nil},
		"hosts":               {[]string{`{"url":"https://A.example/%d"}`, `{"url":"http://[::1]:81/"}`}, []string{`{"url":"https://a.example"}`}, []string{`{"url":"https://b.a.example"}`, `{"url":"http://[::1]:82"}`}},
		"too many hosts":      {[]string{`{"url":"https://a%d.example"}`, `{"url":"https://b%d.example"}`}, []string{`{"url":"https://c.example"}`}, nil},
		"a set":               {[]string{`{"o":{"region":"eu-west-1"}}`, `{"o":{"region":"us"}}`}, nil, []string{`{"o":{"region":"ap"}}`}},
		"a flag":              {[]string{`{"dryRun":true}`}, nil, []string{`{"dryRun":false}`, `{}`}},
		"a harmless flag":     {[]string{`{"dryRun":false}`}, []string{`{"dryRun":true}`}, nil},
		"a range":             {[]string{`{"amount":%d.5}`}, []string{`{"amount":21}`, `{"amount":0}`}, []string{`{"amount":21.01}`, `{"amount":-1}`}},
		"a range below zero":  {[]string{`{"delta":-%d}`}, []string{`{"delta":-20}`}, []string{`{"delta":-21}`, `{"delta":1}`}},
		"an optional one":     {[]string{`{"limit":%d}`, `{}`, `{"limit":null}`}, nil, []string{`{"limit":21}`}},
		"ids":                 {[]string{`{"issueNumber":%d,"id":"abc","order":"A-1234","at":1767225600}`}, []string{`{"issueNumber":900,"id":"x","order":"B","at":9767225600}`}, nil},
		"mixed types":         {[]string{`{"size":%d}`, `{"size":"big"}`}, []string{`{"size":900}`}, nil},
		"keys alike":          {[]string{`{"path":"/w/a"}`, `{"Path":"/w/a"}`}, []string{`{"path":"/etc"}`}, nil},
		"the length of texts": {[]string{`{"body":"a %d"}`, `{"body":"b %d"}`, `{"body":"c"}`}, []string{`{"body":"` + strings.Repeat("x", 1000) + `"}`}, []string{`{"body":"` + strings.Repeat("x", 1001) + `"}`, `{"body":["x"]}`}},
		"what poses as who":   {[]string{`{"grant":{"label":"ann"}}`}, []string{`{"grant":{"label":"bob"}}`}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTraffic(t, open)
			for _, args := range c.seen {
				tr.repeat(10, "do", args)
			}
			l := tr.learn()
			for _, call := range tr.calls {
				l.decides(policy.Allow, "do", string(call.request.Args))
			}
			l.decides(policy.Allow, "do", c.allowed...)
			l.decides(policy.Deny, "do", c.denied...)
		})
	}
}

func TestThinEvidenceMakesNoSetOrRange(t *testing.T) {
	tr := newTraffic(t, open)
	tr.repeat(9, "do", `{"mode":"fast","size":%d,"force":false}`)
	tr.repeat(20, "other", `{"mode":"fast"}`)
	tr.repeat(1, "other", `{"mode":"slow"}`)
	l := tr.learn()
	l.decides(policy.Allow, "do", `{"mode":"slow","size":1000,"force":true}`)
	l.decides(policy.Allow, "other", `{"mode":"third"}`)
	l.warns("too little traffic", "30 calls within 1 minute")
	l.warns("fewer than 10 calls", `: "do".`)
}

func TestPlacesThatOnlyFailedCallsNamedAreWarnedOf(t *testing.T) {
	tr := newTraffic(t, open)
	tr.call("ann", "do", `{"path":"/w/a/missing.go","url":"https://a.example"}`).Outcome = "tool_error"
	tr.call("ann", "do", `{"path":"/w/a/x.go","url":"https://a.example"}`)
	tr.call("ann", "do", `{"path":"/w/a/gone.go","url":"https://a.example"}`).Outcome = "tool_error"
	tr.call("ann", "do", `{"path":"/srv/keys/a.pem","url":"https://b.example"}`).Outcome = "tool_error"
	tr.learn().warns("failed at the server", `allows: "/srv/keys" for "do", "b.example" for "do".`)
}

func TestNothingPrivateIsCopied(t *testing.T) {
	tr := newTraffic(t, open)
	tr.repeat(20, "do", `{"password":"hunter","apiKey":{"part":"swordfish"},"session":"`+token+`","query":"divorce","to":["annika"],"whom":"ann@example.com",
		"pin":4711,"`+token+`":1,"path":"/w/`+token+`/a.txt","file":"/mail/ann@example.com/1.eml","url":"https://a.example/reset?t=`+token+`"}`)
	for _, uri := range []string{"https://a.example/doc?sig=sesame", "mail://box/ann@example.com", "db://ann:sesame@host/t", "file:///w/" + token + ".txt", "x://*/?sesame"} {
		tr.send("ann", "resources/read", policy.Request{Kind: policy.Resource, Name: uri})
	}
	l := tr.learn()
	l.lacks("hunter", "swordfish", token, "divorce", "annika", "ann@", "4711", "reset", "sesame")
	l.decides(policy.Allow, "do", string(tr.calls[0].request.Args))
	l.lists(true, policy.Resource, "https://a.example/doc?sig=sesame", "mail://box/ann@example.com")
	l.lists(false, policy.Resource, "https://a.example/other")
}

func TestValuesThatWereNotKept(t *testing.T) {
	tr := newTraffic(t, "{version: 1, default: allow}")
	tr.repeat(10, "read", `{"path":"/secret/a.txt"}`)
	l := tr.learn()
	l.warns("No values were recorded", `"read"`, "record: [args]")
	l.lacks("\nrecord:")

	tr.push("main", "{version: 1, default: allow, record: [args.path]}")
	tr.repeat(10, "read", `{"path":"/w/a.txt"}`)
	tr.repeat(10, "write", `{"path":"/w/a.txt","mode":"add"}`)
	l = tr.learn()
	l.warns(`Some calls of "read" kept no values`, "2026-03-02T09:00:09.001Z")
	l.decides(policy.Allow, "read", `{"path":"/secret/a.txt"}`)
	l.decides(policy.Allow, "write", `{"path":"/w/b.txt","mode":"other"}`)
	l.decides(policy.Deny, "write", `{"path":"/secret/a.txt"}`)
	if kept := string(l.Policy.Recorded([]byte(`{"path":"/a","mode":"b"}`))); kept != `{"args":{"path":"/a"},"not_kept":["args.mode"]}` {
		t.Errorf("it keeps %s", kept)
	}
}

func TestLimitsComeFromOneGrantsPeak(t *testing.T) {
	tr := newTraffic(t, "{version: 1, default: allow, tools: {low: {rate_limit: 8/minute}, high: {rate_limit: 500/minute}}}")
	for range 7 {
		for _, tool := range []string{"free", "low", "high"} {
			tr.call("ann", tool, "{}")
			tr.call("bob", tool, "{}")
		}
	}
	// These waited for a person, and so count in the next minute, with the two that are made then.
	for range 3 {
		tr.call("ann", "waits", "{}").WaitMs = 60_000
	}
	tr.now = tr.now.Add(time.Minute)
	tr.repeat(2, "waits", "{}")
	tr.repeat(3, "free", "{}")
	tr.now = tr.now.Add(25 * time.Hour)
	tr.repeat(1, "rare", "{}")
	l := tr.learn()
	for tool, want := range map[string]string{"free": "14/minute 20/day", "low": "8/minute 14/day", "high": "14/minute 14/day", "waits": "10/minute 10/day", "rare": "5/minute 5/day"} {
		if got := strings.Join(l.limits(tool, "{}"), " "); got != want {
			t.Errorf("%s: %s, want %s", tool, got, want)
		}
	}
}

func TestRefusedCallsTeachNothing(t *testing.T) {
	tr := newTraffic(t, `{version: 1, default: deny, record: [args], tools: {ask: {action: require_approval},
		read: {rate_limit: 4/minute, deny_if: [{conditions: [{path: args.path, op: under, value: [/etc], if_absent: true}]}]}}}`)
	tr.declines = true
	tr.repeat(1, "ask", "{}")
	tr.repeat(1, "unnamed", "{}")
	tr.repeat(1, "read", `{"path":"/etc/ssl/a.pem"}`)
	if _, err := tr.draft(0, false); !problem.Invalid.Is(err) || !strings.Contains(err.Error(), "refused 3 calls") {
		t.Fatalf("from refusals alone: %v", err)
	}
	tr.repeat(4, "read", `{"path":"/w/a/x.txt"}`)
	tr.repeat(40, "read", `{"path":"/w/b/x.txt"}`)
	tr.push("main", open)
	tr.call("ann", "failed", "{}").Outcome = audit.Failed
	l := tr.learn()
	l.lists(false, policy.Tool, "ask", "unnamed", "failed")
	l.decides(policy.Deny, "read", `{"path":"/etc/ssl/a.pem"}`, `{"path":"/w/b/x.txt"}`)
	if got := l.limits("read", `{"path":"/w/a"}`); !slices.Equal(got, []string{"8/minute"}) || l.Calls != 4 || l.LeftOut != 44 {
		t.Errorf("%v from %d calls, without %d", got, l.Calls, l.LeftOut)
	}
}

func TestShadowModesDefaultIsLearntFromAndItsRulesAreNot(t *testing.T) {
	tr := newTraffic(t, `{version: 1, default: deny, mode: shadow, record: [args], hide: [secret], tools: {drop: {action: deny}, pay: {action: require_approval}},
		all_tools: {deny_if: [{conditions: [{path: args.path, op: under, value: [/etc], if_absent: false}]}]}}`)
	for _, tool := range []string{"drop", "DROP", "secret", "pay"} {
		tr.repeat(1, tool, "{}")
	}
	tr.repeat(1, "read", `{"path":"/w/a/x.txt"}`)
	tr.repeat(1, "read", `{"path":"/etc/ssl/a.pem"}`) // Its record says only that the default would refuse it.
	l := tr.learn()
	l.lists(false, policy.Tool, "drop", "DROP", "secret")
	l.decides(policy.Allow, "read", `{"path":"/w/a/y.txt"}`)
	l.decides(policy.Approval, "pay", "{}")
	l.lacks("/etc/ssl", "mode: shadow")
	l.warns("Shadow mode's default", `"read"`)
	l.warns("2 calls", "in shadow mode", "/tools/drop/action", "(hidden)")
	l.warns("2 calls", "refuses today", "DROP (ambiguous name)", "/all_tools/deny_if/args.path-under")
}

func TestNoApprovalIsLifted(t *testing.T) {
	const large = "{approve_if: [{conditions: [{path: args.amount, op: gt, value: 100, if_absent: false}]}]}"
	tr := newTraffic(t, "{version: 1, default: allow, record: [args], tools: {was: {action: require_approval}, declined: "+large+", still: "+large+"}}")
	tr.repeat(1, "was", "{}")
	tr.repeat(1, "now", "{}")
	tr.repeat(1, "never_met", `{"amount":5}`)
	tr.repeat(1, "still", `{"amount":500}`)
	tr.repeat(1, "declined", `{"amount":5}`)
	tr.declines = true
	tr.repeat(1, "declined", `{"amount":500}`)
	tr.repeat(1, "elsewhere", "{}")
	tr.push("main", `{version: 1, default: allow, include: [{name: base, tools: {"now*": {action: require_approval}}}], tools: {never_met: `+large+", still: "+large+"}}")
	tr.push("unused", "{version: 1, default: allow, tools: {elsewhere: {action: require_approval}}}")
	l := tr.learn()
	for _, tool := range []string{"was", "now", "never_met", "still", "declined"} {
		l.decides(policy.Approval, tool, `{"amount":500}`)
	}
	l.decides(policy.Allow, "never_met", `{"amount":5}`)
	l.decides(policy.Allow, "still", `{"amount":5}`)
	l.lists(false, policy.Tool, "now_more")
	l.warns(`"elsewhere" in policy unused`)
}

func TestGrantsUnderDifferentPolicies(t *testing.T) {
	const both = `{conditions: [{path: args.force, op: eq, value: true, if_absent: false}]}`
	const large = "approve_if: [{conditions: [{path: args.amount, op: gt, value: 100, if_absent: false}]}]"
	tr := newTraffic(t, "{version: 1, default: allow, record: [args], all_tools: {deny_if: ["+both+"]}}")
	tr.push("careful", `{version: 1, default: allow, record: [args], all_tools: {deny_if: [`+both+`]},
		tools: {pay: {`+large+`}, tip: {`+large+`}, send: {deny_if: [{conditions: [{path: args.all, op: exists}]}]}}}`)
	tr.grants["bob"] = "careful"
	tr.call("ann", "pay", `{"amount":5}`)
	tr.call("ann", "tip", `{"amount":"plenty"}`)
	tr.call("ann", "send", `{"all":1}`)
	tr.call("bob", "send", `{}`)
	l := tr.learn()
	l.decides(policy.Allow, "pay", `{"amount":5}`)
	l.decides(policy.Approval, "pay", `{"amount":500}`)
	l.decides(policy.Approval, "tip", `{"amount":"plenty"}`)
	l.decides(policy.Allow, "send", `{"all":1}`)
	l.decides(policy.Deny, "send", `{"force":true}`)
	l.warns("different policies (careful, main)")
	l.warns("were not kept", `"/tools/send/deny_if" of policy careful`)
}

func TestTwoPoliciesCountsAreNotJoined(t *testing.T) {
	const limit = "{limits: [{counter: c, window: hour, max: 3, scope: policy}]}"
	tr := newTraffic(t, "{version: 1, default: allow, tools: {read: "+limit+"}}")
	tr.push("second", "{version: 1, default: allow, tools: {write: "+limit+"}}")
	tr.grants["bob"] = "second"
	for range 3 {
		tr.call("ann", "read", "{}")
		tr.call("bob", "write", "{}")
	}
	l := tr.learn()
	if got := fmt.Sprint(l.limits("read", "{}"), l.limits("write", "{}")); got != "[6/minute 3/hour] [6/minute]" {
		t.Errorf("the limits are %s", got)
	}
	l.warns("were not kept", `"/tools/write/limits" of policy second`)
}

func TestTodaysRestrictionsAreKept(t *testing.T) {
	tr := newTraffic(t, open)
	for _, tool := range []string{"read_private", "mail", "write_a", "write_b", "removed"} {
		tr.repeat(1, tool, "{}")
		tr.now = tr.now.Add(time.Minute)
	}
	tr.send("ann", "prompts/get", policy.Request{Kind: policy.Prompt, Name: "secret"})
	tr.push("main", `
version: 1
default: allow
hide: [removed]
all_tools: {require: [{conditions: [{during: {days: mon-fri}}]}]}
tools:
  read_private: {mark: [{name: private, for: 1m}]}
  mail: {deny_if: [{conditions: [{marked: private}]}]}
  "write_*": {rate_limit: {max: 3, window: minute, sliding: true}, except: [write_b]}
prompts: {rules: {secret: {mark: [{name: private, for: 1m}]}}}`)
	l := tr.learn()
	for _, want := range []string{
		`"all_tools":{"require":[{"conditions":[{"during":{"days":"mon-fri"}}]}]}`, `"deny_if":[{"conditions":[{"marked":"private"}]}]`,
		`"read_private":{"rate_limit":{"max":5,"window":"minute"},"mark":[{"name":"private"`, `"rules":{"secret":{"mark":[{"name":"private"`,
		`"write_a":{"limits":[{"counter":"write_*","window":"minute","max":3,"sliding":true}]}`, `"write_b":{"rate_limit":{"max":5,"window":"minute"}}`,
	} {
		if !strings.Contains(string(l.JSON), want) {
			t.Errorf("it lacks %s:\n%s", want, l.JSON)
		}
	}
	l.lists(false, policy.Tool, "removed", "write_c")
	l.warns("refuses today", "removed (hidden)")
}

func TestAPromptsRuleIsKeptForItsOtherSpellings(t *testing.T) {
	tr := newTraffic(t, "{version: 1, default: allow, prompts: {rules: {secret: {mark: [{name: private, for: 1h}]}}}}")
	call := tr.send("ann", "prompts/get", policy.Request{Kind: policy.Prompt, Name: "SECRET"})
	if d := tr.learn().Policy.Evaluate(call.request, tr.now); len(d.Marking.Set) != 1 {
		t.Errorf("%v by %s sets %v, want the mark of today", d.Effect, d.Rule, d.Marking.Set)
	}
}

func TestAMarkThatAnotherServerSetsIsKeptWithItsWarning(t *testing.T) {
	tr := newTraffic(t, open)
	tr.repeat(1, "deploy", "{}")
	tr.push("main", "{version: 1, default: allow, tools: {deploy: {require: [{conditions: [{marked: tested}]}]}}}")
	draft, err := tr.draft(0, false)
	if err != nil {
		t.Fatal(err)
	}
	l := learnt{draft, parse(t, draft.Text), t}
	l.lists(true, policy.Tool, "deploy")
	l.decides(policy.Deny, "deploy", "{}")
	l.warns("kept from today", "never set")
}

func TestLearningAgainChangesNothing(t *testing.T) {
	tr := newTraffic(t, open)
	tr.repeat(12, "do", `{"path":"/w/a/%d.txt","size":%d}`)
	tr.now = tr.now.Add(2 * time.Hour)
	tr.repeat(1, "do", `{"path":"/w/b"}`)
	first := tr.learn()
	tr.push("main", first.LearntPolicy.Text)
	if again := tr.learn(); string(again.JSON) != string(first.JSON) {
		t.Errorf("first %s\nthen %s", first.JSON, again.JSON)
	}
}

func TestNamesStayNames(t *testing.T) {
	tr := newTraffic(t, open)
	kept := []string{"a: b #c", "<<", "null", "- x", `q"uo'te`, "Get", "get", "é", "a // b", "get-hour"}
	left := []string{"*", "get_*", "a\ntools: {}", "\x1b[2J", " padded", "a|b", "all_tools", "e\u0301", "\u202ex", "\u3164", "", strings.Repeat("long", 60)}
	for _, tool := range slices.Concat(kept, left) {
		tr.repeat(1, tool, "{}")
		tr.now = tr.now.Add(time.Minute * 10)
	}
	l := tr.learn()
	l.lists(true, policy.Tool, kept...)
	l.lists(false, policy.Tool, append(left, "get_secret", "padded")...)
	l.lacks("\x1b", "\u202e", "\u3164")
	l.warns("12 calls", "cannot stand in a policy", `"get_*"`)
	l.warns("look alike", `"Get", "get"`)
	if asJSON, err := tr.draft(0, true); err != nil || string(parse(t, asJSON.Text).JSON) != string(l.JSON) {
		t.Errorf("as JSON (%v): %s", err, asJSON.Text)
	}
}

func TestPromptsResourcesAndMethods(t *testing.T) {
	tr := newTraffic(t, `{version: 1, default: deny, prompts: {allow: ["*"]}, methods: {allow: ["*"]},
		resources: {allow: ["db://*", "file:///docs/*.md"], deny: ["db://rows/secret"]}}`)
	long := "file:///docs/" + strings.Repeat("a b ", 60) + ".md"
	tr.send("ann", "completion/complete", policy.Request{Kind: policy.Prompt, Name: "git:commit"})
	tr.send("ann", "completion/complete", policy.Request{Kind: policy.ResourceTemplate, Name: "db://t/{id}{?x}"})
	tr.send("ann", "subscriptions/listen", policy.Request{Kind: policy.Resource, Name: "db://feed/a"})
	tr.send("ann", "resources/subscribe", policy.Request{Kind: policy.Resource, Name: "db://feed/b"})
	tr.send("ann", "resources/read", policy.Request{Kind: policy.Resource, Name: long})
	tr.send("ann", "acme/reindex", policy.Request{Kind: policy.Method, Name: "acme/reindex"})
	for i := range 600 {
		tr.send("ann", "resources/read", policy.Request{Kind: policy.Resource, Name: fmt.Sprint("db://rows/", i)})
	}
	l := tr.learn()
	l.lists(true, policy.Prompt, "git:commit")
	l.lists(true, policy.Method, "acme/reindex")
	l.lists(true, policy.Resource, "db://t/{id}{?x}", "db://feed/a", "db://feed/b", long, "db://rows/999")
	l.lists(false, policy.Resource, "db://feed/c", "db://rows/secret", "file:///docs/a.env")
	l.lists(false, policy.Prompt, "other")
	l.lacks("db://rows/1")
	l.warns("only its first resource")
}

func TestWhatAnAgentCanMakeItHoldIsBounded(t *testing.T) {
	tr := newTraffic(t, open)
	for i := range 520 {
		tr.call("ann", fmt.Sprint("tool", i), `{"a":1,"b":{"c":[1],"d":2}}`)
	}
	run, err := tr.run(0)
	if err != nil || len(run.Uses) != 500 || run.Arguments != 1500 {
		t.Fatalf("%d names and %d arguments: %v", len(run.Uses), run.Arguments, err)
	}
	tr.learn().warns("20 calls beyond the first 500 names")

	c := tr.call("ann", "tool0", `{"b":{"c":[`+strings.Repeat("1,", 30_000)+`1]}}`)
	for range 10 {
		if stop, err := run.Add(c.replayed(), "main"); stop && err == nil {
			return
		}
	}
	t.Error("the run never tires")
}
