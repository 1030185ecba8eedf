package cli_test

import (
	"os"
	"strings"
	"testing"
)

func TestPolicyCheckAndConvert(t *testing.T) {
	s := newShell(t)
	s.write("wrong.yaml", "version: 1\ndefault: denny\n")
	s.write("odd.yaml", notesPolicy+"hide: [buy_storage]\n")
	s.expect(
		step{line: "policy check policy.yaml", stdout: "policy.yaml is valid."},
		step{line: "policy check -", stdin: notesPolicy, stdout: "- is valid."},
		step{line: "policy check wrong.yaml", status: 1, stderr: `wrong.yaml:2:10: error: "default" cannot be "denny"; did you mean "deny"?`},
		step{line: "policy check wrong.yaml --json", status: 1, stdout: `"valid": false`},
		step{line: "policy check odd.yaml", stdout: "Warnings: 1.", stderr: "odd.yaml:6:3: warning:"},
		step{line: "policy check odd.yaml --strict", status: 1, stdout: "Warnings: 1."},
		step{line: "policy convert policy.yaml", stdout: `"rate_limit": { "max": 2, "window": "total" }`},
		step{line: "policy convert -", stdin: strings.Replace(notesPolicy, "ë", "\xeb", 1), stdout: `"Ask Zoë."`},
		step{line: "policy convert -", stdin: strings.Replace(notesPolicy, "Ask ", "Ask\u202e", 1), stdout: `"Ask\u202eZoë."`},
		step{line: "policy convert wrong.yaml", status: 1, stderr: "wrong.yaml:2:10"},
	)
}

func TestPolicyEval(t *testing.T) {
	s := newShell(t)
	s.write("spend.yaml", "version: 1\ndefault: allow\nmode: shadow\nall_tools:\n  limits: [{counter: spend, window: day, max: 10, increment_from: args.n}]\n")
	s.expect(
		step{line: "policy eval policy.yaml --tool list_sessions", stdout: `Charge: 1 of 2 on "list_sessions" (window total, scope grant)`},
		step{line: "policy eval policy.yaml --tool delete_all_sessions", stdout: "Decision: deny Rule: /tools/delete_all_sessions/action Message: Ask Zoë."},
		step{line: "policy eval policy.yaml --tool buy_storage --json", stdout: `"decision": "approval"`},
		step{line: "policy eval policy.yaml --prompt p", stdout: "Rule: (default deny)"},
		step{line: `policy eval spend.yaml --tool a --args {"n":10}`, stdout: "Decision: allow"},
		step{line: `policy eval spend.yaml --tool a --args {"n":11}`, stdout: "Decision: deny Rule: /all_tools/limits/spend"},
		step{line: "policy eval spend.yaml --prompt p", stdout: "Mode: shadow"},
	)
}

func TestPolicyTest(t *testing.T) {
	s := newShell(t)
	s.write("policy.test.yaml", "cases:\n  - {tool: list_sessions, times: 2, expect: allow}\n")
	s.write("failing.yaml", "cases:\n  - {tool: list_sessions, times: 3, expect: allow}\n")
	s.write("wrong.yaml", "cases:\n  - {tool: a}\n")
	s.expect(
		step{line: "policy test .", stdout: "1 passed, 0 failed."},
		step{line: "policy test policy.yaml --json", stdout: `"passed": 1, "failed": 0`},
		step{line: "policy test policy.yaml failing.yaml", status: 1, stdout: "failing.yaml:2: FAIL list_sessions: call 3 of 3: expected allow, got limited"},
		step{line: "policy test policy.yaml wrong.yaml", status: 1, stderr: `wrong.yaml:2:5: error: a case needs "expect"`},
		step{line: "policy test wrong.yaml", status: 1, stderr: "no file of cases beside it"},
	)
}

func TestScanOfAFile(t *testing.T) {
	s := newShell(t)
	s.write("tools.json", `[{"name": "delete_user"}, {"name": "get_user"}]`)
	s.expect(
		step{line: "scan --tools tools.json", stdout: "delete_user Destructive critical", stderr: "Add -o policy.json"},
		step{line: "scan --tools - --markdown", stdin: `[{"name": "get_user"}]`, stdout: "# Risk report: grade A"},
		step{line: "scan --tools tools.json --json --fail-on high", status: 1, stdout: `"name": "delete_user"`, stderr: "high"},
		step{line: "scan --tools tools.json -o made.json", stdout: "get_user", stderr: "Wrote the recommended policy to made.json"},
		step{line: "policy eval made.json --tool get_user", stdout: "Decision: allow"},
		step{line: "scan --tools tools.json -o policy.yaml", status: 1, stderr: "exists and differs"},
		step{line: "scan --tools policy.yaml", status: 1, stderr: "not a tool list: it is not JSON: line 1, column 1"},
	)
	if kept, err := os.ReadFile("policy.yaml"); err != nil || string(kept) != notesPolicy {
		t.Errorf("the user's policy became %q, %v", kept, err)
	}
}
