package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/policyform"
	"github.com/tollgate-mcp/tollgate/pkg/internal/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/risk"
	"github.com/tollgate-mcp/tollgate/pkg/internal/secret"
)

// maxRows keeps a form within the 10,000 fields that net/http reads.
const maxRows = 150

// row is a tool in the editor.
type row struct {
	policyform.Row
	// ID starts the names of its fields.
	ID string
	// Seen stands for the fields as the text had them. Only a row that comes back
	// different is applied, so a row never undoes an edit of the text.
	Seen    string
	Risk    *client.ToolRisk
	Mistake string
}

func fingerprint(r policyform.Rule) string { return secret.Hash(fmt.Sprintf("%#v", r))[:16] }

// Offers reports whether the row can be given this verdict.
func (r row) Offers(v policyform.Verdict) bool { return slices.Contains(r.Choices, v) }

// Simple reports whether the row has fields for a limit and conditions.
func (r row) Simple() bool { return r.Offers(policyform.Allow) }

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
func (r row) Fields() []policyform.Condition {
	if len(r.Conditions) >= policyform.MaxConditions {
		return r.Conditions
	}
	return append(slices.Clone(r.Conditions), policyform.Condition{})
}

// Arguments are the tool's own, as a condition names them.
func (r row) Arguments() (names []string) {
	if r.Risk != nil {
		for _, name := range first(r.Risk.Arguments, 50) {
			names = append(names, policyform.Argument(name))
		}
	}
	return names
}

// listRows lists the scanned tools, the riskiest first, and then the policy's others.
func (e *editor) listRows(find string) {
	if e.Form == nil {
		return
	}
	listed, find := map[string]bool{}, strings.ToLower(find)
	add := func(tool string, rated *client.ToolRisk) {
		r, wrong := e.wrong[tool]
		if listed[tool] || !wrong && !strings.Contains(strings.ToLower(tool), find) {
			return
		}
		if listed[tool] = true; !wrong && len(e.Rows) >= maxRows {
			e.Unlisted++
			return
		}
		if !wrong {
			r.Row = e.Form.Row(tool)
			r.Seen = fingerprint(r.Rule)
		}
		r.ID, r.Risk = fmt.Sprint("r", len(e.Rows)), rated
		e.Rows = append(e.Rows, r)
	}
	for _, rated := range risk.WorstFirst(e.Scan.Tools) {
		add(rated.Name, &rated)
	}
	for _, tool := range e.Form.Named() {
		add(tool, nil)
	}
}

// applyFields writes the fields that were changed into the text.
func (e *editor) applyFields(v *visit) error {
	e.wrong = map[string]row{}
	for name, set := range map[string]func(*policyform.Form, string) (*policyform.Form, error){
		"default": (*policyform.Form).SetDefault, "mode": (*policyform.Form).SetMode,
	} {
		if v.Posted(name) == v.Posted(name+".seen") {
			continue
		}
		form, err := set(e.Form, v.Posted(name))
		if err != nil {
			return problem.Field(name, "%v", err)
		}
		e.Form = form
	}
	for i := 0; i < 2*maxRows && v.ctx.Err() == nil; i++ {
		id := fmt.Sprint("r", i, ".")
		rule, seen := v.postedRule(id), v.Posted(id+"seen")
		if seen == "" || seen == fingerprint(rule) {
			continue
		}
		if form, err := e.Form.Set(rule); err == nil {
			e.Form = form
		} else {
			typed := row{Row: e.Form.Row(rule.Tool), Seen: seen, Mistake: err.Error()}
			typed.Rule = rule
			e.wrong[rule.Tool] = typed
		}
	}
	e.Text = string(e.Form.Text)
	return v.ctx.Err()
}

func (v *visit) postedRule(id string) policyform.Rule {
	rule := policyform.Rule{
		Tool: v.r.PostForm.Get(id + "tool"), Verdict: policyform.Verdict(v.Posted(id + "verdict")),
		Max: v.Posted(id + "max"), Window: v.Posted(id + "window"), Scope: v.Posted(id + "scope"),
	}
	for i := range policyform.MaxConditions {
		posted := func(name string) string { return v.Posted(fmt.Sprint(id, i, ".", name)) }
		if posted("effect") != "" {
			rule.Conditions = append(rule.Conditions, policyform.Condition{
				Effect: posted("effect"), Argument: posted("argument"), Op: posted("op"), Value: posted("value"), Optional: posted("optional") != "",
			})
		}
	}
	return rule
}
