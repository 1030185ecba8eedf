package replay_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func TestReplay(t *testing.T) {
	draft, err := source.Parse([]byte(`
version: 1
default: deny
tools:
  pay: {limits: [{counter: spent, window: hour, max: 10, increment_from: args.n}]}
  post: {limits: [{counter: posts, window: total, max: 2, per: args.to}]}
  ask: {action: require_approval}`), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	run := replay.New(start, start.Add(24*time.Hour))
	for i, call := range []struct {
		tool, kept string
		change     func(*audit.Record)
	}{
		{"pay", `{"n":9}`, func(r *audit.Record) { r.Status = 429 }},
		{"pay", `{"n":9}`, func(r *audit.Record) { r.Relayed, r.Outcome = false, "unreachable" }},
		{"pay", `{"n":6}`, nil},
		{"pay", `{"n":6}`, nil}, // 3: no room
		{"pay", ``, nil},        // 4: its amount is unknown
		{"pay", `{"n":1}`, nil}, // 5: so the room left is too
		{"pay", `{"n":5}`, nil}, // but it cannot be enough for this
		{"pay", `{"n":1}`, func(r *audit.Record) { r.Time = start.Add(time.Hour) }},
		{"post", ``, nil}, // 8: it may have been to anyone
		{"post", `{"to":"a"}`, nil},
		{"post", `{"to":"a"}`, nil},
		{"ask", ``, func(r *audit.Record) { r.Approval, r.ApprovalStatus = "a1", "approved" }},
		{"ask", ``, nil}, // 12
		{"new", ``, func(r *audit.Record) { r.Decision, r.Rule = audit.Deny, "(server disabled)" }},
		{"pay", ``, func(r *audit.Record) { r.Args = nil }}, // 14: absent, which the names show
		{"ask", ``, func(r *audit.Record) { r.Decision, r.Approval, r.ApprovalStatus = audit.Approval, "a2", "denied" }},
		// The first hour has no room for this, and its wait ended in the second.
		{"pay", `{"n":9}`, func(r *audit.Record) { r.Time, r.WaitMs = start.Add(time.Hour-time.Second), 1000 }},
	} {
		record := audit.Record{
			ID: fmt.Sprintf("%02d", i), Time: start, Grant: "g", Method: "tools/call", Tool: call.tool, Args: []string{"n", "to"},
			Decision: audit.Allow, Rule: "(default allow)", Outcome: "ok", Relayed: true,
		}
		if call.change != nil {
			call.change(&record)
		}
		var kept []byte
		if call.kept != "" {
			kept = []byte(`{"args":` + call.kept + `}`)
		}
		run.Judge(replay.Draft{Policy: draft.Policy}, replay.Call{Record: record, Kept: kept, Identity: replay.Identify(record, nil)})
		run = resumed(t, run, record.Time)
	}
	report := run.Report()
	got := []string{fmt.Sprint(report.Calls, report.Same, report.Changed, report.Undetermined, report.Skipped)}
	for _, d := range report.Differences {
		got = append(got, d.Example+" "+d.Tool+" "+d.Now+" "+strconv.Itoa(d.Calls))
	}
	want := []string{"16 8 4 4 1", "03 pay limited 2", "04 pay undetermined 2", "08 post undetermined 2", "12 ask approval 1", "14 pay deny 1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMalformedRequestIsSkipped(t *testing.T) {
	draft, err := source.Parse([]byte(`{"version": 1, "default": "allow"}`), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := replay.New(time.Time{}, time.Time{})
	run.Judge(replay.Draft{Policy: draft.Policy}, replay.Call{Record: audit.Record{Decision: audit.Deny, Outcome: audit.Refused, Rule: audit.Malformed}})
	if got := run.Report(); got.Skipped != 1 || got.Calls != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestACallAboveAWholeLimitAsksNobody(t *testing.T) {
	draft, err := source.Parse([]byte(`{"version": 1, "default": "deny", "tools": {"ask": {"action": "require_approval", "rate_limit": "0/day"}}}`), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run := replay.New(time.Time{}, time.Time{})
	run.Judge(replay.Draft{Policy: draft.Policy}, replay.Call{Record: audit.Record{Method: "tools/call", Tool: "ask", Decision: audit.Allow, Rule: "(default allow)"}})
	if got := run.Report().Differences; len(got) != 1 || got[0].Now != "limited" || got[0].Rule != "/tools/ask/rate_limit" {
		t.Errorf("got %+v", got)
	}
}

// resumed takes a run through what happens between two requests.
func resumed(t *testing.T, run *replay.Run, now time.Time) *replay.Run {
	t.Helper()
	run.DropEnded(now)
	encoded, err := run.Encode()
	if err == nil {
		run, err = replay.Decode(encoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}
