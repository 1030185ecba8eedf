package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const emptyPolicy = `{"version": "1", "default": "deny", "tools": {}}`

// editor is a draft of a policy. The page's form carries all of it, so nothing
// is stored until it is saved.
type editor struct {
	holder
	// Unscanned and Unread are the aliases of a bundle's servers whose tools are not in Scan.
	Unscanned, Unread []string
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
	// Convertible is set when a change waits for the text to become plain JSON.
	Convertible bool
	// Form is nil while the text has Mistakes. began is what the draft began from, if that is valid.
	Form, began *form.Form
	Mistakes    []source.Diagnostic
	findings
	// Told holds the ids of the cautions that a try to save has been refused for.
	Told string

	Default, Mode, Record, Rate, Slides setting
	Rows                                []row
	// Unlisted counts the rows that the search box must find.
	Unlisted int
	// wrong holds the rows that could not be applied, as they were typed, and typed those that could.
	wrong map[string]row
	typed map[string]typedRow
	// refused holds those of the wrong rows that the policy did not take.
	refused []typedRow
	// contents holds the fields for calls' and results' contents that were posted.
	contents map[form.Traffic]contents
	// types holds the types of each scanned tool's arguments, by path.
	types map[string]map[string]string

	Trial  *tried
	Replay *client.Replay
}

func editorActions() actions {
	return actions{
		"check": editorPage, "try": tryCall, "replay": replayDraft, "save": saveDraft, "overwrite": saveDraft,
		"scan": needing(account.PolicyManager, scanHolder), "rescan": needing(account.PolicyManager, rescanDraft), "convert": editorPage,
	}
}

// redrawsDraft reports an action that changes nothing and answers with a draft, which is too large to keep for a repeat.
func (req *request) redrawsDraft() bool {
	inEditor := strings.HasSuffix(req.in.Pattern, "policy") || strings.HasSuffix(req.in.Pattern, "{policy}")
	return req.Posted("do") == "more" && req.Section() == "bundles" || inEditor && slices.Contains([]string{"check", "try", "replay", "rescan", "convert"}, req.Posted("do"))
}

func editorPage(req *request) error {
	e, err := req.draft()
	if err != nil {
		return err
	}
	if action := req.Posted("do"); (action == "save" || action == "overwrite") && e.valid() == nil {
		e.noteTold()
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
	h, err := req.holder(req.server())
	if err != nil {
		return nil, err
	}
	e := &editor{holder: h, Text: form.Layout([]byte(emptyPolicy))}
	if h.Bundle != nil {
		err = e.mergeScans(req)
	} else {
		e.Scan, err = optional(req.wholeScan(h.Name))
	}
	if err != nil {
		return nil, err
	}
	if e.Scanned() && len(e.Unread) == 0 { // It reads every server's scan.
		if e.types, err = optional(req.svc.ArgumentPaths(req.ctx, req.who, e.Name)); err != nil {
			return nil, err
		}
	}
	if name := req.in.PathValue("policy"); name != "" {
		if err := e.beginFromLive(req, name); err != nil {
			return nil, err
		}
	} else if e.Scan.Policy != nil {
		e.Text = form.Layout(e.Scan.Policy)
	}
	if e.began == nil {
		if e.began, e.Mistakes, err = req.openDraft(e.Text); err != nil {
			return nil, err
		}
	}
	return e, e.applyForm(req)
}

// openDraft returns a text's form, or its mistakes.
func (req *request) openDraft(text string) (*form.Form, []source.Diagnostic, error) {
	f, err := req.openForm(text)
	if mistakes, invalid := errors.AsType[source.Diagnostics](err); invalid {
		return nil, first(mistakes, maxShown), nil
	}
	return f, nil, err
}

func (e *editor) applyForm(req *request) (err error) {
	began := e.Text
	if req.in.PostForm.Has("text") {
		e.Text, e.Base, e.Told = plain.UnixLines(req.in.PostForm.Get("text")), req.postedVersion("base"), req.Posted("told")
	}
	if e.Form = e.began; e.Text != began {
		if e.Form, e.Mistakes, err = req.openDraft(e.Text); err != nil {
			return err
		}
	}
	if err := e.applyFields(req); err != nil {
		return err
	}
	e.Changed = e.Text != began || e.Blocked()
	e.findings, err = e.compare(req)
	return err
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
		e.began, e.Text = f, string(f.Text)
		e.Folded = live.Text != "" && e.Text != plain.UnixLines(live.Text)
	case live.Damaged:
		e.Lost, err = true, nil
	}
	return err
}

func (req *request) wholeScan(server string) (client.Scan, error) {
	scan, err := req.svc.KeptScan(req.ctx, req.who, server, req.Query("profile"), "")
	for err == nil && scan.Next != "" {
		var more client.Scan
		more, err = req.svc.KeptScan(req.ctx, req.who, server, req.Query("profile"), scan.Next)
		scan.Tools, scan.Next = append(scan.Tools, more.Tools...), more.Next
	}
	return scan, err
}

// valid refuses a draft that has mistakes, in its text or in a row.
func (e *editor) valid() error {
	if len(e.Mistakes) > 0 {
		return problem.Invalid.Errorf("the text has a mistake at line %d: %s", e.Mistakes[0].Line, e.Mistakes[0].Message)
	}
	if mistake := e.contentsMistake(); mistake != "" {
		return problem.Invalid.Errorf("%s", mistake)
	}
	for tool, r := range e.wrong {
		return problem.Invalid.Errorf("the rule of %s has a mistake: %s", tool, r.Mistake)
	}
	if mistake := e.SettingMistake(); mistake != "" {
		return problem.Invalid.Errorf("a setting has a mistake: %s", mistake)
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
	if err := e.checkTold(); err != nil {
		return err
	}
	if req.Posted("do") == "overwrite" {
		e.Base = req.postedVersion("live")
	}
	pushed, err := req.push(cmp.Or(e.Live.Name, req.Posted("policy")), e.Text, e.Base)
	if err != nil {
		return err
	}
	if req.InSetup() {
		return req.redirect("setup/"+e.Name+"/grant", "policy", pushed.Name)
	}
	saved := req.pushNotice(pushed)
	if len(e.fresh) > 0 && !strings.Contains(saved.Text, e.fresh[0]) {
		saved = saved.but(firstOf(e.fresh, 1))
	}
	return req.doneAt("servers/"+e.Name+"/policies/"+pushed.Name, saved, nil)
}

// rescanDraft answers with the draft, which scanHolder's redirect would lose.
func rescanDraft(req *request) error {
	unheard := *req
	unheard.w = &answer{Head: http.Header{}}
	if err := unheard.runOnce(scanHolder); err != nil {
		return err
	}
	return editorPage(req)
}

// Scanned reports whether the tools are known of the server, or of some server of the bundle.
func (e *editor) Scanned() bool { return !e.Scan.Scanned.IsZero() }

// Blocked reports whether a field could not be applied.
func (e *editor) Blocked() bool {
	return len(e.wrong) > 0 || e.SettingMistake() != "" || e.contentsMistake() != ""
}

// SettingMistake says why a setting could not be applied, or is empty.
func (e *editor) SettingMistake() string {
	return cmp.Or(e.Default.Mistake, e.Mode.Mistake, e.Record.Mistake, e.Rate.Mistake, e.Slides.Mistake)
}
