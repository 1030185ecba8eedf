package replay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func draftWith(t *testing.T, sections string) replay.Draft {
	t.Helper()
	file, err := source.Parse([]byte("version: 1\ndefault: allow\n"+sections), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return replay.Draft{Policy: file.Policy}
}

func allowedCall(tool string) replay.Call {
	return replay.Call{Record: audit.Record{
		Time: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), Grant: "g", Method: "tools/call", Tool: tool,
		Decision: audit.Allow, Rule: "(default allow)", Outcome: "ok", Relayed: true,
	}}
}

func TestDetectInAReplay(t *testing.T) {
	draft := draftWith(t, `all_tools: {except: [free], deny_if: [{conditions: [{path: args, op: detect, value: secret}]}]}
tools: {free: {deny_if: [{conditions: [{path: args.password, op: exists, value: true}]}]}}
resources: {rules: {"*": {deny_if: [{conditions: [{path: args, op: detect, value: secret}]}]}}}`)
	keep := func(c *replay.Call, value string) { c.Kept = fmt.Appendf(nil, `{"args":{"a":%q}}`, value) }
	refuse := func(c *replay.Call, found, kept string) {
		c.Decision, c.Outcome, c.Rule, c.Found = audit.Deny, audit.Refused, "/all_tools/deny_if/args-detect", map[string]int{found: 1}
		keep(c, kept)
	}
	for name, c := range map[string]struct {
		change func(*replay.Call)
		want   audit.Disposition
	}{
		"no arguments":         {func(*replay.Call) {}, audit.Allow},
		"a harmless value":     {func(c *replay.Call) { keep(c, "hello") }, audit.Allow},
		"a secret":             {func(c *replay.Call) { keep(c, madeup.AWSKey()) }, audit.Deny},
		"only names":           {func(c *replay.Call) { c.Args = []string{"a"} }, "undetermined"},
		"a part":               {func(c *replay.Call) { c.Kept = []byte(`{"args":{"a":{}},"not_kept":["args.a.b"]}`) }, "undetermined"},
		"a concealed tool":     {func(c *replay.Call) { c.Tool = "[redacted]" }, "undetermined"},
		"a concealed argument": {func(c *replay.Call) { c.Tool, c.Args = "free", []string{"[redacted:word]"} }, "undetermined"},
		"a concealed URI":      {func(c *replay.Call) { c.Method, c.Tool = "resources/read", "a://b/[redacted:secret]" }, "undetermined"},
		"a find in an answer":  {func(c *replay.Call) { refuse(c, "secret", "hello") }, "undetermined"},
		"a detector dropped":   {func(c *replay.Call) { refuse(c, "card", madeup.Value(detect.Card)) }, audit.Allow},
		"an answer":            {func(c *replay.Call) { c.Method, c.Tool = audit.AnswerMethod, "" }, ""},
		"a task's result":      {func(c *replay.Call) { c.Method, c.Tool, c.FollowUp = "tasks/result", "tasks/result", true }, ""},
	} {
		call := allowedCall("send")
		c.change(&call)
		if got, rule := replay.New(time.Time{}, time.Time{}).Judge(draft, call); got != c.want {
			t.Errorf("%s: got %q by %s, want %q", name, got, rule, c.want)
		}
	}
}

func TestASuccessThatResultsMayWithholdIsInDoubt(t *testing.T) {
	const marks = "\ntools: {test: {mark: [{name: m, for: 1h, after: success}]}, deploy: {require: [{conditions: [{marked: m}]}]}}"
	for _, c := range []struct {
		results string
		outcome audit.Outcome
		want    audit.Disposition
	}{
		{"", "ok", audit.Allow},
		{"", "withheld", "undetermined"},
		{"results: {redact: secret}", "ok", audit.Allow},
		{"results: {block: secret}", "ok", "undetermined"},
		{"results: {max_bytes: 100}", "ok", "undetermined"},
	} {
		draft, run := draftWith(t, c.results+marks), replay.New(time.Time{}, time.Time{})
		test, deploy := allowedCall("test"), allowedCall("deploy")
		if test.Outcome, deploy.Time = c.outcome, test.Time.Add(time.Minute); c.outcome == "withheld" {
			test.WithheldBy = "/results/block"
		}
		run.Judge(draft, test)
		if got, _ := run.Judge(draft, deploy); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
		if want := c.results != "" || c.outcome != "ok"; run.Report().ResultsLeftOut != want {
			t.Errorf("%+v: the report must say that results were left out: %t", c, want)
		}
	}
}
