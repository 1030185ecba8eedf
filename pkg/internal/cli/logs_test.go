package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestAFilterThatNamesNothingSaysSo(t *testing.T) {
	s := newDeployment(t)
	_, diary := s.guardTwo()
	s.call(diary, "list_sessions", "{}", `"result"`)
	s.expect(
		step{line: "logs --server dairy", stderr: `there is no server "dairy", and no record names one`},
		step{line: "logs --server Not/A/Name --format csv", stdout: "id,time,server", stderr: "there is no server"},
		step{line: "logs --grant bto", stderr: `there is no grant "bto"`},
		step{line: "logs --grant diary/ci", stderr: `there is no grant "diary/ci"`},
		step{line: "logs --tool list_session", stderr: `the tool "list_session" is in no record`},
		step{line: "logs --decision denied", status: 1, stderr: "is not a decision"},
		step{line: "logs --outcome fine", status: 1, stderr: "is not an outcome; use one of ok, tool_error"},
		step{line: "logs --since 1h --until 1h", stderr: "--until is exclusive"},
		step{line: "logs --counted-as stopped", status: 1, stderr: "no call is counted as"},
		step{line: "logs --since 2090-01-01", stderr: "lies in the future"},
		step{line: "logs --before yesterday --limit 0", status: 2, stderr: "for a time, use --until"},
		step{line: "grant list notes --server diary", status: 2, stderr: "contradict"},

		step{line: "logs --server notes"},
		step{line: "logs --grant ci --format csv", stdout: "id,time,server"},
		step{line: "logs --grant notes/bot"},
		step{line: "logs --grant $ID"},
		step{line: "logs --outcome refused"},

		step{line: "server remove diary --force", stdout: "Removed"},
		step{line: "logs --server diary --outcome OK", stdout: diary.ID},
		step{line: "logs --grant diary/bot", stdout: diary.ID},
		step{line: "logs --server diary --grant " + diary.ID + " --decision deny"},
	)
}

func TestEverySearchTakesTimesInWords(t *testing.T) {
	s := newDeployment(t)
	s.call(s.guardNotes(), "list_sessions", "{}", `"result"`)
	s.env["MONTH"], s.env["TOOL"] = "Last month", "list_sessions "
	// Midnight may have passed since.
	s.env["CALLED"] = jsonOf[client.Record](s, "logs").Time.Format(time.DateOnly)
	s.env["CHANGED"] = jsonOf[[]client.Change](s, "audit")[0].Time.Format(time.DateOnly)
	s.expect(
		step{line: "usage --month $MONTH", stdout: "Total 0 0 0"},
		step{line: "statement --month $MONTH --json", stdout: `"calls": 0`},
		step{line: "logs --since yesterday --until tomorrow", stdout: "list_sessions"},
		step{line: "logs --until yesterday"},
		step{line: "logs --since $CALLED --until $CALLED --tool $TOOL --counted-as allowed", stdout: "list_sessions"},
		step{line: "logs --since $CALLED --until $CALLED --counted-as refused"},
		step{line: "usage --since $CALLED --until $CALLED", stdout: "Total 1 0 0"},
		step{line: "audit --since $CHANGED --until $CHANGED", stdout: "grant.create"},
		step{line: "usage --since yesterday --until tomorrow", stdout: "Total 1 0 0"},
		step{line: "usage --until yesterday", stdout: "Total 0 0 0"},
		step{line: "audit --since yesterday --until tomorrow", stdout: "grant.create"},
		step{line: "audit --until yesterday", stderr: "Nothing was changed"},
		step{line: "audit --since today --until yesterday", status: 2, stderr: "lies before"},
		step{line: "policy replay notes policy.yaml --since yesterday --until tomorrow", stdout: "The same: 1."},
		step{line: "policy replay notes policy.yaml --until yesterday", stdout: "The same: 0."},
		step{line: "policy replay notes policy.yaml --since today --until yesterday", status: 1, stderr: "lies before"},
	)
}

func TestUsageNamesEachGrantsServer(t *testing.T) {
	s := newDeployment(t)
	notes, diary := s.guardTwo()
	for _, grant := range []client.GrantKey{notes, notes, diary} {
		s.call(grant, "list_sessions", "{}", `"result"`)
	}
	s.expect(
		step{line: "usage --since yesterday --by grant", stdout: "bot (" + notes.ID + ") notes 2 0 0 $0.00 bot (" + diary.ID + ") diary 1"},
		step{line: "usage --since yesterday --by grant --format csv", stdout: "grant,label,server,calls,refusals,unbilled,cost " + notes.ID + ",bot,notes,2,0,0,0.000000"},
		step{line: "usage --since yesterday --json", stdout: `"label": "bot", "server": "diary"`},
		step{line: "server remove diary --force", stdout: "Removed"},
		step{line: "usage --since yesterday --by grant", stdout: diary.ID + ") diary 1"},
	)
}

func TestTheLogsColumnsHoldTheirCells(t *testing.T) {
	s := newDeployment(t)
	s.write("policy.yaml", notesPolicy+"mode: shadow\n")
	s.call(s.guardNotes(), "delete_all_sessions", "{}", `"result"`)
	s.call(jsonOf[client.GrantKey](s, "grant create notes a-label-that-is-rather-long --policy main"), "list_sessions", "{}", `"result"`)
	var table strings.Builder
	s.start(t.Context(), "logs --format table", "", &table, &table)
	lines := strings.Split(table.String(), "\n")
	for heading, cells := range map[string][2]string{"DECISION": {"deny (shadow)", "allow"}, "OUTCOME": {"ok", "ok"}} {
		for i, cell := range cells {
			if !strings.HasPrefix(lines[i+1][strings.Index(lines[0], heading):], cell) {
				t.Errorf("%q is not under %s:\n%s", cell, heading, &table)
			}
		}
	}
}
