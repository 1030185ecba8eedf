package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// maxRows keeps a form within the 10,000 fields that net/http reads.
const maxRows = 150

// row is a tool in the editor.
type row struct {
	form.Row
	// ID starts the names of its fields.
	ID string
	// Seen stands for the fields as the text had them. Only a row that comes back
	// different is applied, so a row never undoes an edit of the text.
	Seen    string
	Risk    *client.ToolRisk
	Mistake string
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

// Fields are the row's conditions, and a blank one while there is room.
func (r row) Fields() []form.Condition {
	if len(r.Conditions) >= form.MaxConditions {
		return r.Conditions
	}
	return append(slices.Clone(r.Conditions), form.Condition{})
}

// Arguments are the tool's own, as a condition names them.
func (r row) Arguments() (names []string) {
	if r.Risk != nil {
		for _, name := range first(r.Risk.Arguments, 50) {
			names = append(names, form.Argument(name))
		}
	}
	return names
}

// listRows lists the scanned tools, the riskiest first, and then the policy's
// others. A row that was not applied is always listed.
func (e *editor) listRows(find string) {
	listed, find := map[string]bool{}, strings.ToLower(find)
	add := func(tool string, rated *client.ToolRisk) {
		r, wrong := e.wrong[tool]
		if listed[tool] || !wrong && (e.Form == nil || !strings.Contains(strings.ToLower(tool), find)) {
			return
		}
		listed[tool] = true
		if !wrong && len(e.Rows) >= maxRows {
			e.Unlisted++
			return
		}
		if !wrong {
			r.Row = e.Form.Row(tool)
			r.Seen = fingerprint(r.Rule)
			if typed, posted := e.typed[tool]; posted {
				r.keep(typed)
			}
		}
		r.ID, r.Risk = fmt.Sprint("r", len(e.Rows)), rated
		e.Rows = append(e.Rows, r)
	}
	for _, rated := range risk.WorstFirst(e.Scan.Tools) {
		add(rated.Name, &rated)
	}
	others := slices.Collect(maps.Keys(e.wrong))
	if e.Form != nil {
		others = append(others, e.Form.Named()...)
	}
	slices.Sort(others)
	for _, tool := range others {
		add(tool, nil)
	}
}

// keep leaves in place what the text has no word for: a limit that is not in
// use, and the order of conditions with different effects.
func (r *row) keep(typed form.Rule) {
	if r.Max == "" {
		r.Window, r.Scope = typed.Window, typed.Scope
	}
	if r.Treatment == form.Allow {
		r.Max = typed.Max
	}
	rest := slices.Clone(r.Conditions)
	r.Conditions = nil
	for _, was := range typed.Conditions {
		if i := slices.IndexFunc(rest, func(c form.Condition) bool { return c.Effect == was.Effect }); i >= 0 {
			r.Conditions = append(r.Conditions, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	r.Conditions = append(r.Conditions, rest...)
}
