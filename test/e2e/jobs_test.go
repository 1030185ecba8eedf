package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

const totalsPolicy = `{"version":"1","default":"deny","tools":{"save":{"limits":[
	{"counter":"each","window":"total","max":1,"per":["args.to"]},{"counter":"all","window":"total","max":2,"scope":"global"}]}}}`

func TestTheWorkerPassesOverAnIdleTenantUntilItCalls(t *testing.T) {
	t.Parallel()
	d := harness.Stack(t)
	startOfMonth(d)
	d.Clock.Advance(time.Hour)
	agent := d.Guard("notes", harness.NewUpstream(t, "save").URL, allowsAll)
	d.Clock.Advance(time.Hour)
	d.RunJobs()
	recording := d.Stack.Record()
	d.RunJobs()
	billsAs(t, "an idle round", strings.Join(operationNames(recording.Calls()), " "), "Query")

	mustPass(t, agent.Call("save", ""))
	d.Clock.Advance(untilSealed)
	d.RunJobs()
	if entries := d.Must("ledger", "list"); !strings.Contains(entries, "usage") {
		t.Errorf("the ledger is %s", entries)
	}
}

func TestARemovedServersTotalsGoAndTheTenantsStay(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		url := harness.NewUpstream(t, "save").URL
		removed, kept := d.Guard("removed", url, totalsPolicy), d.Guard("kept", url, totalsPolicy)
		mustPass(t, removed.Call("save", `{"to":"ann"}`))
		mustPass(t, kept.Call("save", `{"to":"ann"}`))
		d.Must("server", "remove", "removed", "--force")
		d.RunJobs()
		d.Clock.Advance(untilSealed)
		d.RunJobs()
		if d.Stack != nil {
			var counters int
			for key := range d.Stored() {
				if strings.HasSuffix(key, "/count") {
					counters++
				}
			}
			billsAs(t, "the counters", counters, 2)
		}
		for to, counter := range map[string]string{"ann": "each", "bob": "all"} {
			if reply := kept.Call("save", `{"to":"`+to+`"}`); !reply.Refused() {
				t.Errorf("the limit %s let a call pass: %v", counter, reply)
			}
		}
	})
}

func TestDeletingTotalsSparesWhatTookTheNameOrSharesTheCount(t *testing.T) {
	policy := func(scope string) string {
		return `{"version":"1","default":"deny","tools":{"save":{"limits":[{"counter":"saves","window":"total","max":1,"scope":"` + scope + `"}]}}}`
	}
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		url, spent := harness.NewUpstream(t, "save").URL, map[string]harness.Grant{}
		spend := func(agent harness.Grant) harness.Grant {
			mustPass(t, agent.Call("save", ""))
			return agent
		}
		spend(d.Guard("again", url, policy("server")))
		d.Must("server", "remove", "again", "--force")
		spent["a server added again"] = spend(d.Guard("again", url, policy("server")))

		agent := spend(d.Guard("pushed", url, policy("policy")))
		d.Must("policy", "delete", "pushed", harness.PolicyName, "--force")
		d.Push("pushed", policy("policy"))
		d.Must("grant", "attach", agent.ID, harness.PolicyName)
		spent["a policy pushed again"] = spend(agent)

		agent = spend(d.Guard("reset", url, policy("session")))
		d.Must("grant", "reset", agent.ID)
		spent["a reset grant"] = spend(agent)

		d.Must("grant", "revoke", spend(d.Guard("shared", url, policy("policy"))).ID)
		spent["a revoked grant's sibling"] = d.Grant("shared", "sibling")

		for range 2 {
			d.RunJobs()
			d.Clock.Advance(untilSealed)
		}
		d.RunJobs()
		for what, agent := range spent {
			if reply := agent.Call("save", ""); !reply.Refused() || !strings.Contains(reply.String(), "limited") {
				t.Errorf("%s: %v", what, reply)
			}
		}
	})
}
