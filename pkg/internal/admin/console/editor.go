package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const emptyPolicy = `{"version": "1", "default": "deny", "tools": {}}`

// editor is a draft of a policy. The page's form carries all of it, so nothing
// is stored until it is saved.
type editor struct {
	Server string
	// Live is zero for a new policy. Base is the version that the draft began from.
	Live, Base client.Policy
	Scan       client.Scan
	Text       string
	// Folded is set when the draft stands in for a text with includes.
	Folded bool
	// Lost is set when the live policy is too damaged to begin from.
	Lost bool
	// Changed is set when the draft is not what is live.
	Changed bool
	// Form is nil while the text has Mistakes.
	Form     *form.Form
	Mistakes []source.Diagnostic
	Rows     []row
	// Unlisted counts the rows that the search box must find.
	Unlisted int
	// wrong holds the rows that could not be applied, as they were typed.
	wrong map[string]row
	// typed holds every row that was posted.
	typed map[string]form.Rule
	// opened names the tools that another field has changed, unseen.
	opened []string
	Trial  *policy.Decision
	Replay *client.Replay
}

func editorActions() actions {
	return actions{"check": editorPage, "try": tryCall, "replay": replayDraft, "save": saveDraft, "overwrite": saveDraft, "scan": scanServer}
}

// previews are the actions that change nothing, and so may be sent again and again.
func previews() []string { return []string{"check", "try", "replay"} }

func editorPage(req *request) error {
	e, err := req.draft()
	if err != nil {
		return err
	}
	return e.show(req)
}

func (e *editor) show(req *request) error {
	e.listRows(req.Posted("find"))
	return show(req, "editor", cmp.Or(e.Live.Name, "New policy"), e)
}

// draft begins from the live policy, or from the recommended one, and applies
// the form if one was posted.
func (req *request) draft() (*editor, error) {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return nil, err
	}
	e := &editor{Server: server.Name, Text: form.Layout([]byte(emptyPolicy))}
	if e.Scan, err = optional(req.wholeScan()); err != nil {
		return nil, err
	}
	if name := req.in.PathValue("policy"); name != "" {
		if err := e.beginFromLive(req, name); err != nil {
			return nil, err
		}
	} else if e.Scan.Policy != nil {
		e.Text = form.Layout(e.Scan.Policy)
	}
	began := e.Text
	if req.in.PostForm.Has("text") {
		e.Text = plain.UnixLines(req.in.PostForm.Get("text"))
		e.Base = req.postedVersion("base")
	}
	e.Form, err = req.openForm(e.Text)
	if mistakes, invalid := errors.AsType[source.Diagnostics](err); invalid {
		e.Mistakes, err = first(mistakes, 100), nil
	}
	if err == nil {
		err = e.applyFields(req)
	}
	e.Changed = e.Text != began || e.Blocked()
	return e, err
}

// beginFromLive opens as much of a damaged policy as is left, so that it can be saved again.
func (e *editor) beginFromLive(req *request, name string) error {
	live, err := req.svc.PolicyRemains(req.ctx, req.who, req.server(), name, 0)
	if err != nil {
		return err
	}
	e.Live, e.Base = live.Policy, live.Policy
	f, err := req.openPolicy(live)
	switch {
	case err == nil:
		e.Text = string(f.Text)
		e.Folded = live.Text != "" && e.Text != plain.UnixLines(live.Text)
	case live.Damaged:
		e.Lost, err = true, nil
	}
	return err
}

func (req *request) wholeScan() (client.Scan, error) {
	scan, err := req.svc.KeptScan(req.ctx, req.who, req.server(), req.Query("profile"), "")
	for err == nil && scan.Next != "" {
		var more client.Scan
		more, err = req.svc.KeptScan(req.ctx, req.who, req.server(), req.Query("profile"), scan.Next)
		scan.Tools, scan.Next = append(scan.Tools, more.Tools...), more.Next
	}
	return scan, err
}

// valid refuses a draft that has mistakes, in its text or in a row.
func (e *editor) valid() error {
	if len(e.Mistakes) > 0 {
		return problem.Invalid.Errorf("the text has a mistake at line %d: %s", e.Mistakes[0].Line, e.Mistakes[0].Message)
	}
	for tool, r := range e.wrong {
		return problem.Invalid.Errorf("the rule of %s has a mistake: %s", tool, r.Mistake)
	}
	return nil
}

func (req *request) validDraft() (*editor, error) {
	e, err := req.draft()
	if err != nil {
		return nil, err
	}
	return e, e.valid()
}

func saveDraft(req *request) error {
	e, err := req.validDraft()
	if err != nil {
		return err
	}
	if len(e.opened) > 0 {
		return problem.Conflict.Errorf("nothing was saved yet, because this also changes %s; look at the tools, and save again",
			plain.Cut(strings.Join(e.opened, ", "), 200))
	}
	if req.Posted("do") == "overwrite" {
		e.Base = req.postedVersion("live")
	}
	pushed, err := req.push(cmp.Or(e.Live.Name, req.Posted("policy")), e.Text, e.Base)
	if err != nil {
		return err
	}
	if req.InSetup() {
		return req.redirect("setup/"+e.Server+"/grant", "policy", pushed.Name)
	}
	return req.doneAt("servers/"+e.Server+"/policies/"+pushed.Name, req.pushNotice(pushed), nil)
}

func tryCall(req *request) error {
	e, err := req.validDraft()
	if err != nil {
		return err
	}
	tool, args := req.Posted("tool"), jsontext.Value(cmp.Or(req.Posted("args"), "{}"))
	if tool == "" {
		return problem.Field("tool", "name the tool to try")
	}
	if !args.IsValid() || args.Kind() != '{' {
		return problem.Field("args", `the arguments must be one JSON object with no key twice, such as {"amount": 5}`)
	}
	e.Trial = new(e.Form.Policy.Evaluate(policy.Request{Name: tool, Args: args}, req.now))
	return e.show(req)
}

func replayDraft(req *request) error {
	e, err := req.validDraft()
	if err != nil {
		return err
	}
	in := client.ReplayRequest{PolicySource: client.PolicySource{Text: e.Text}, Policy: e.Live.Name}
	if in.Since, err = req.pastTime("since", req.Posted("since")); err != nil {
		return err
	}
	replay, err := req.svc.ReplayPolicy(req.ctx, req.who, e.Server, in)
	if err != nil {
		return err
	}
	replay.Differences = first(replay.Differences, 100)
	e.Replay = &replay
	return e.show(req)
}

// Blocked reports whether a row could not be applied.
func (e *editor) Blocked() bool { return len(e.wrong) > 0 }

// Warnings are those of a text that has no mistakes.
func (e *editor) Warnings() []source.Diagnostic {
	if e.Form == nil {
		return nil
	}
	return first(e.Form.Warnings, 100)
}

// Lines counts those of the text.
func (e *editor) Lines() int { return strings.Count(e.Text, "\n") + 1 }

// gutterRun is line numbers that look alike.
type gutterRun struct{ Class, Numbers string }

// Gutter numbers the text's lines, and marks those with a mistake or a warning.
func (e *editor) Gutter() []gutterRun {
	var runs []gutterRun
	var plainRun strings.Builder
	for line := 1; line <= e.Lines(); line++ {
		here, class := func(d source.Diagnostic) bool { return d.Line == line }, "warn"
		if slices.ContainsFunc(e.Mistakes, here) {
			class = "bad"
		} else if !slices.ContainsFunc(e.Warnings(), here) {
			fmt.Fprintln(&plainRun, line)
			continue
		}
		runs = append(runs, gutterRun{"", plainRun.String()}, gutterRun{class, fmt.Sprintln(line)})
		plainRun.Reset()
	}
	return append(runs, gutterRun{"", plainRun.String()})
}
