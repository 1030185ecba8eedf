package cli

import (
	"encoding/csv"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// recordWriter returns the function that prints a record in this format. Each
// record is written as it comes, so the table's columns have fixed widths.
func (a *app) recordWriter(format string) (func(client.Record) error, error) {
	_, interactive := terminal(a.Stdout)
	format = strings.ToLower(format)
	switch {
	case format == "jsonl", format == "json", format == "" && (a.json || !interactive):
		return func(r client.Record) error { return writeJSON(a.Stdout, r, "") }, nil
	case a.json:
		return nil, usagef("--json and --format %s contradict each other", format)
	case format == "csv":
		return a.recordCSV()
	case format == "table", format == "":
		return a.recordTable(), nil
	}
	return nil, usagef("--format takes table, jsonl or csv, not %q", format)
}

func decisionOf(r client.Record) string {
	if r.Shadow {
		return r.Decision + " (shadow)"
	}
	return r.Decision
}

func (a *app) recordTable() func(client.Record) error {
	const row = "%-20s  %-12s  %-14s  %-22s  %-8s  %-11s  %6s  %s"
	headed := false
	return func(r client.Record) error {
		if !headed {
			headed = true
			if err := a.say(row, "TIME", "SERVER", "GRANT", "TOOL", "DECISION", "OUTCOME", "MS", "RULE"); err != nil {
				return err
			}
		}
		return a.say(row, formatTime(r.Time, ""), r.Server, plain.Line(r.Label), plain.Line(r.Tool), decisionOf(r), r.Outcome,
			strconv.FormatInt(r.DurationMs, 10), plain.Line(r.Rule))
	}
}

func (a *app) recordCSV() (func(client.Record) error, error) {
	sheet := csv.NewWriter(a.Stdout)
	write := func(cells ...string) error {
		for i, cell := range cells {
			cells[i] = plain.Cell(cell)
		}
		return sheet.WriteAll([][]string{cells})
	}
	err := write("id", "time", "server", "grant", "label", "method", "tool", "args", "policy", "policyVersion", "decision", "rule",
		"shadow", "approval", "approvalStatus", "outcome", "relayed", "status", "durationMs", "waitMs", "upstreamMs")
	return func(r client.Record) error {
		return write(r.ID, r.Time.UTC().Format(time.RFC3339Nano), r.Server, r.Grant, r.Label, r.Method, r.Tool, strings.Join(r.Args, " "),
			r.Policy, unlessZero("", r.PolicyVersion), r.Decision, r.Rule, strconv.FormatBool(r.Shadow), r.Approval, r.ApprovalStatus,
			r.Outcome, strconv.FormatBool(r.Relayed), unlessZero("", r.Status),
			strconv.FormatInt(r.DurationMs, 10), strconv.FormatInt(r.WaitMs, 10), strconv.FormatInt(r.UpstreamMs, 10))
	}, err
}
