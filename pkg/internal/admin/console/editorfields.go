package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

// fingerprint is the same for fields that make the same text.
func fingerprint(r form.Rule) string {
	if r.Treatment == form.Allow {
		r.Max = ""
	}
	if r.Max == "" && r.Treatment != form.Limit {
		r.Window, r.Scope = "", ""
	}
	r.Conditions = slices.SortedStableFunc(slices.Values(r.Conditions), func(a, b form.Condition) int { return cmp.Compare(a.Effect, b.Effect) })
	return secret.Hash(fmt.Sprintf("%#v", r))[:16]
}

// applyFields writes the fields that were changed into the text. A change that
// cannot be written stays in its row, and the draft cannot be saved meanwhile.
func (e *editor) applyFields(req *request) error {
	written := e.Form
	if err := e.applySettings(req); err != nil {
		return err
	}
	e.wrong, e.typed = map[string]row{}, map[string]form.Rule{}
	var untouched []string
	for i := 0; i < 2*maxRows && req.ctx.Err() == nil; i++ {
		id := fmt.Sprint("r", i, ".")
		rule, seen := req.postedRule(id), req.Posted(id+"seen")
		if seen == "" || req.Posted(id+"discard") != "" {
			continue
		}
		e.typed[rule.Tool] = rule
		if seen == fingerprint(rule) {
			untouched = append(untouched, rule.Tool)
		} else if err := e.applyRow(written, rule, seen); err != nil {
			e.wrong[rule.Tool] = row{Row: form.Row{Rule: rule, Choices: e.choices(rule.Tool)}, Seen: seen, Mistake: err.Error()}
		}
	}
	if e.Form != written {
		e.Text = string(e.Form.Text)
		e.opened = slices.DeleteFunc(untouched, func(tool string) bool {
			now := e.Form.Row(tool).Treatment
			return now == form.Hide || now == written.Row(tool).Treatment
		})
	}
	return req.ctx.Err()
}

// choices keeps every field of a row that was not applied, whatever the text now says.
func (e *editor) choices(tool string) []form.Treatment {
	if e.Form != nil {
		if r := (row{Row: e.Form.Row(tool)}); r.Simple() {
			return r.Choices
		}
	}
	return form.Treatments()
}

func (e *editor) applySettings(req *request) error {
	for name, set := range map[string]func(*form.Form, string) (*form.Form, error){
		"default": (*form.Form).SetDefault, "mode": (*form.Form).SetMode,
	} {
		if e.Form == nil || req.Posted(name) == req.Posted(name+".seen") {
			continue
		}
		form, err := set(e.Form, req.Posted(name))
		if err != nil {
			return problem.Field(name, "%v", err)
		}
		e.Form = form
	}
	return nil
}

// applyRow takes the text as it was posted, and what the row stood for when it was drawn.
func (e *editor) applyRow(written *form.Form, rule form.Rule, seen string) error {
	if written == nil {
		return errors.New("this change waits until the text has no mistakes")
	}
	if now := fingerprint(written.Row(rule.Tool).Rule); now != seen && now != fingerprint(rule) {
		return errors.New("the text has changed this rule too; undo that, or discard this change")
	}
	form, err := e.Form.Set(rule)
	if err == nil {
		e.Form = form
	}
	return err
}

func (req *request) postedRule(id string) form.Rule {
	rule := form.Rule{
		Tool: req.in.PostForm.Get(id + "tool"), Treatment: form.Treatment(req.Posted(id + "verdict")),
		Max: req.Posted(id + "max"), Window: req.Posted(id + "window"), Scope: req.Posted(id + "scope"),
	}
	for i := range form.MaxConditions {
		posted := func(name string) string { return req.Posted(fmt.Sprint(id, i, ".", name)) }
		if posted("effect") != "" {
			rule.Conditions = append(rule.Conditions, form.Condition{
				Effect: posted("effect"), Argument: posted("argument"), Op: posted("op"), Value: posted("value"), Optional: posted("optional") != "",
			})
		}
	}
	return rule
}
