package e2e_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func toolsOf(records []client.Record) string {
	var tools []string
	for _, record := range records {
		tools = append(tools, record.Tool)
	}
	return strings.Join(tools, " ")
}

func TestLogsFilterAndPage(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "a", "b", "c", "d", "e")
		first := d.Guard("one", up.URL, `{"version":"1","default":"allow","hide":["b"]}`)
		second, elsewhere := d.Grant("one", "second"), d.Guard("two", up.URL, allowsAll)
		d.Clock.Freeze()
		var times []string
		for i, grant := range []harness.Grant{first, first, second, elsewhere, first} {
			times = append(times, d.Clock.Next(time.Second).Format(time.RFC3339))
			grant.Call(string(rune('a'+i)), "")
		}
		third := harness.Lines[client.Record](d, "logs")[2].ID
		for flags, want := range map[string]string{
			"":                                "a b c d e",
			"--limit 2":                       "d e",
			"--limit 1 --before " + third:     "b",
			"--limit 0 --before " + third:     "a b",
			"--server one":                    "a b c e",
			"--server one --grant agent":      "a b e",
			"--grant " + second.ID:            "c",
			"--tool d":                        "d",
			"--decision Deny":                 "b",
			"--since " + times[3]:             "d e",
			"--until " + times[1]:             "a",
			"--limit 1 --until " + times[3]:   "c",
			"--decision limited --server two": "",
		} {
			if got := toolsOf(harness.Lines[client.Record](d, strings.Fields("logs "+flags)...)); got != want {
				t.Errorf("logs %s: got %q, want %q", flags, got, want)
			}
		}
		paged, err := client.Collect(apiClient(t, d, d.Token).Records(t.Context(), client.RecordQuery{PageSize: 1, Server: "one"}))
		if got := toolsOf(paged); err != nil || got != "e c b a" {
			t.Errorf("a record a page gave %q, %v", got, err)
		}
	})
}

func TestAnAgentsTextStaysTextInTheLog(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		grant := d.Guard("notes", harness.NewUpstream(t).URL, thirtyAMinute)
		d.Clock.Freeze()
		names := []string{`=HYPERLINK("x","y")`, "a\x1b[2J\n\u202eb", strings.Repeat("é", 5000)}
		for _, name := range names {
			d.Clock.Advance(time.Second)
			grant.Call(name, `{"@cmd":1}`)
		}
		records := harness.Lines[client.Record](d, "logs")
		if records[1].Tool != names[1] || records[1].Cut || !records[2].Cut || !strings.HasSuffix(records[2].Tool, "é…") {
			t.Errorf("the records are %+v", records)
		}
		rows, err := csv.NewReader(strings.NewReader(d.Must("logs", "--format", "csv"))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		const tool, args = 6, 7
		if diff := cmp.Diff([]string{"tool", "'" + names[0], "'@cmd"}, []string{rows[0][tool], rows[1][tool], rows[1][args]}); diff != "" {
			t.Errorf("the cells (-want +got):\n%s", diff)
		}
		for format, lines := range map[string]int{"table": 4, "csv": 4, "jsonl": 3} {
			if out := d.Must("logs", "--format", format); strings.ContainsAny(out, "\x1b\u202e") || strings.Count(out, "\n") != lines {
				t.Errorf("%s: %q", format, out)
			}
		}
	})
}

func TestFollowPrintsEachCallOnceWhenItEnds(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up, release := harness.NewUpstream(t, "before", "during", "after"), make(chan struct{})
		up.Handle("slow", func(ctx context.Context, _ json.RawMessage) string {
			select {
			case <-release:
			case <-ctx.Done():
			}
			return "done"
		})
		grant := d.Guard("notes", up.URL, allowsAll)
		mustPass(t, grant.Call("before", ""))
		follow := d.Start("logs", "--follow")
		follow.Await(`"before"`)
		go grant.Call("slow", "")
		harness.Eventually(t, "the slow call", func() bool { return up.Count("slow") == 1 })
		if running := harness.Lines[client.Record](d, "logs", "--tool", "slow"); running[0].Outcome != "unknown" {
			t.Errorf("a call in flight reads as %+v", running)
		}
		mustPass(t, grant.Call("during", ""))
		follow.Await(`"during"`)
		// The slow call now lies before what a poll reads again.
		d.Clock.Advance(2 * time.Minute)
		mustPass(t, grant.Call("after", ""))
		follow.Await(`"after"`)
		close(release)
		out := follow.Await(`"slow"`)
		if strings.Count(out, `"outcome":"ok"`) != 4 || strings.Count(out, `"id"`) != 4 {
			t.Errorf("followed:\n%s", out)
		}
	})
}

func TestFollowPrintsACallThatWaitedForAPerson(t *testing.T) {
	t.Parallel()
	d, up := harness.Serve(t), harness.NewUpstream(t, "asked", "quick")
	d.Clock.Freeze()
	grant := d.Guard("notes", up.URL, `{"version":"1","default":"allow","tools":{"asked":{"action":"require_approval"}}}`, "--approval-wait", "50s")
	follow := d.Start("logs", "--follow")
	go grant.Call("asked", "")
	var waiting []client.Approval
	harness.Eventually(t, "the approval", func() bool {
		waiting = harness.JSON[[]client.Approval](d, "approval", "list")
		return len(waiting) == 1
	})
	d.Clock.Advance(45 * time.Second)
	mustPass(t, grant.Call("quick", ""))
	follow.Await(`"quick"`)
	d.Must("approval", "deny", waiting[0].ID)
	follow.Await(`"asked"`)
}

func TestFollowWaitsAsLongAsTheServersTimeout(t *testing.T) {
	t.Parallel()
	d, up, release := harness.Serve(t), harness.NewUpstream(t, "quick"), make(chan struct{})
	up.Handle("slow", func(ctx context.Context, _ json.RawMessage) string {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "done"
	})
	grant := d.Guard("notes", up.URL, allowsAll, "--timeout", "4m")
	go grant.Call("slow", "")
	harness.Eventually(t, "the slow call", func() bool { return up.Count("slow") == 1 })
	d.Clock.Advance(7 * time.Minute)
	mustPass(t, grant.Call("quick", ""))
	follow := d.Start("logs", "--follow")
	follow.Await(`"quick"`)
	close(release)
	if out := follow.Await(`"slow"`); strings.Contains(out, "pending") {
		t.Errorf("followed:\n%s", out)
	}
}

func TestACallWhoseGatewayDiedMayHaveBeenRelayed(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t)
		up.Handle("look", func(ctx context.Context, _ json.RawMessage) string {
			select {
			case <-ctx.Done():
			case <-t.Context().Done():
			}
			return "seen"
		})
		grant, ended := d.Guard("notes", up.URL, allowsAll), make(chan harness.Reply)
		go func() { ended <- grant.Call("look", "") }()
		harness.Eventually(t, "the call to arrive", func() bool { return up.Count("look") == 1 })
		d.Kill()
		<-ended
		d.Restart()
		expect := func(where string) {
			t.Helper()
			records := harness.Lines[client.Record](d, "logs", "--outcome", "unknown")
			if len(records) != 1 || !records[0].Relayed {
				t.Fatalf("%s: the records are %+v", where, records)
			}
			if out := d.Must("logs", "--format", "csv") + d.Must("logs", "show", records[0].ID); !strings.Contains(out, ",unknown,true,") || !strings.Contains(out, "perhaps") {
				t.Errorf("%s: %s", where, out)
			}
			if usage := harness.JSON[client.Usage](d, "usage", "--since", "60d"); usage.Tally != (client.Tally{Unbilled: 1}) {
				t.Errorf("%s: it counts as %+v", where, usage.Tally)
			}
		}
		expect("in the store")
		d.Clock.Advance(time.Hour)
		d.Must("ledger", "run")
		d.Clock.Advance(31 * 24 * time.Hour)
		expect("in the archive")
	})
}

func TestTheTrailShowsWhoChangedWhat(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		url := harness.NewUpstream(t).URL
		admin := d.As(harness.JSON[client.MemberToken](d, "member", "add", "deploy", "--role", "admin").Token)
		admin.Must("server", "add", "notes", url)
		admin.Fails(1, "exists", "server", "add", "notes", url)
		admin.Must("server", "list")
		admin.Must("server", "disable", "notes")
		d.Must("tenant", "create", "acme")
		describe := func(args ...string) (lines []string) {
			for _, c := range harness.JSON[[]client.Change](d, args...) {
				lines = append(lines, strings.Join([]string{c.Actor, c.Action, c.Target, c.Outcome}, " "))
			}
			return lines
		}
		want := []string{
			"operator member.add deploy done", "deploy server.add notes done", "deploy server.add notes refused", "deploy server.update notes done",
			"operator tenant.create acme done",
		}
		if diff := cmp.Diff(want, append(describe("audit"), describe("audit", "--operator")...)); diff != "" {
			t.Errorf("the trail (-want +got):\n%s", diff)
		}
	})
}
