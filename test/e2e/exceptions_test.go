package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAnExceptionEndsByItselfAndItsMarksAreShownAndCleared(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Clock.Freeze()
		agent := d.Guard("notes", harness.NewUpstream(t, "read", "mail").URL, `{"version":"1","default":"deny"}`)
		d.Must("policy", "push", "notes", "incident", d.File("incident.json", `{"version":"1","default":"allow","tools":{
			"read":{"mark":[{"name":"private","for":"1d","scope":"global"}],"rate_limit":{"max":5,"window":"minute","sliding":true}},
			"mail":{"deny_if":[{"conditions":[{"marked":"private","scope":"global"}]}]}}}`))
		says := func(want string, args ...string) {
			t.Helper()
			result := d.Run(append([]string{"grant"}, args...)...)
			if got := strings.Join(strings.Fields(result.Stdout+result.Stderr), " "); !strings.Contains(got, want) {
				t.Errorf("grant %s: want %q in %s", args[0], want, got)
			}
		}
		runs := func(want bool, tool string) {
			t.Helper()
			if reply := agent.Call(tool, ""); reply.OK() != want {
				t.Errorf("%s got %s", tool, reply)
			}
		}
		runs(false, "read")
		says("incident until", "attach", agent.ID, "incident", "--for", "1h")
		runs(true, "read")
		says("minute (sliding) 1 4 5", "limits", agent.ID)
		says("private global no set until", "marks", agent.ID)
		says("still stand: private of scope global, set until", "reset", agent.ID)
		runs(false, "mail")
		says("Cleared the mark private for every grant of the tenant", "unmark", agent.ID, "private")
		runs(true, "mail")
		d.Clock.Advance(time.Hour)
		runs(false, "mail")
		says("set and read no marks", "marks", agent.ID)
	})
}
