package cli_test

import (
	"fmt"
	"testing"
)

func TestEvalTakesATimeACallerAndMarks(t *testing.T) {
	s := newShell(t)
	s.write("p.yaml", `version: 1
default: deny
tools:
  day: {require: [{conditions: [{during: {hours: "09:00-18:00", zone: Europe/Berlin}}]}]}
  ever: {require: [{conditions: [{during: {from: 2020-01-01}}]}]}
  sre: {require: [{conditions: [{path: caller.groups, op: contains_item, value: sre}, {path: caller.label, op: eq, value: bot}]}]}
  read:
    mark: [{name: private, for: 2h, scope: person}, {name: seen, for: 10m, after: success, per: [args.shop, "result.ids[*]"]}]
    unmark: [tested]
    rate_limit: {max: 3, window: 60, sliding: true}
  test: {mark: [{name: tested, for: 1h, after: success, per: ["args.ids[*]"]}]}
  deploy: {require: [{conditions: [{marked: tested, per: [args.id]}]}]}
  talk: {deny_if: [{conditions: [{marked: here, scope: session}]}]}
  send: {deny_if: [{conditions: [{marked: private, scope: person}]}]}
  refund: {require: [{conditions: [{marked: seen, per: [args.shop, args.id]}]}]}`)
	const eval = "policy eval p.yaml --tool "
	s.expect(
		step{line: eval + "ever", stdout: "Decision: allow"},
		step{line: eval + "day --at 2026-07-01T09:00+02:00", stdout: "allow Rule: /tools/day At: Wednesday 2026-07-01 07:00:00 UTC"},
		step{line: eval + "day --at 2026-01-01T07:00", stdout: "Decision: deny"},
		step{line: eval + "day --at noon", status: 2, stderr: "neither a duration"},
		step{line: eval + "day --at +1h", status: 2, stderr: "back or ahead"},
		step{line: eval + "sre --person Ann@example.com --group dev --group sre --label bot", stdout: "Decision: allow"},
		step{line: eval + "sre --person ann@example.com --group sre", stdout: "Decision: deny"},
		step{line: eval + "sre --group sre", status: 2, stderr: "give the person too"},
		step{line: eval + "send", stdout: "Decision: allow"},
		step{line: eval + "send --marked Private --at 2026-07-01", stdout: `"private" is set until 2026-07-01 02:00:00 UTC`},
		step{line: eval + "send --marked private --person ann@example.com", stdout: "Decision: deny"},
		step{line: eval + "talk --marked here --at 2026-07-01", stdout: `"here" is set until 2026-07-01 01:00:00 UTC`},
		step{line: eval + "send --marked privat", status: 2, stderr: `did you mean "private"?`},
		step{line: eval + "send --marked private=a", status: 2, stderr: "its name alone"},
		step{line: eval + `refund --args {"shop":"a","id":7} --marked seen=a,7`, stdout: "Decision: allow"},
		step{line: eval + `refund --args {"shop":"a","id":8} --marked seen=a,7`, stdout: "Decision: deny"},
		step{line: eval + "refund --marked seen=7", status: 2, stderr: "seen=VALUE,VALUE"},
		step{line: eval + `deploy --args {"id":"a,b=c"} --marked tested=a,b=c`, stdout: "Decision: allow"},
		step{line: eval + `test --args {"ids":[1,2]}`, stdout: `Mark: sets "tested" for 1h on 2 values, if the call succeeds (scope grant)`},
		step{line: eval + `read --args {"shop":"a"}`, stdout: `(sliding window minute, scope grant) Mark: clears "tested" (scope grant) Mark: sets "private" for 2h (scope grant)`},
	)
	got := jsonOf[struct {
		Charges []struct{ Sliding bool }
		Marks   []struct {
			Action, Name, Scope, After, For string
			FromResult                      bool
		}
	}](s, eval+`read --args {"shop":"a"} --person ann@example.com`)
	if want := "{[{true}] [{clear tested grant call  false} {set private person call 2h false} {set seen grant success 10m true}]}"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
