package faults

import (
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// check compares what the agents were told, what the upstream saw and what was
// recorded and billed.
func (tr *trial) check() {
	tr.t.Helper()
	tr.checkRecovery()
	tr.quietMinute()
	arrived := map[string]int{}
	for _, tool := range tr.bank.arrivals() {
		arrived[tool]++
	}
	records := map[string]client.Record{}
	for _, r := range harness.Lines[client.Record](tr, "logs", "--limit", "0") {
		if earlier, twice := records[r.Tool]; twice {
			tr.t.Errorf("one call has two records: %+v and %+v", earlier, r)
		}
		records[r.Tool] = r
	}
	for _, c := range tr.calls {
		tr.checkCall(c, arrived[c.tool], records[c.tool])
	}
	tr.checkLimits(arrived, records)
	tr.checkBill(records)

	outcomes := map[string]int{}
	for _, r := range records {
		outcomes[r.Outcome]++
	}
	tr.t.Logf("%d calls, %d arrived, %d kills; outcomes %v", len(tr.calls), len(arrived), tr.kills, outcomes)
}

func (tr *trial) checkCall(c *call, arrivals int, r client.Record) {
	tr.t.Helper()
	var fault string
	switch arrived := arrivals > 0; {
	case arrivals > 1:
		fault = "ran more than once"
	case arrived && r.ID == "":
		fault = "reached the upstream without a record"
	case arrived && !r.Relayed:
		fault = "reached the upstream, and its record says that it did not"
	case arrived && (c.reply.Refused() || c.reply.Status == http.StatusServiceUnavailable):
		fault = "reached the upstream, and the agent was told that it did not"
	case !arrived && c.reply.OK():
		fault = "succeeded without reaching the upstream"
	case r.ID != "" && (r.Grant != c.agent.ID || r.Time.Sub(c.at).Abs() > maxSkew):
		fault = "is recorded under another grant or time"
	default:
		return
	}
	tr.t.Errorf("%s (%s) %s\nreply: %v\nrecord: %+v", c.tool, c.conduct, fault, c.reply, r)
}

// checkLimits adds up what arrived in each window, which is by the clock of the
// instance that admitted the call.
func (tr *trial) checkLimits(arrived map[string]int, records map[string]client.Record) {
	tr.t.Helper()
	type agentMinute struct {
		grant  string
		minute time.Time
	}
	calls, spent := map[agentMinute]int{}, map[time.Time]int{}
	for _, c := range tr.calls {
		minute := records[c.tool].Time.Truncate(time.Minute)
		calls[agentMinute{c.agent.ID, minute}] += arrived[c.tool]
		if c.conduct != declines {
			spent[minute] += arrived[c.tool] * c.amount
		}
	}
	for window, n := range calls {
		if n > callsPerMinute {
			tr.t.Errorf("%d calls of grant %s arrived in the minute %v; the limit is %d", n, window.grant, window.minute, callsPerMinute)
		}
	}
	for minute, amount := range spent {
		if amount > spendPerMinute {
			tr.t.Errorf("%d was spent in the minute %v; the budget is %d", amount, minute, spendPerMinute)
		}
	}
}
