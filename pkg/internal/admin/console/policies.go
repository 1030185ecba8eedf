package console

import (
	"strconv"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func policiesPage(req *request) error {
	servers, err := req.svc.Servers(req.ctx, req.who, req.paging(50))
	if err != nil {
		return err
	}
	return show(req, "policies", "Policies", servers)
}

// livePolicy opens the author's text or, if that includes files, the JSON into
// which they were folded.
func (req *request) livePolicy(name string) (client.PolicyDetail, *form.Form, error) {
	live, err := req.svc.Policy(req.ctx, req.who, req.server(), name, 0)
	if err != nil {
		return live, nil, err
	}
	f, err := req.openPolicy(live)
	return live, f, err
}

func (req *request) openForm(text string) (*form.Form, error) {
	return control.InPolicyTurn(req.ctx, len(text), func() (*form.Form, error) { return form.Open(text) })
}

func (req *request) openPolicy(p client.PolicyDetail) (*form.Form, error) {
	f, err := req.openForm(plain.UnixLines(p.Text))
	if err != nil && !problem.Unavailable.Is(err) && p.Document != nil {
		f, err = req.openForm(form.Layout(p.Document))
	}
	return f, err
}

// pushNotice says what a push or a rollback has done.
func (req *request) pushNotice(pushed client.PushedPolicy) notice {
	switch {
	case pushed.Mended:
		return good("Saved. The stored policy was damaged, and is whole again.")
	case pushed.Changed:
		return saved()
	}
	return warning("Nothing had changed, so no version was added.")
}

// FromFile reports whether serve keeps this server's policy in step with a file.
func (req *request) FromFile(policy string) (bool, error) {
	return req.svc.PolicyFromFile(req.ctx, req.who, req.server(), policy)
}

// postedVersion reads the version of a policy that a form showed, from the fields NAME and
// NAME_id. One that is left out is zero, which can replace no version.
func (req *request) postedVersion(name string) client.Policy {
	version, _ := strconv.Atoi(req.Posted(name))
	return client.Policy{ID: req.Posted(name + "_id"), Version: version}
}

// push saves a text, unless another version than base is live.
func (req *request) push(name, text string, base client.Policy) (client.PushedPolicy, error) {
	in := client.PolicyPush{PolicySource: client.PolicySource{Text: text}, Base: &base.Version, BaseID: base.ID}
	return req.svc.PushPolicy(req.ctx, req.who, req.server(), name, in)
}

type history struct {
	client.Page[client.Policy]
	Live client.Policy
	// Shown is the version whose differences from From are in Diff.
	Shown client.Policy
	From  int
	Diff  string
	// Lost is set when there is no Diff because the rules of either version are damaged.
	Lost bool
}

func historyPage(req *request) (err error) {
	server, name := req.server(), req.in.PathValue("policy")
	var h history
	if h.Page, err = req.svc.PolicyHistory(req.ctx, req.who, server, name, req.paging(30)); err != nil {
		return err
	}
	version := func(number int) (detail client.PolicyDetail) {
		if err == nil {
			detail, err = req.svc.PolicyRemains(req.ctx, req.who, server, name, number)
		}
		return detail
	}
	number, _ := strconv.Atoi(req.Query("version")) // Zero is the live one.
	shown := version(number)
	h.Live, h.Shown, h.From = version(0).Policy, shown.Policy, shown.Version-1
	if from, _ := strconv.Atoi(req.Query("from")); from > 0 {
		h.From = from
	}
	before := ""
	if h.From > 0 {
		document := version(h.From).Document
		before, h.Lost = plain.JSON(document), document == nil
	}
	if err != nil {
		return err
	}
	if h.Lost = h.Lost || shown.Document == nil; !h.Lost {
		h.Diff = udiff.Unified("before", "after", before, plain.JSON(shown.Document))
	}
	return show(req, "history", "History of "+name, h)
}

func rollbackPolicy(req *request) error {
	r, base := formReader{req: req}, req.postedVersion("base")
	in := client.PolicyRollback{Version: int(r.count("version")), Base: &base.Version, BaseID: base.ID}
	if r.err != nil || in.Version == 0 {
		return problem.Field("version", "choose the version to restore")
	}
	pushed, err := req.svc.RollbackPolicy(req.ctx, req.who, req.server(), req.in.PathValue("policy"), in)
	if err != nil {
		return err
	}
	return req.doneAt(req.path, req.pushNotice(pushed), nil)
}

func removePolicy(req *request) error {
	name := req.in.PathValue("policy")
	if err := req.checkConfirmed(name); err != nil {
		return err
	}
	base := req.postedVersion("base")
	if err := checkRemoved(req.svc.DeletePolicy(req.ctx, req.who, req.server(), name, client.PolicyRemoval{Base: base.Version, BaseID: base.ID})); err != nil {
		return err
	}
	return req.doneAt("policies", good("Removed."), nil)
}
