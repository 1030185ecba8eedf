package console

import (
	"strconv"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func policiesPage(v *visit) error {
	servers, err := v.svc.Servers(v.ctx, v.who, v.paging(50))
	if err != nil {
		return err
	}
	return show(v, "policies", "Policies", servers)
}

// livePolicy opens the author's text or, if that includes files, the JSON into
// which they were folded.
func (v *visit) livePolicy(name string) (client.PolicyDetail, *form.Form, error) {
	live, err := v.svc.Policy(v.ctx, v.who, v.server(), name, 0)
	if err != nil {
		return live, nil, err
	}
	f, err := form.Open(plain.UnixLines(live.Text))
	if err != nil {
		f, err = form.Open(form.Layout(live.Document))
	}
	return live, f, err
}

// FromFile reports whether serve keeps this server's policy in step with a file.
func (v *visit) FromFile(policy string) (bool, error) {
	return v.svc.PolicyFromFile(v.ctx, v.who, v.server(), policy)
}

func (v *visit) push(name, text string, base int) (client.PushedPolicy, error) {
	return v.svc.PushPolicy(v.ctx, v.who, v.server(), name, client.PolicyPush{PolicySource: client.PolicySource{Text: text}, Base: &base})
}

type history struct {
	client.Page[client.Policy]
	Live client.Policy
	// Shown is the version whose differences from From are in Diff.
	Shown client.Policy
	From  int
	Diff  string
}

func historyPage(v *visit) (err error) {
	server, name := v.server(), v.r.PathValue("policy")
	var h history
	if h.Page, err = v.svc.PolicyHistory(v.ctx, v.who, server, name, v.paging(30)); err != nil {
		return err
	}
	version := func(number int) (detail client.PolicyDetail) {
		if err == nil {
			detail, err = v.svc.Policy(v.ctx, v.who, server, name, number)
		}
		return detail
	}
	number, _ := strconv.Atoi(v.Query("version")) // Zero is the live one.
	shown := version(number)
	h.Live, h.Shown, h.From = version(0).Policy, shown.Policy, shown.Version-1
	if from, _ := strconv.Atoi(v.Query("from")); from > 0 {
		h.From = from
	}
	before := ""
	if h.From > 0 {
		before = plain.JSON(version(h.From).Document)
	}
	if err != nil {
		return err
	}
	h.Diff = udiff.Unified("before", "after", before, plain.JSON(shown.Document))
	return show(v, "history", "History of "+name, h)
}

func rollbackPolicy(v *visit) error {
	r := reading{v: v}
	in := client.PolicyRollback{Version: int(r.count("version")), Base: new(int(r.count("base")))}
	if r.err != nil || in.Version == 0 {
		return problem.Field("version", "choose the version to restore")
	}
	if _, err := v.svc.RollbackPolicy(v.ctx, v.who, v.server(), v.r.PathValue("policy"), in); err != nil {
		return err
	}
	return v.redirect(v.path, "done", "saved")
}

func deletePolicy(v *visit) error {
	name := v.r.PathValue("policy")
	if err := v.confirmed(name); err != nil {
		return err
	}
	if err := removed(v.svc.DeletePolicy(v.ctx, v.who, v.server(), name, false)); err != nil {
		return err
	}
	return v.redirect("policies", "done", "removed")
}
