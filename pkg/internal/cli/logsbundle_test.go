package cli_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// newTeamAgent returns the grant ci of the bundle team, whose own policy has these sections.
func newTeamAgent(t *testing.T, sections string) (*shell, client.GrantKey) {
	s := newTeam(t)
	s.write("team.yaml", "version: 1\ndefault: allow\n"+sections)
	s.expect(
		step{line: "bundle create team notes=main my_files=main", stdout: "team"},
		step{line: "policy push team shared team.yaml", stdout: "shared"},
	)
	return s, jsonOf[client.GrantKey](s, "grant create team ci")
}

func TestLogsUsageAndReplayKnowABundlesCalls(t *testing.T) {
	s, agent := newTeamAgent(t, "all_tools: {rate_limit: 2/total}")
	s.call(agent, "notes_delete_all_sessions", "{}", "Ask Zoë")
	s.call(agent, "notes_list_sessions", "{}", `"result"`)
	s.call(agent, "my-files_list_sessions", "{}", `"result"`)
	s.call(agent, "notes_list_sessions", "{}", "limit")
	s.call(agent, "nowhere_list_sessions", "{}", "not allowed")
	s.call(jsonOf[client.GrantKey](s, "grant create notes ci --policy main"), "list_sessions", "{}", `"result"`)
	s.env["LIMITED"] = jsonOf[client.Record](s, "logs --bundle team --decision limited").ID
	s.write("looser.yaml", "version: 1\ndefault: allow\nall_tools: {rate_limit: 3/total}")
	s.expect(
		step{line: "logs --bundle team --server my_files --format table", stdout: "my_files team/ci list_sessions allow"},
		step{line: "logs --server team --format table", stdout: "/all_tools/rate_limit in the bundle's policy"},
		step{line: "logs --grant team/ci --decision limited --format csv", stdout: ",team,shared,1,true"},
		step{line: "logs --grant notes/ci --decision limited"},
		step{line: "logs --bundle taem", stderr: "there is no bundle \"taem\", and no record names one; `tollgate bundle list`"},
		step{line: "logs show $LIMITED", stdout: "Bundle's policy: shared version 1"},
		step{line: "usage --since yesterday --by grant", stdout: "ci (" + agent.ID + ") team 2 3 0"},
		step{line: "usage --since yesterday --by bundle", stdout: "team 2 3 0 $0.00 (no bundle) 1 0 0 $0.00 Total 3 3 0"},
		step{line: "usage --since yesterday --bundle team --by server", stdout: "notes 1 2 0 $0.00 my_files 1 0 0"},
		step{line: "policy replay team team.yaml", stdout: "The same: 3. Changed: 0."},
		step{line: "policy replay team looser.yaml", stdout: "1 notes_list_sessions team/ci limited allow"},
		step{line: "policy replay notes policy.yaml", stdout: "The same: 3. Changed: 0."},
	)
}

func TestReplayAgreesWithABundleInShadowMode(t *testing.T) {
	s, agent := newTeamAgent(t, "mode: shadow\nhide: ['*_delete_*', my-files_*]\nall_tools: {rate_limit: 1/total}")
	s.call(agent, "notes_delete_all_sessions", "{}", "Ask Zoë")
	s.call(agent, "my-files_list_sessions", "{}", `"result"`)
	for _, want := range []string{`"result"`, `"result"`, "limit"} {
		s.call(agent, "notes_list_sessions", "{}", want)
	}
	s.expect(
		step{line: "policy replay team team.yaml", stdout: "The same: 3. Changed: 0."},
		step{line: "policy replay notes policy.yaml", stdout: "The same: 4. Changed: 0."},
		step{line: "policy replay my_files policy.yaml", stdout: "The same: 1. Changed: 0."},
	)
}

func TestAnApprovalNamesItsBundle(t *testing.T) {
	s, agent := newTeamAgent(t, "tools: {notes_list_sessions: {action: require_approval}}")
	s.call(agent, "notes_list_sessions", "{}", "pending")
	s.env["ASKED"] = jsonOf[[]client.Approval](s, "approval list")[0].ID
	s.expect(
		step{line: "approval list", stdout: "pending notes team/ci list_sessions"},
		step{line: "approval show $ASKED", stdout: "/tools/notes_list_sessions/action in the bundle's policy"},
		step{line: "approval approve $ASKED", stdout: "list_sessions on notes (bundle team) may run once"},
	)
	s.call(agent, "notes_list_sessions", "{}", `"result"`)
	s.expect(
		step{line: "approval list", stdout: "used notes team/ci"},
		step{line: "policy replay team team.yaml", stdout: "The same: 2. Changed: 0."},
		step{line: "policy replay notes policy.yaml", stdout: "The same: 1. Changed: 0."},
	)
}
