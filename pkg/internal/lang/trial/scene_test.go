package trial_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/trial"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func parse(t *testing.T, sections string) *source.File {
	t.Helper()
	file, err := source.Parse([]byte("version: 1\ndefault: allow\n"+sections), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestMarksCarryFromStepToStep(t *testing.T) {
	assertPassed(t, "cases", run(t, parse(t, `tools:
  long: {mark: [{name: m, for: 1h}]}
  short: {mark: [{name: m, for: 1m}]}
  once: {mark: [{name: m, for: 1m}], rate_limit: 1/total}
  ask: {action: require_approval, mark: [{name: m, for: 1h}]}
  wash: {unmark: [{name: m, after: success}]}
  anew: {unmark: [{name: m, after: success}], mark: [{name: m, for: 1m}]}
  send: {deny_if: [{conditions: [{marked: m}]}]}
  see: {mark: [{name: v, for: 1h, after: success, per: [args.id]}]}
  glance: {mark: [{name: v, for: 1m, after: success, per: [args.id]}]}
  find: {mark: [{name: v, for: 1h, after: success, per: ["result.ids[*]"]}]}
  use: {require: [{conditions: [{marked: v, per: [args.id]}]}]}`), `cases:
  - {name: never shorter, steps: [{tool: long, expect: allow}, {tool: short, expect: allow}, {tool: send, after: 59m, expect: deny}]}
  - {name: cleared and then set, steps: [{tool: long, expect: allow}, {tool: anew, expect: allow}, {tool: send, expect: deny}, {tool: send, after: 1m, expect: allow}]}
  - {name: limited, steps: [{tool: once, expect: allow}, {tool: once, after: 1m, expect: limited}, {tool: send, expect: allow}]}
  - {name: approved, steps: [{tool: ask, expect: approval}, {tool: send, expect: allow}, {tool: ask, approved: true, expect: allow}, {tool: send, expect: deny}]}
  - name: only a success clears
    steps:
      - {tool: long, outcome: unreachable, expect: allow}
      - {tool: wash, outcome: error, expect: allow}
      - {tool: wash, mcp_result: {content: [], isError: true}, expect: allow}
      - {tool: wash, mcp_result: {content: [], isError: "true"}, expect: allow}
      - {tool: wash, mcp_result: {content: [], IsError: true}, expect: allow}
      - {tool: wash, mcp_result: {resultType: input_required}, expect: allow}
      - {tool: send, expect: deny}
      - {tool: wash, expect: allow}
      - {tool: send, expect: allow}
  - name: the spelling that lasts longer
    steps:
      - {tool: see, args: {id: a}, expect: allow}
      - {tool: glance, args: {id: A}, expect: allow}
      - {tool: use, args: {id: a}, expect: allow}
      - {tool: see, args: {id: A}, after: 1s, expect: allow}
      - {tool: use, args: {id: a}, expect: deny, message: letter case}
  - name: results
    steps:
      - {tool: find, result: {ids: [1]}, outcome: error, expect: allow}
      - {tool: find, result: {ids: [2, {}]}, expect: withheld, message: could not be set}
      - {tool: find, mcp_result: {content: [], structuredContent: {ids: [3]}}, expect: allow}
      - {tool: use, args: {id: 1}, expect: deny}
      - {tool: use, args: {id: 2}, expect: deny}
      - {tool: use, args: {id: 3}, expect: allow}`))
}

func TestWhoSharesAMarkOrACount(t *testing.T) {
	others := []string{`grant: a, person: ann@x.org, session: t`, `grant: b, person: ANN@x.org`, `person: bob@x.org`, `grant: c`}
	for scope, shared := range map[string]int{"session": 0, "grant": 1, "person": 2, "global": 4} {
		file := parse(t, strings.ReplaceAll(`tools:
  read: {mark: [{name: m, for: 1h, scope: S}], limits: [{counter: c, window: day, max: 1, scope: S}]}
  send: {deny_if: [{conditions: [{marked: m, scope: S}]}]}`, "S", scope))
		for i, other := range others {
			send, read := "allow", "allow"
			if i < shared {
				send, read = "deny", "limited"
			}
			assertPassed(t, scope+" and "+other, run(t, file, fmt.Sprintf(`cases: [{steps: [
				{tool: read, grant: a, person: ann@x.org, session: s, expect: allow}, {tool: send, %[1]s, expect: %[2]s}, {tool: read, %[1]s, expect: %[3]s}]}]`, other, send, read)))
		}
	}
}

func TestACasesCallerHoldsForItsSteps(t *testing.T) {
	assertPassed(t, "cases", run(t, parse(t, `tools:
  sre: {require: [{conditions: [{path: caller.groups, op: contains_item, value: sre}]}]}
  me: {require: [{conditions: [{path: args.is, op: eq, value_from: caller.label}]}]}`), `cases:
  - {person: ann@x.org, groups: sre, steps: [{tool: sre, expect: allow}, {tool: sre, groups: [], expect: deny}, {tool: sre, person: bob@x.org, expect: deny}]}
  - {tool: me, args: {is: agent}, expect: allow}
  - {tool: me, person: ann@x.org, args: {is: ann@x.org}, expect: allow}
  - {tool: me, person: ann@x.org, grant: g, args: {is: g}, expect: allow}
  - {tool: me, grant: g, label: bot, args: {is: bot}, expect: allow}`))
}

func TestAnOutcomeDecidesTheRefund(t *testing.T) {
	file := parse(t, `tools:
  calls: {limits: [{counter: calls, window: hour, max: 1, sliding: true}]}
  sums: {limits: [{counter: sums, window: hour, max: 5, sliding: true, increment_from: args.n}]}`)
	for outcome, next := range map[string][2]string{
		"success": {"limited", "limited"}, "error": {"limited", "limited"}, "timeout": {"limited", "limited"},
		"declined": {"limited", "allow"}, "input_required": {"limited", "allow"}, "unreachable": {"allow", "allow"},
	} {
		for i, tool := range []string{"calls", "sums"} {
			assertPassed(t, outcome, run(t, file, fmt.Sprintf(`cases: [{steps: [
				{tool: %[1]s, args: {n: 5}, outcome: %[2]s, expect: allow}, {tool: %[1]s, args: {n: 5}, expect: %[3]s}]}]`, tool, outcome, next[i])))
		}
	}
}

func TestShadowModeHasMarksOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	const both = "tools: {'*read': {mark: [{name: m, for: 1h}]}, '*send': {deny_if: [{conditions: [{marked: m}]}]}}"
	write(t, filepath.Join(dir, "live.yaml"), "version: 1\ndefault: allow\n"+both)
	write(t, filepath.Join(dir, "trying.yaml"), "version: 1\ndefault: allow\nmode: shadow\n"+both)
	write(t, filepath.Join(dir, "team.yaml"), "version: 1\ndefault: allow\n")
	write(t, filepath.Join(dir, "team.test.yaml"), `servers: {a: live.yaml, b: trying.yaml}
cases:
  - steps: [{tool: a_read, expect: allow}, {tool: b_send, expect: allow}, {tool: a_send, expect: deny}]
  - steps: [{tool: b_read, expect: allow}, {tool: a_send, expect: allow}, {tool: b_send, expect: deny}]`)
	results, err := trial.Pair{Policy: filepath.Join(dir, "team.yaml"), Cases: filepath.Join(dir, "team.test.yaml")}.Run()
	if err != nil {
		t.Fatal(err)
	}
	assertPassed(t, "cases", results)
}

func TestASlidingCountIsANaiveLog(t *testing.T) {
	p := parse(t, "tools: {t: {rate_limit: {max: 7, window: 10, sliding: true}}}").Policy
	random, counts, now := rand.New(rand.NewPCG(1, 9)), trial.Counts{}, trial.Start()
	var log []time.Time
	for range 2000 {
		now = now.Add(time.Duration(random.IntN(20)) * 100 * time.Millisecond)
		room := len(log) < 7 || now.Sub(log[len(log)-7]) >= 10*time.Second
		if full := counts.Admit(policy.Caller{}, p.Evaluate(policy.Request{Name: "t"}, now).Charges, now); (full == nil) != room {
			t.Fatalf("at %v the log has room: %t", now, room)
		}
		if counts.DropEnded(now); room {
			log = append(log, now)
		}
	}
	if counts.DropEnded(now.Add(10 * time.Second)); len(counts) > 0 {
		t.Errorf("left behind: %v", counts)
	}
}

func TestASlidingCountAlsoHoldsItsFixedWindow(t *testing.T) {
	counts, now := trial.Counts{}, trial.Start()
	admitted := func(sliding bool) bool {
		p := parse(t, fmt.Sprintf("tools: {t: {rate_limit: {max: 2, window: 60, sliding: %t}}}", sliding)).Policy
		return counts.Admit(policy.Caller{}, p.Evaluate(policy.Request{Name: "t"}, now).Charges, now) == nil
	}
	if got := fmt.Sprint(admitted(false), admitted(true), admitted(true), admitted(false)); got != "true true false false" {
		t.Errorf("turning sliding on and off admits %s", got)
	}
}

func TestMistakesAboutCallersAndResults(t *testing.T) {
	for text, want := range map[string]string{
		`{tool: t, expect: allow, groups: [sre]}`:                                                  "give the person too",
		`{tool: t, expect: allow, caller: {person: a@x.org}}`:                                      `give "person", "groups" and "label"`,
		`{tool: t, expect: allow, person: ann}`:                                                    "e-mail address",
		`{tool: t, expect: allow, person: a@x.org, groups: "sre, dev"}`:                            "several groups",
		`{tool: t, expect: allow, outcome: succeed}`:                                               `did you mean "success"?`,
		`{tool: t, expect: deny, result: {}}`:                                                      `not relayed, so it has no "result"`,
		`{tool: t, expect: approval, outcome: error}`:                                              `not relayed, so it has no "outcome"`,
		`{tool: t, expect: allow, result: ok}`:                                                     `as "result_text"`,
		`{tool: t, expect: allow, result: {isError: true}}`:                                        `as "mcp_result"`,
		`{tool: t, expect: allow, result: {content: [{type: text, text: a}]}}`:                     `as "mcp_result"`,
		`{tool: t, expect: allow, mcp_result: {orders: []}}`:                                       `as "result"`,
		`{tool: t, expect: allow, result: {}, result_text: a}`:                                     "only one of",
		`{tool: t, expect: allow, result: {a: 1, a: 2}}`:                                           "repeats a key",
		`{tool: t, expect: allow, result: {}, outcome: timeout}`:                                   `has no "result"`,
		`{tool: t, expect: allow, mcp_result: {isError: true}, outcome: success}`:                  `is that of "error"`,
		`{tool: t, expect: withheld, outcome: error}`:                                              "a call that succeeds",
		`{grant: g, steps: [{tool: t, person: a@x.org, expect: allow}, {tool: t, expect: allow}]}`: "never changes",
	} {
		if _, err := trial.Parse("cases", []byte("cases: ["+text+"]")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
