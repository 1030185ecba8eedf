package cli

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/logfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// recordWriter prints records in one format, a batch at a time.
type recordWriter func(batch []client.Record) error

func (a *app) recordWriter(format string) (recordWriter, error) {
	_, interactive := terminal(a.Stdout)
	switch {
	case format == "jsonl", format == "json", format == "" && (a.json || !interactive):
		return a.recordFile(logfile.JSONLines()), nil
	case a.json:
		return nil, usagef("--json and --format %s contradict each other", format)
	case format == "csv":
		return a.recordFile(logfile.CSV()), nil
	case format == "table", format == "":
		return a.recordTable(), nil
	}
	return nil, usagef("--format takes table, jsonl or csv, not %q", format)
}

func (a *app) recordFile(format logfile.Format) recordWriter {
	header := format.Header
	return func(batch []client.Record) error {
		text := []byte(header)
		header = ""
		for _, r := range batch {
			text = append(text, format.Line(r)...)
		}
		_, err := a.Stdout.Write(text)
		return err
	}
}

func decisionOf(r client.Record) string {
	if r.Shadow {
		return r.Decision + " (shadow)"
	}
	if r.FollowUp {
		return r.Decision + " (follow-up)"
	}
	return r.Decision
}

// grantCell names a bundle's grant in full, since the server beside it is not the grant's.
func grantCell(bundle, label string) string {
	if bundle == "" {
		return label
	}
	return bundle + "/" + label
}

func ruleCell(rule string, byBundle bool) string {
	if byBundle {
		return rule + " in the bundle's policy"
	}
	return rule
}

// recordTable fits its columns to each batch. They never narrow, and when one
// widens the headings are printed again. FOUND takes no room until a record has a find.
func (a *app) recordTable() recordWriter {
	const foundColumn = 7
	headings := []string{"TIME", "SERVER", "GRANT", "TOOL", "DECISION", "OUTCOME", "MS", "", "RULE"}
	widths := make([]int, len(headings)-1)
	return func(batch []client.Record) error {
		if len(batch) == 0 {
			return nil
		}
		rows := [][]string{headings}
		for _, r := range batch {
			rows = append(rows, recordCells(r))
			if len(r.Found) > 0 {
				headings[foundColumn] = "FOUND"
			}
		}
		if !widen(widths, rows) {
			rows = rows[1:]
		}
		var text strings.Builder
		for _, row := range rows {
			var line string
			for i, width := range widths {
				if width > 0 {
					line += row[i] + strings.Repeat(" ", width+2-lipgloss.Width(row[i]))
				}
			}
			text.WriteString(strings.TrimRight(line+row[len(widths)], " ") + "\n")
		}
		return a.say("%s", strings.TrimSuffix(text.String(), "\n"))
	}
}

func recordCells(r client.Record) []string {
	// longest keeps one record, whose names an agent may choose, from widening every row.
	const longest = 64
	rule := ruleCell(r.Rule, r.ByBundle)
	if r.WithheldBy != "" && r.Decision == string(audit.Allow) {
		rule = r.WithheldBy
	}
	return []string{
		formatTime(r.Time, ""), r.Server, plain.Line(grantCell(r.Bundle, r.Label)), plain.Cut(plain.Line(cmp.Or(r.Tool, r.Method, "-")), longest),
		decisionOf(r), r.Outcome, integer(r.DurationMs), plain.Cut(plain.Line(logfile.Finds(r.Found)), longest), plain.Line(rule),
	}
}

// widen makes widths hold the first columns of rows, and reports whether one grew.
func widen(widths []int, rows [][]string) bool {
	before := slices.Clone(widths)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], lipgloss.Width(row[i]))
		}
	}
	return !slices.Equal(before, widths)
}
