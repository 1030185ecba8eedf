package console

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

// maxTyped bounds the rows that a draft remembers as they were typed.
const maxTyped = 1000

// Why a changed field is not in the text.
var (
	errTextFirst   = errors.New("this change waits until the text has no mistakes")
	errTextChanged = errors.New("the text has changed this rule too; undo that, or discard this change")
)

// typedRow is a row as the person left it. It may say a rule in other words than the text,
// and hold what the text has no place for, such as the limit of a tool that is now allowed.
type typedRow struct {
	Rule form.Rule
	// Means is the fingerprint of the rule in the text. Once that changes, the row is forgotten.
	Means string
	// Narrowed is set while a condition stands in for the Approve that the person chose.
	Narrowed bool
}

// fingerprint is the same for rules whose fields are.
func fingerprint(r form.Rule) string {
	r.Spare = form.Spare{}
	return revisionOf(r)[:16]
}

// applyFields writes the fields that were changed into the text. A change that
// cannot be written stays in its field, and the draft cannot be saved meanwhile.
func (e *editor) applyFields(req *request) error {
	written := e.Form
	e.wrong, e.typed = map[string]row{}, postedTyped(req)
	if e.Form != nil && req.Posted("do") == "convert" {
		if err := e.edit(req, (*form.Form).Converted); err != nil {
			return problem.Invalid.Errorf("the policy cannot be converted: %v", err)
		}
	}
	e.applySettings(req)
	rows := first(req.in.PostForm["row"], 2*maxRows)
	for _, id := range rows {
		if req.ctx.Err() == nil {
			e.applyPosted(req, written, id+".")
		}
	}
	e.applyRefused(req, written)
	e.applyContents(req, written, rows)
	if e.Form != written {
		e.Text = string(e.Form.Text)
	}
	e.forgetTyped()
	return req.ctx.Err()
}

// edit changes the draft in a turn at heavy work, since that reads its text anew.
func (e *editor) edit(req *request, change func(*form.Form) (*form.Form, error)) error {
	edited, err := control.InPolicyTurn(req.ctx, len(e.Form.Text), func() (*form.Form, error) { return change(e.Form) })
	if err == nil {
		e.Form = edited
	}
	return err
}

// applyPosted leaves alone a row that came back as it was drawn, so that it never undoes an edit of the text.
func (e *editor) applyPosted(req *request, written *form.Form, id string) {
	rule, seen, means := req.postedRule(id), req.Posted(id+"seen"), req.Posted(id+"means")
	if seen == "" || seen == fingerprint(rule) || req.Posted(id+"discard") != "" {
		return
	}
	if err := e.applyRow(req, written, rule, means); err != nil {
		e.keepPosted(req, id, e.explain(err))
	}
}

// keepPosted has a row drawn again as it came.
func (e *editor) keepPosted(req *request, id, mistake string) {
	rule := req.postedRule(id)
	e.wrong[rule.Tool] = row{Row: form.Row{Rule: rule, Choices: e.choices(rule.Tool)}, Seen: req.Posted(id + "seen"), Means: req.Posted(id + "means"), Mistake: mistake}
}

// explain notes whether converting the text would mend a mistake.
func (e *editor) explain(err error) string {
	e.Convertible = e.Convertible || errors.Is(err, form.ErrNotInPlace)
	return err.Error()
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

// applyRow takes the text as it was posted, and the rule that the row stood for when it was drawn.
func (e *editor) applyRow(req *request, written *form.Form, rule form.Rule, means string) error {
	if written == nil {
		return errTextFirst
	}
	was, now := written.Row(rule.Tool).Rule, e.Form.Row(rule.Tool).Rule
	if text := fingerprint(was); text != means && text != fingerprint(rule) {
		return errTextChanged
	}
	if rule.SameLimit(was) {
		rule = rule.WithLimit(now)
	} else if !now.SameLimit(was) && !now.SameLimit(rule) {
		return errors.New("another row has changed this shared limit too; discard this change")
	}
	earlier := e.typed[rule.Tool]
	if earlier.Means != means {
		earlier = typedRow{}
	}
	rule.Spare = was.Spare.Or(earlier.Rule.Spare)
	rule, narrowed := narrow(form.ArgumentsOf(e.types[rule.Tool]).Fitted(rule, was), was, earlier)
	typed := typedRow{Rule: rule, Narrowed: narrowed}
	if err := e.edit(req, func(f *form.Form) (*form.Form, error) { return f.Set(inUse(rule)) }); err != nil {
		e.refused = append(e.refused, typed)
		return err
	}
	e.noteApplied(typed)
	return nil
}

func (e *editor) noteApplied(typed typedRow) {
	tool := typed.Rule.Tool
	typed.Means = fingerprint(e.Form.Row(tool).Rule)
	e.typed[tool] = typed
	delete(e.wrong, tool)
}

// applyRefused tries together the rows that were refused one by one, since all uses of a mark must agree.
// If that fails too, each keeps its own mistake.
func (e *editor) applyRefused(req *request, written *form.Form) {
	var all []form.Rule
	for _, typed := range e.refused {
		all = append(all, inUse(typed.Rule))
	}
	if len(all) == 0 || len(all) == 1 && e.Form == written {
		return
	}
	if err := e.edit(req, func(f *form.Form) (*form.Form, error) { return f.SetTogether(all) }); err != nil {
		return
	}
	for _, typed := range e.refused {
		e.noteApplied(typed)
	}
}

// narrow takes a first "Ask a person if" under Approve to mean that nobody is asked
// otherwise. If that condition goes again, Approve comes back.
func narrow(rule, was form.Rule, earlier typedRow) (form.Rule, bool) {
	begins := rule.Treatment == form.Approve && was.Asks() == 0
	lasts := earlier.Narrowed && rule.Treatment == earlier.Rule.Treatment
	switch {
	case lasts && rule.Asks() == 0:
		rule.Treatment = form.Approve
	case begins && rule.Asks() > 0 && rule.Max == "":
		rule.Treatment = form.Allow
	case begins && rule.Asks() > 0:
		rule.Treatment = form.Limit
	}
	return rule, (begins || lasts) && rule.Asks() > 0
}

func (req *request) postedRule(id string) form.Rule {
	return form.Rule{
		Tool: req.in.PostForm.Get(id + "tool"), Treatment: form.Treatment(req.Posted(id + "verdict")), Reason: req.Posted(id + "reason"),
		Max: req.Posted(id + "max"), Window: req.Posted(id + "window"), Scope: req.Posted(id + "scope"), Counter: req.Posted(id + "counter"),
		Per: req.Posted(id + "per"), Sliding: req.Posted(id+"sliding") != "", Clauses: req.postedClauses(id),
	}
}

func postedTyped(req *request) map[string]typedRow {
	var rows []typedRow
	_ = json.Unmarshal([]byte(req.Posted("typed")), &rows) // Without them, the rows are as the text has them.
	typed := map[string]typedRow{}
	for _, r := range first(rows, maxTyped) {
		typed[r.Rule.Tool] = r
	}
	return typed
}

// forgetTyped drops the rows that the text has overtaken, and those that add nothing to it.
func (e *editor) forgetTyped() {
	if e.Form == nil {
		return
	}
	for tool, typed := range e.typed {
		rule := e.Form.Row(tool).Rule
		if text := fingerprint(rule); text != typed.Means || text == fingerprint(typed.Rule) && rule.Spare == typed.Rule.Spare && !typed.Narrowed {
			delete(e.typed, tool)
		}
	}
}

// Typed is what postedTyped reads. It also holds the rows that are not listed now.
func (e *editor) Typed() string {
	rows := slices.Collect(maps.Values(e.typed))
	text, _ := json.Marshal(rows, jsontext.AllowInvalidUTF8(true)) // They are plain data.
	return string(text)
}
