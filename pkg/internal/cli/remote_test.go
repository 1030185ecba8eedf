package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestServers(t *testing.T) {
	s := newDeployment(t)
	s.guardNotes()
	s.expect(
		step{line: "server list", stdout: "NAME ORIGIN STATUS POLICIES notes " + s.env["NOTES"]},
		step{line: "server update notes --timeout 90s --header X-Key:${stdin}", stdin: "secret", stdout: "Server notes: changed"},
		step{line: "server show notes", stdout: "Headers: X-Key OAuth: no Pinned: no Policies: main Timeout: 90s"},
		step{line: "server disable notes", stdout: "Server notes is disabled."},
		step{line: "server list", stdout: "disabled"},
		step{line: "server enable notes", stdout: "Server notes is enabled."},
		step{line: "server remove notes", status: 1, stderr: "bot"},
		step{line: "doctor notes", stdout: "notes"},
	)
}

func TestScansAndPins(t *testing.T) {
	s := newDeployment(t)
	s.guardNotes()
	s.write("typo.yaml", notesPolicy+"  list_session: {}\n")
	s.expect(
		step{line: "scan $NOTES -o -", stdout: `"save_session": {`},
		step{line: "scan --server notes", stdout: "delete_all_sessions Destructive"},
		step{line: "catalog list", stdout: "SERVER GRADE TOOLS"},
		step{line: "catalog search storage", stdout: "notes buy_storage Financial"},
		step{line: "catalog show notes", stdout: "tollgate-sample", stderr: "As scanned at"},
		step{line: "catalog show notes buy_storage", stdout: "Financial"},
		step{line: "policy check typo.yaml --server notes", stdout: "Warnings: 1.", stderr: `did you mean "list_sessions"?`},
		step{line: "server pin notes", stdout: "Pinned the tools of notes (5)"},
		step{line: "server diff notes --exit-code", stdout: "are as they were"},
		step{line: "server unpin notes", stdout: "is not pinned"},
	)
}

func TestPolicyVersions(t *testing.T) {
	s := newDeployment(t)
	s.call(s.guardNotes(), "list_sessions", "{}", `"result"`)
	s.write("tight.yaml", strings.Replace(notesPolicy, "2/total", "0/total", 1))
	s.expect(
		step{line: "policy replay notes tight.yaml --since 1h", stdout: "list_sessions bot allow limited"},
		step{line: "policy diff notes main tight.yaml", stdout: `- "max": 2, + "max": 0,`},
		step{line: "policy diff notes main policy.yaml", stderr: "are the same"},
		step{line: "policy push notes main policy.yaml", stdout: "unchanged, at version 1"},
		step{line: "policy push notes main tight.yaml --base 0", status: 1, stderr: "version 1"},
		step{line: "policy push notes main tight.yaml --base 1", stdout: "live at version 2. It replaces version 1"},
		step{line: "policy diff notes main", stdout: "--- main version 1 +++ main version 2"},
		step{line: "policy show notes main", stdout: "rate_limit: 0/total", stderr: "--base 2"},
		step{line: "policy show notes main 1 --canonical", stdout: `"max": 2`},
		step{line: "policy push notes main policy.yaml --base 2 --base-id earlier", status: 1, stderr: "another has its name now"},
		step{line: "policy rollback notes main --base-id earlier", status: 1, stderr: "another has its name now"},
		step{line: "policy rollback notes main --base 1", status: 1, stderr: "version 2, by"},
		step{line: "policy remove notes main --force --base-id earlier", status: 1, stderr: "another has its name now"},
		step{line: "policy remove notes main --force --base 0", status: 2, stderr: "start at 1"},
		step{line: "policy remove notes main --force --base 1", status: 1, stderr: "version 2, by"},
		step{line: "policy rollback notes main", stdout: "live at version 3"},
		step{line: "policy history notes main --json", stdout: `"version": 3`},
		step{line: "policy list notes", stdout: "main 3"},
		step{line: "policy remove notes main", status: 1, stderr: `"bot"`},
	)
}

func TestGrants(t *testing.T) {
	s := newDeployment(t)
	grant := s.guardNotes()
	s.call(grant, "list_sessions", "{}", `"result"`)
	s.expect(
		step{line: "grant limits $ID", stdout: "list_sessions grant total 1 1 2 never"},
		step{line: "grant reset $ID", stdout: "Label: bot"},
		step{line: "grant limits $ID", stdout: "list_sessions grant total 0 2 2 never"},
		step{line: "grant disable $ID", stdout: "Status: disabled"},
		step{line: "grant enable $ID", stdout: "Status: active"},
		step{line: "grant detach $ID", stdout: "Policy: (none)"},
		step{line: "grant attach $ID main", stdout: "Policy: main"},
		step{line: "grant expire $ID 2090-01-31", stdout: "Expires: 2090-01-31 00:00:00Z"},
		step{line: "grant expire $ID never", stdout: "Expires: never"},
		step{line: "grant config $ID", stdout: "YOUR_KEY", stderr: "A key is not stored"},
	)
	s.env["TOLLGATE_KEY"] = grant.Key
	s.expect(
		step{line: "grant config --client cursor", stdout: "Bearer " + grant.Key},
		step{line: "connect " + grant.URL, stdin: `{"jsonrpc":"2.0","id":7,"method":"tools/list"}` + "\n", stdout: "buy_storage"},
		step{line: "grant rotate $ID --overlap 0 --client cursor", stdout: "mcpServers", stderr: "The old key no longer works"},
		step{line: "grant revoke $ID", stdout: "Status: revoked"},
		step{line: "grant show $ID --json", stdout: `"status": "revoked"`},
	)
}

func TestLogAndAuditTrail(t *testing.T) {
	s := newDeployment(t)
	grant := s.guardNotes()
	s.call(grant, "list_sessions", "{}", `"result"`)
	s.call(grant, "delete_all_sessions", `{"why":"tidy"}`, "Ask Zoë.")
	s.env["RECORD"] = jsonOf[client.Record](s, "logs --decision deny").ID
	s.expect(
		step{line: "logs --limit 1", stdout: `"tool":"delete_all_sessions"`},
		step{line: "logs --since 1h --format table", stdout: "notes bot list_sessions allow"},
		step{line: "logs --tool list_sessions --format csv", stdout: ",list_sessions,"},
		step{line: "logs --until 2000-01-01"},
		step{line: "logs show $RECORD", stdout: "tidy"},
		step{line: "logs verify", stdout: "the ledger and the archives agree"},
		step{line: "usage --by tool", stdout: "Total 1 1 0"},
		step{line: "audit --limit 1", stdout: "bot", stderr: "There are older changes"},
		step{line: "audit --since 2090-01-01", stderr: "Nothing was changed"},
	)
}

func TestApprovals(t *testing.T) {
	s := newDeployment(t)
	grant := s.guardNotes()
	ask := func(arguments string) {
		s.call(grant, "buy_storage", arguments, "approval")
		s.env["APPROVAL"] = jsonOf[[]client.Approval](s, "approval list --status pending")[0].ID
	}
	s.expect(step{line: "approval list", stderr: "There are no approvals"})
	ask(`{"note":"a\u202eb"}`)
	s.expect(
		step{line: "approval list", stdout: "pending notes bot buy_storage"},
		step{line: "approval show $APPROVAL", stdout: `"note": "a\u202eb"`, stderr: "tollgate approval approve"},
		step{line: "approval approve $APPROVAL", stdout: "may run once"},
		step{line: "approval deny $APPROVAL --reason no", stdout: "will not run"},
		step{line: "approval approve $APPROVAL", status: 1, stderr: "denied"},
	)
	ask(`{"note":"c"}`)
	s.expect(step{line: "approval watch", stdout: `"note": "c"`, stderr: "Waiting for approvals"})
}

func TestTenantsAndMembers(t *testing.T) {
	newDeployment(t).expect(
		step{line: "tenant create acme --admin ann", stdout: "Its admin's token is shown only this once"},
		step{line: "member update ann --email ann@example.com --tenant acme", stdout: "Role: admin E-mail: ann@example.com"},
		step{line: "member rotate ann --tenant acme", stdout: "The new token of ann"},
		step{line: "member list --tenant acme", stdout: "ann admin ann@example.com"},
		step{line: "tenant suspend acme", stdout: "Tenant acme is suspended."},
		step{line: "tenant list", stdout: "acme suspended"},
		step{line: "tenant resume acme", stdout: "Tenant acme is active."},
		step{line: "audit --operator", stdout: "acme"},
		step{line: "console --no-browser", stdout: "It works once"},
	)
}

func TestBilling(t *testing.T) {
	newDeployment(t).expect(
		step{line: "credit show", stdout: "never charged or stopped"},
		step{line: "plan set basic --call-price 0.00002 --free-calls 10 --max-servers 3", stdout: "($20.00 a million)"},
		step{line: "plan list", stdout: "free 10 3 servers"},
		step{line: "tenant set default --plan basic", stdout: "Free calls left: 10"},
		step{line: "credit add 10.50 --key k", stdout: "The balance of default is $10.50."},
		step{line: "credit add 10.50 --key k", stdout: "posted already"},
		step{line: "credit deduct 0.50 --note fee", stdout: "The balance of default is $10.00."},
		step{line: "ledger list --limit 1", stdout: "fee"},
		step{line: "ledger run", stdout: "Records: 0."},
		step{line: "usage", stdout: "Plan basic. Balance: $10.00."},
		step{line: "statement --format table", stdout: "$10.50", stderr: "not final"},
		step{line: "statement", stdout: ",10.50"},
	)
}

func TestUpkeep(t *testing.T) {
	s := newDeployment(t)
	s.guardNotes()
	s.expect(
		step{line: "secret rotate", stdout: "encrypted anew: 1."},
		step{line: "jobs run notify", stdout: "Failures: 0."},
		step{line: "backup b.zip --data data", stdout: "to b.zip"},
		step{line: "restore b.zip --data copy", stdout: "Counts are as of the backup"},
		step{line: "restore b.zip --data copy", status: 1, stderr: "--force"},
	)
}

func TestApply(t *testing.T) {
	s := newDeployment(t)
	s.write("a.yaml", "servers:\n  notes:\n    url: ${env:NOTES}\n    policies: {main: policy.yaml}\n    grants: {bot: {policy: main}}\n")
	s.expect(
		step{line: "apply a.yaml --check", status: 1, stdout: "would create server notes", stderr: "drifted"},
		step{line: "apply a.yaml", status: 2, stderr: "give --keys-out FILE"},
		step{line: "apply a.yaml --keys-out -", status: 2, stderr: "an ordinary file"},
		step{line: "apply a.yaml --keys-out keys.jsonl", stdout: "done: create grant notes/bot", stderr: "New keys are in keys.jsonl"},
		step{line: "apply a.yaml --check", stdout: "Nothing to change."},
	)
}

func TestServeAnnouncesAKeyThatWorks(t *testing.T) {
	s := newDeployment(t)
	delete(s.env, "TOLLGATE_TOKEN")
	ctx, stop := context.WithCancel(t.Context())
	announced, stdout := io.Pipe()
	status := make(chan int)
	go func() {
		code := s.start(ctx, "serve --json --listen 127.0.0.1:0 --upstream $NOTES --policy policy.yaml", "", stdout, io.Discard)
		_ = stdout.Close()
		status <- code
	}()
	defer func() {
		stop()
		if got := <-status; got != 0 {
			t.Errorf("serve ended with status %d", got)
		}
	}()
	var served struct{ Grants []client.GrantKey }
	s.check(json.NewDecoder(announced).Decode(&served))
	s.check(announced.Close())
	s.call(served.Grants[0], "delete_all_sessions", "{}", "Ask Zoë.")
}
