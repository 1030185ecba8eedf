package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// newTeam returns a shell whose deployment has the servers notes and my_files, each with the policy main.
func newTeam(t *testing.T) *shell {
	s := newDeployment(t)
	s.guardNotes()
	s.write("all.yaml", "---\n{version: '1', default: allow, all_tools: {rate_limit: 60/total}, tools: {notes_buy_storage: {action: deny}}}")
	s.expect(
		step{line: "server add my_files $NOTES", stdout: "Added"},
		step{line: "policy push my_files main policy.yaml", stdout: "live"},
	)
	return s
}

func TestABundleFromMakingToRemoval(t *testing.T) {
	s := newTeam(t)
	s.expect(
		step{line: "bundle list", stderr: "no bundles yet"},
		step{line: "bundle create team notes=main my_files --profile read-only", stdout: "my-files my_files read-only active notes notes main active"},
		step{line: "bundle list", stdout: "team active (none) my_files, notes"},
		step{line: "bundle update team --alias my_files=f --add notes=main", stdout: "Changed bundle team: my_files has the alias f"},
		step{line: "bundle update team --alias my_files=f", stdout: "changed nothing"},
		step{line: "bundle show team", stdout: "f my_files read-only active"},
		step{line: "server show notes", stdout: "Bundles: team"},
		step{line: "server show team", status: 1, stderr: "is a bundle, not a server; see `tollgate bundle show team`"},
		step{line: "bundle show notes", status: 1, stderr: "is a server, not a bundle"},
		step{line: "policy remove my_files read-only --force", stdout: "Removed"},
		step{line: "bundle show team", stdout: "f my_files (none)", stderr: "`tollgate bundle update team --add my_files=POLICY`"},
		step{line: "bundle update team --remove my_files", stdout: "removed my_files"},
		step{line: "grant create team ann", stdout: "/mcp/team"},
		step{line: "bundle disable team", stdout: "Bundle team is disabled."},
		step{line: "grant show team/ann", stdout: "Bundle: team Status: bundle disabled Policy: (the bundle's)"},
		step{line: "bundle enable team", stdout: "Bundle team is enabled."},
		step{line: "bundle remove team", status: 1, stderr: `bundle "team" is used by the grants "ann"`},
		step{line: "bundle remove team --force", stdout: "Removed bundle team."},
		step{line: "server list", stdout: "my_files"},
	)
}

func TestBundleCommandsRefuseWhatCannotBeMeant(t *testing.T) {
	s := newShell(t)
	s.env["TOLLGATE_URL"], s.env["TOLLGATE_TOKEN"] = "http://127.0.0.1:1", "unused"
	for line, want := range map[string]string{
		"create team":                                         "SERVER=POLICY is missing",
		"create team a= --profile strict":                     "empty part",
		"create team a=p --profile read-only":                 "added without a policy, and there is none",
		"create team a=p --alias b=c":                         "not among the bundle's",
		"create team a=p --alias a":                           "takes SERVER=ALIAS",
		"create team a=p --alias a=b --alias a=c":             "twice",
		"update team --profile read-only":                     "added without a policy, and there is none",
		"update team --add a --profile read-only --alias b=c": "only servers in --add",
		"update team --policy $UNSET":                         "or --no-policy",
		"update team --policy p --no-policy":                  "or --no-policy",
	} {
		s.expect(step{line: "bundle " + line, status: 2, stderr: want})
	}
}

func TestABundlesGrantHasNoPolicyOfItsOwn(t *testing.T) {
	s := newTeam(t)
	s.expect(step{line: "bundle create team notes=main my_files=main", stdout: "Made bundle team"})
	var stdout, stderr strings.Builder
	if s.start(t.Context(), "grant create team ann", "", &stdout, &stderr) != 0 || strings.Contains(stderr.String(), "policy") {
		t.Errorf("making a grant said %q", &stderr)
	}
	if g := jsonOf[client.GrantKey](s, "grant create team bob"); g.ID == "" || g.Key == "" || g.URL != s.env["TOLLGATE_URL"]+"/mcp/team" {
		t.Errorf("the grant is %+v", g)
	}
	const remedy = "`tollgate bundle update team`"
	s.expect(
		step{line: "grant create team eve --policy main", status: 1, stderr: remedy},
		step{line: "grant attach ann main", status: 1, stderr: remedy},
		step{line: "grant detach ann", status: 1, stderr: remedy},
		step{line: "policy push team all all.yaml", stdout: "in force"},
		step{line: "grant limits team/ann", stdout: "POLICY OF COUNTER SCOPE WINDOW USED LEFT MAX RESETS team "},
		step{line: "grant rotate team/ann", stdout: "Key:"},
		step{line: "grant reset ann bob --server team", stdout: "team bob (the bundle's) active"},
		step{line: "grant revoke team/bob", stdout: "revoked"},
		step{line: "grant list team", stdout: "team ann (the bundle's) active"},
	)
}

func TestPolicyCommandsSayWhatIsInForceForABundle(t *testing.T) {
	s := newTeam(t)
	s.write("bare.yaml", "---\n{version: '1', default: allow, mode: shadow, hide: [buy_storage]}")
	const idle = "policy other is not in force, so it judges no call. To change that: tollgate bundle update team --policy other"
	s.expect(
		step{line: "bundle create team notes=main", stdout: "Made"},
		step{line: "policy push team all all.yaml", stdout: "Policy all is in force for every grant of bundle team, at version 1."},
		step{line: "policy push team other all.yaml", stdout: "Policy other is stored", stderr: idle},
		step{line: "policy push team other all.yaml", stdout: "unchanged", stderr: idle},
		step{line: "policy push team all bare.yaml", stdout: "in force", stderr: `"buy_storage" matches nothing in the bundle`},
		step{line: "policy push team all bare.yaml", stdout: "unchanged", stderr: "The policies of the bundle's servers still hold."},
		step{line: "bundle show team", stdout: "Own policy: all Not in force: other", stderr: `"buy_storage" matches nothing in the bundle`},
		step{line: "policy diff team all", stdout: "buy_storage"},
		step{line: "policy rollback team all", stdout: "in force for every grant of bundle team at version 3"},
		step{line: "policy history team all", stdout: "rollback to version 1"},
		step{line: "policy list team", stdout: "all (in force) 3"},
		step{line: "policy show team other", stdout: "60/total", stderr: "It is not in force."},
		step{line: "policy remove team all", status: 1, stderr: `policy "all" is in force for the bundle "team"`},
		step{line: "bundle update team --policy other", stdout: "the bundle's policy is other"},
		step{line: "policy remove team all", stdout: "Removed"},
		step{line: "policy remove team other --force", stdout: "Removed"},
		step{line: "bundle show team", stdout: "Own policy: (removed)", stderr: "every call is refused"},
		step{line: "bundle update team --no-policy", stdout: "the bundle's policy is (none)"},
	)
}

func TestCallsThroughABundleBearOutWhatTheCommandsSay(t *testing.T) {
	s := newTeam(t)
	s.expect(
		step{line: "bundle create team notes=main my_files --profile read-only", stdout: "Made"},
		step{line: "policy push team all all.yaml", stdout: "in force"},
	)
	ann := jsonOf[client.GrantKey](s, "grant create team ann")
	const relayed, refused = `"structuredContent"`, `"isError":true`
	s.call(ann, "notes_list_sessions", "{}", relayed)
	s.call(ann, "my-files_list_sessions", "{}", relayed)
	s.call(ann, "my-files_delete_all_sessions", "{}", refused)
	s.expect(
		step{line: "grant limits ann", stdout: "team all_tools grant total 2 58 60 never notes list_sessions grant total 1 1 2"},
		step{line: "policy remove my_files read-only --force", stdout: "Removed"},
	)
	s.call(ann, "my-files_list_sessions", "{}", refused)
	s.expect(step{line: "policy remove team all --force", stdout: "Removed"})
	s.call(ann, "notes_list_sessions", "{}", refused)
	s.expect(step{line: "bundle update team --no-policy", stdout: "Changed", stderr: "my_files has no policy in the bundle"})
	s.call(ann, "notes_list_sessions", "{}", relayed)
}

func TestAServerThatWasLeftOutIsPointedTo(t *testing.T) {
	s := newTeam(t)
	down := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(down.Close)
	s.expect(
		step{line: "server update my_files --url " + down.URL, stdout: "changed"},
		step{line: "bundle create team notes=main my_files=main", stdout: "Made"},
	)
	ann := jsonOf[client.GrantKey](s, "grant create team ann")
	s.post(ann, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`, "leftOut")
	s.expect(
		step{line: "server list", stdout: "left out of a bundle's answer: tollgate server show my_files"},
		step{line: "server show my_files", stdout: "Status: active Left out: of a bundle's"},
		step{line: "bundle show team", stdout: "my_files", stderr: "my_files was left out of a bundle's"},
	)
}
