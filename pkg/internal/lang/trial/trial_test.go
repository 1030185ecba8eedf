package trial_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const root = "../../../.."

func run(t *testing.T, file *source.File, text string) []trial.Result {
	t.Helper()
	cases, err := trial.Parse("cases", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var results []trial.Result
	for _, c := range cases {
		results = append(results, c.Run(file.Policy))
	}
	return results
}

func assertPassed(t *testing.T, where string, results []trial.Result) {
	t.Helper()
	for _, r := range results {
		if r.Failure != "" {
			t.Errorf("%s:%d: %s: %s", where, r.Line, r.Name, r.Failure)
		}
	}
}

func readyPolicies(t *testing.T) []trial.Pair {
	t.Helper()
	pairs, err := trial.Find(filepath.Join(root, "policies"))
	files, _ := filepath.Glob(filepath.Join(root, "policies", "*.json"))
	if err != nil || len(pairs) != len(files)-1 {
		t.Fatalf("every file but the schema needs cases: %v, %v", pairs, err)
	}
	return pairs
}

func TestReadyPolicies(t *testing.T) {
	for _, pair := range readyPolicies(t) {
		results, err := pair.Run()
		if err != nil {
			t.Fatal(err)
		}
		assertPassed(t, pair.Cases, results)
		if file, _ := source.ReadFile(pair.Policy); len(file.Warnings) > 0 {
			t.Error(file.Warnings)
		}
	}
}

func TestEachExpectationCanFail(t *testing.T) {
	file, err := source.Parse([]byte(`{"version":1,"default":"deny","tools":{
		"t":{"limits":[{"counter":"c","window":"month","max":1,"scope":"session"}]},"ask":{"action":"require_approval","rate_limit":"1/total"}}}`), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`{tool: t, expect: deny}`:                              "expected deny, got allow by /tools/t",
		`{tool: t, times: 2, expect: allow}`:                   "call 2 of 2: expected allow, got limited",
		`{tool: t, expect: allow, rule: /x}`:                   "expected the rule /x",
		`{tool: u, expect: deny, message: hello}`:              `expected a message with "hello"`,
		`{tool: u, expect: deny, listed: true}`:                "expected listed",
		`{tool: ask, approved: true, times: 2, expect: allow}`: "call 2 of 2",
		`{steps: [{tool: t, session: a, expect: allow}, {tool: t, session: b, expect: allow}, {tool: t, session: a, at: 2026-07-01T00:00:00Z, expect: allow}, {tool: u, expect: allow}]}`: "got deny",
	} {
		if got := run(t, file, "cases: ["+text+"]")[0].Failure; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestACallAboveAWholeLimitIsLimitedBeforeItIsApproved(t *testing.T) {
	file, err := source.Parse([]byte(`{"version":1,"default":"deny","tools":{
		"pay":{"action":"require_approval","limits":[{"counter":"c","window":"day","max":10,"increment_from":"args.n"}]}}}`), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	assertPassed(t, "pay", run(t, file, `cases:
  - {tool: pay, args: {n: 10}, expect: approval}
  - {tool: pay, args: {n: 11}, expect: limited, rule: /tools/pay/limits/c}`))
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	file, err := source.Parse([]byte(`{"version":1,"default":"deny","tools":{"t":{"rate_limit":"2/day"}}}`), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	assertPassed(t, "cases", run(t, file, `cases: [{steps: [
		{tool: t, at: 2026-06-02, times: 2.0, expect: allow}, {tool: t, at: "2026-06-02 23:59", expect: limited},
		{tool: t, at: "2026-06-03T01:59:00+0200", expect: limited}, {tool: t, at: "2026-06-03 00:00:00Z", expect: allow}]}]`))
}

func TestCasesThatCheckNothingAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`cases: []`:                                                 `no "cases"`,
		`cases: [{steps: []}]`:                                      "no steps",
		`cases: [{tool: t}]`:                                        `needs "expect"`,
		`cases: [{expect: deny}]`:                                   "exactly one of",
		`cases: [{tool: t, expect: deny, arg: {}}]`:                 `did you mean "args"?`,
		`cases: [{tool: t, expect: deny, times: 0}]`:                "whole number",
		`cases: [{tool: t, expect: deny, times: 1.5}]`:              "whole number",
		`cases: [{tool: t, expect: deny, at: 01/02/2026}]`:          "must be a time",
		`cases: [{tool: t, expect: deny, after: soon}]`:             "duration",
		`cases: [{tool: t, expect: deny, args: {a: 1, a: 2}}]`:      "repeats a key",
		`cases: [{expect: deny, steps: [{tool: t, expect: deny}]}]`: "unknown key",
	} {
		if _, err := trial.Parse("cases", []byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
