package trial_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
)

const guarded = `all_tools: {deny_if: [{conditions: [{path: args, op: detect, value: secret}]}]}
results: {redact: [secret, {name: employee, regex: 'EMP-\d+'}], block: private_key}
tools:
  small: {results: {max_bytes: 60}}
  find: {mark: [{name: v, for: 1h, after: success, per: [result.id]}]}
  use: {require: [{conditions: [{marked: v, per: [args.id]}]}]}`

func TestFindsAndWhatTheAgentSees(t *testing.T) {
	for _, mode := range []string{"enforce", "shadow"} {
		assertPassed(t, mode, run(t, parse(t, "mode: "+mode+"\n"+guarded), `cases:
  - {tool: t, args: {a: ["{{secret}}"], "{{ Secret }}": 1}, expect: deny, found: {secret: 2}}
  - {tool: t, args: {a: "{{name}}"}, result_text: "{{name}}", expect: allow, found: [], sees: "{{name}}"}
  - {tool: t, result_text: "a={{secret}}\nb=EMP-1", expect: allow, found: [secret, employee], sees: "a=[redacted:secret]\nb=[redacted:employee]"}
  - {tool: t, result: {k: "{{secret}}", n: 42}, expect: allow, never_sees: "{{secret}}", sees: [42, k]}
  - {resource: "file:///a", result_text: "{{secret}}", expect: allow, found: secret}
  - {tool: t, result_text: "{{private_key}}", outcome: error, expect: withheld, rule: /results/block, message: a private key}
  - {tool: small, result_text: This takes more than sixty bytes., expect: withheld, rule: /tools/small/results/max_bytes}
  - name: marks see the result once it is inspected
    steps:
      - {tool: find, result: {id: 1, key: "{{private_key}}"}, expect: withheld}
      - {tool: use, args: {id: 1}, expect: deny}
      - {tool: find, result: {id: EMP-1}, expect: allow}
      - {tool: use, args: {id: EMP-1}, expect: deny}
      - {tool: use, args: {id: "[redacted:employee]"}, expect: allow}`))
	}
}

func TestEachDetectorFindsItsPlaceholder(t *testing.T) {
	for _, name := range detect.Names() {
		assertPassed(t, name, run(t, parse(t, "results: {redact: "+name+"}"), fmt.Sprintf(
			`cases: [{tool: t, result_text: "a {{%[1]s}} b", expect: allow, found: {%[1]s: 1}, sees: "a [redacted:%[1]s] b"}]`, name)))
	}
}

func TestABundlesResultsMeetBothPolicies(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a.yaml"), "version: 1\ndefault: allow\ntools: {read: {results: {redact: card, block: iban}}}")
	write(t, filepath.Join(dir, "team.yaml"), "version: 1\ndefault: allow\nmode: shadow\ntools: {a_read: {results: {redact: card, block: email}}}")
	write(t, filepath.Join(dir, "team.test.yaml"), `servers: {a: a.yaml}
cases:
  - {tool: a_read, result_text: "{{card}}", expect: allow, found: {card: 1}, never_sees: "{{card}}"}
  - {tool: a_read, result_text: "{{email}}", expect: withheld, rule: /tools/a_read/results/block}
  - {tool: a_read, result_text: "{{email}} {{iban}}", expect: withheld, rule: /tools/read/results/block, found: [email, iban]}
  - {tool: a_other, result_text: "{{card}}", expect: allow, found: [], sees: "{{card}}"}`)
	results, err := trial.Pair{Policy: filepath.Join(dir, "team.yaml"), Cases: filepath.Join(dir, "team.test.yaml")}.Run()
	if err != nil {
		t.Fatal(err)
	}
	assertPassed(t, "cases", results)
}

func TestEachExpectationOfContentsCanFail(t *testing.T) {
	for text, want := range map[string]string{
		`result_text: "{{secret}}", found: []`:            "expected to find nothing, found secret (1)",
		`result_text: "{{secret}}", found: {secret: 2}`:   "expected to find secret (2), found secret (1)",
		`result_text: "{{secret}} EMP-1", found: secret`:  "found employee (1), secret (1)",
		`result_text: "{{card}}", never_sees: "{{card}}"`: `never to see "{{card}}"`,
		`result_text: "{{secret}}", sees: "{{secret}}"`:   `to see "{{secret}}", got "[redacted:secret]"`,
		`result_text: "{{private_key}}"`:                  "got withheld by /results/block",
	} {
		if got := run(t, parse(t, guarded), "cases: [{tool: t, expect: allow, "+text+"}]")[0].Failure; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if got := run(t, parse(t, ""), "cases: [{tool: t, expect: allow, found: []}]")[0].Failure; !strings.Contains(got, "no detector") {
		t.Errorf("without a detector: got %q", got)
	}
}

func TestExpectationsOfContentsThatCheckNothingAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`expect: allow, sees: a`:                                 "needs a result",
		`expect: deny, never_sees: a`:                            "checks nothing",
		`expect: withheld, result_text: a, never_sees: a`:        "checks nothing",
		`expect: allow, result_text: a, never_sees: "{{card}}"`:  `"{{card}}" is not in the result`,
		`expect: allow, result_text: a, sees: []`:                "is empty",
		`expect: allow, result_text: a, sees: ""`:                "not empty",
		`expect: allow, result_text: a, sees: [redacted:secret]`: "in quotes",
		`expect: allow, found: {secret: 0}`:                      "leave out what is not found",
		`expect: allow, found: [secret, secret]`:                 "give a count",
		`expect: allow, found: true`:                             "must be a list",
		`expect: allow, args: {a: {{secret}}}`:                   "quotes",
	} {
		if _, err := trial.Parse("cases", []byte("cases: [{tool: t, "+text+"}]")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
