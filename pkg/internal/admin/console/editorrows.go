package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// maxRows bounds the rows that are listed, and maxFields keeps them within the 10,000 fields that net/http reads.
const maxRows, maxFields = 150, 8500

// maxArguments bounds the paths that one row offers.
const maxArguments = 100

// row is a tool in the editor.
type row struct {
	form.Row
	// Seen is the fingerprint of the fields as they are drawn, and Means that of the rule in the text.
	Seen, Means string
	Risk        *client.ToolRisk
	arguments   form.Arguments
	// Shared names the other entries that use its limit's count.
	Shared   string
	Warnings []string
	Mistake  string
	// Kind is that of the policy's holder.
	Kind    string
	Results contents
}

// ID starts the names of the row's fields. It is the tool's own, so that a field never
// becomes another tool's under the person's hands.
func (r row) ID() string { return rowID(r.Tool) }

func rowID(tool string) string { return "r" + secret.Hash(tool)[:12] }

// MaxExample says what an empty limit means.
func (r row) MaxExample() string {
	if r.Treatment == form.Approve {
		return "any"
	}
	return form.UsualMax
}

// Offers reports whether the row can be given this treatment.
func (r row) Offers(t form.Treatment) bool { return slices.Contains(r.Choices, t) }

// Simple reports whether the row has fields for a limit and conditions.
func (r row) Simple() bool { return r.Offers(form.Allow) }

// Locked reports whether only the text can change the row.
func (r row) Locked() bool { return len(r.Choices) == 1 }

// Windows are the usual ones, and the row's own.
func (r row) Windows() []string {
	windows := []string{"second", "minute", "hour", "day", "week", "month", "total"}
	if !slices.Contains(windows, r.Window) {
		windows = append(windows, r.Window)
	}
	return windows
}

// fields is at least the number that the row's form has.
func (r row) fields() int { return 14 + 18*len(r.Clauses) + 11 + r.Results.fields() }

// Arguments are the tool's own, as a condition names them.
func (r row) Arguments() []string { return first(r.arguments.Names(), maxArguments) }

// listRows lists the scanned tools, the riskiest first, and then the policy's
// others. A row that was not applied, or whose results were not, is always listed.
func (e *editor) listRows(find string) {
	seen, find, warnings := map[string]bool{}, strings.ToLower(find), e.warningsByTool()
	fields := 0
	add := func(tool string, rated *client.ToolRisk) {
		r, wrong := e.wrong[tool]
		waits := wrong || e.contents[form.Traffic{Tool: tool}].Mistake != ""
		if seen[tool] || !waits && (e.Form == nil || !strings.Contains(strings.ToLower(tool), find)) {
			return
		}
		seen[tool] = true
		if !waits && (len(e.Rows) >= maxRows || fields >= maxFields) {
			e.Unlisted++
			return
		}
		arguments := form.ArgumentsOf(e.types[tool])
		if !wrong {
			r = e.rowOf(tool, arguments)
		}
		r.Risk, r.arguments, r.Warnings = rated, arguments, slices.Concat(warnings[tool], r.Warnings)
		r.Kind = e.Kind()
		if tool != "" {
			r.Results = e.contentsOf(form.Traffic{Tool: tool})
		}
		e.Rows, fields = append(e.Rows, r), fields+r.fields()
	}
	for _, rated := range risk.WorstFirst(e.Scan.Tools) {
		add(rated.Name, &rated)
	}
	others := slices.Collect(maps.Keys(e.wrong))
	for t, c := range e.contents {
		if t.Tool != "" && c.Mistake != "" {
			others = append(others, t.Tool)
		}
	}
	if e.Form != nil {
		others = append(others, e.Form.Named()...)
	}
	slices.Sort(others)
	for _, tool := range others {
		add(tool, nil)
	}
}

// rowOf draws a row as it was typed, for as long as the text means the same.
func (e *editor) rowOf(tool string, arguments form.Arguments) row {
	r := row{Row: e.Form.Row(tool)}
	r.Means, r.Shared, r.Warnings = fingerprint(r.Rule), listed(r.SharedWith()), arguments.Doubts(r.Rule)
	for _, mark := range e.Form.UnsetMarks() {
		if r.Names(mark) {
			r.Warnings = append(r.Warnings, neverSet(mark))
		}
	}
	if typed, kept := e.typed[tool]; kept {
		r.Rule = typed.Rule
		if typed.Narrowed {
			r.Warnings = append(r.Warnings, "this has moved from Approve, so a person is no longer asked about every call")
		}
	}
	r.Seen = fingerprint(r.Rule)
	return r
}
