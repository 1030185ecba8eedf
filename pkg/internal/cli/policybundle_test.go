package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestCheckComparesAPolicyWithABundle(t *testing.T) {
	s := newTeam(t)
	broken := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(broken.Close)
	s.write("slip.yaml", "version: 1\ndefault: allow\nhide: [my-files_list_session]")
	s.expect(
		step{line: "policy check all.yaml --aliases notes,db --strict", stdout: "all.yaml is valid."},
		step{line: "policy check all.yaml --aliases db --strict", status: 1, stdout: "Warnings: 1.", stderr: `"notes_buy_storage" matches nothing in the bundle`},
		step{line: "policy check policy.yaml --aliases notes", stdout: "valid", stderr: `no rule admits a tool of "notes"`},
		step{line: "policy check all.yaml --aliases my_files", status: 2, stderr: "cannot be an alias"},
		step{line: "bundle create team notes=main my_files=main", stdout: "team"},
		step{line: "policy check all.yaml --bundle team --strict", stdout: "all.yaml is valid."},
		step{line: "policy check slip.yaml --bundle team", stdout: "Warnings: 1.", stderr: `did you mean "my-files_list_sessions"?`},
		step{line: "policy check all.yaml --bundle notes", status: 1, stderr: "is a server, not a bundle"},
		step{line: "server update my_files --url " + broken.URL, stdout: "my_files"},
		step{line: "policy check slip.yaml --bundle team", stdout: "Warnings: 1.", stderr: `server "my_files" could not be scanned`},
	)
}

// writeBundlePolicies returns a shell with a bundle's policy in team.yaml, and a server's in one.yaml.
func writeBundlePolicies(t *testing.T, bundleMode, serverMode string) *shell {
	const global = "spend: {limits: [{counter: spent, window: day, max: 2, scope: global}]}"
	s := newShell(t)
	s.write("team.yaml", "version: 1\ndefault: allow\nmode: "+bundleMode+"\nhide: [a_ask]\nprompts: {deny: [b_*]}\n"+
		"tools: {'*_read': {limits: [{counter: reads, window: day, max: 3}]}, a_drop: {action: require_approval}, a_"+global+"}")
	s.write("one.yaml", "version: 1\ndefault: deny\nmode: "+serverMode+"\nprompts: {allow: [hello]}\n"+
		"tools: {read: {limits: [{counter: reads, window: day, max: 2}]}, ask: {action: require_approval}, "+global+"}")
	return s
}

func TestCasesPassBothPolicies(t *testing.T) {
	s := writeBundlePolicies(t, "enforce", "enforce")
	s.write("team.test.yaml", `servers: {a: one.yaml, b: one.yaml, c: team.yaml}
cases:
  - {tool: a_ask, expect: deny, rule: (hidden), listed: false}
  - {tool: a_drop, expect: deny, rule: (default deny), listed: false}
  - {tool: "c_ read", expect: deny, rule: (ambiguous name), listed: false}
  - {tool: b_ask, expect: approval, listed: true}
  - {prompt: a_hello, expect: allow}
  - {prompt: b_hello, expect: deny}
  - {resource: "file:///a", expect: allow}
  - steps:
      - {tool: a_read, times: 2, expect: allow}
      - {tool: a_read, expect: limited, rule: /tools/read/limits/reads}
      - {tool: b_read, expect: allow}
      - {tool: b_read, expect: limited, rule: /tools/*_read/limits/reads}
  - steps:
      - {tool: a_spend, expect: allow}
      - {tool: b_spend, expect: allow}
      - {tool: a_spend, expect: limited}`)
	s.write("slip.yaml", "servers: {a: one.yaml}\ncases: [{tool: read, expect: deny}]")
	s.write("missing.yaml", "servers: {a: null, b: none.yaml}\ncases: [{tool: a_read, expect: deny}]")
	s.write("twice.yaml", "servers: {a: one.yaml, a: team.yaml}\ncases: [{tool: a_read, expect: allow}]")
	s.expect(
		step{line: "policy test team.yaml twice.yaml", status: 1, stderr: `the alias "a" is given twice`},
		step{line: "policy test .", stdout: "9 passed, 0 failed."},
		step{line: "policy test team.yaml slip.yaml", status: 1, stdout: `"read" is not ALIAS_NAME`},
		step{line: "policy test team.yaml missing.yaml", status: 1, stderr: "not null missing.yaml:1:23: error: reading the policy: open none.yaml"},
		step{line: "policy eval team.yaml --tool a_ask --server-policy a=one.yaml", stdout: "(hidden) in the bundle's policy"},
		step{line: "policy eval team.yaml --tool a_read --server-policy a=one.yaml", stdout: `1 of 3 on "reads" (window day, scope grant) in the bundle's policy`},
		step{line: "policy eval team.yaml --resource file:///a --server-policy a=one.yaml", stdout: "(default allow) in the bundle's policy"},
		step{line: "policy eval team.yaml --tool b_read --server-policy a=one.yaml", status: 2, stderr: "whose policy is given"},
		step{line: "policy eval team.yaml --tool a_read --server-policy A=one.yaml", status: 1, stderr: "cannot be an alias"},
	)
}

func TestAPolicyShadowsOnlyItself(t *testing.T) {
	s := writeBundlePolicies(t, "shadow", "enforce")
	for tool, want := range map[string]string{"a_ask": "approval false", "a_drop": "deny false", "a_read": "allow false"} {
		s.expectEvaluation(tool, want)
	}
	s = writeBundlePolicies(t, "enforce", "shadow")
	for tool, want := range map[string]string{"a_ask": "deny false", "a_drop": "approval false", "a_other": "deny true"} {
		s.expectEvaluation(tool, want)
	}
	s.write("team.test.yaml", `servers: {a: one.yaml}
cases:
  - steps:
      - {tool: a_read, times: 2, expect: allow}
      - {tool: a_read, expect: limited, rule: /tools/read/limits/reads}
      - {tool: a_read, expect: limited, rule: /tools/*_read/limits/reads}`)
	s.expect(step{line: "policy test team.yaml", stdout: "1 passed, 0 failed."})
}

// expectEvaluation takes the decision, and whether it is only recorded.
func (s *shell) expectEvaluation(tool, want string) {
	s.t.Helper()
	e := jsonOf[client.Record](s, "policy eval team.yaml --server-policy a=one.yaml --tool "+tool)
	if got := fmt.Sprint(e.Decision, " ", e.Shadow); got != want {
		s.t.Errorf("%s: got %s, want %s", tool, got, want)
	}
}
