package console

import (
	"fmt"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

type history struct {
	client.Page[client.Policy]
	Live client.PolicyDetail
	Use  policyUse
	// Shown is the version whose differences from From are in Diff.
	Shown client.PolicyDetail
	From  int
	Diff  policyDiff
	// Rollback is what would change if Shown became live.
	Rollback policyDiff
}

func historyPage(req *request) (err error) {
	server, name := req.server(), req.in.PathValue("policy")
	var h history
	if h.Page, err = req.svc.PolicyHistory(req.ctx, req.who, server, name, req.paging(30)); err != nil {
		return err
	}
	h.Use, err = req.useOf(name)
	version := func(number int) (detail client.PolicyDetail) {
		if err == nil {
			detail, err = req.svc.PolicyRemains(req.ctx, req.who, server, name, number)
		}
		return detail
	}
	compare := func(before, after []byte) (diff policyDiff) {
		if err == nil {
			diff, err = control.InPolicyTurn(req.ctx, max(len(before), len(after)), func() (policyDiff, error) { return comparePolicies(before, after), nil })
		}
		return diff
	}
	h.Live = version(0)
	h.Shown = h.Live
	if number, _ := strconv.Atoi(req.Query("version")); number != 0 && number != h.Live.Version {
		h.Shown = version(number)
		h.Rollback = compare(h.Live.Document, h.Shown.Document)
	}
	if h.From, _ = strconv.Atoi(req.Query("from")); h.From <= 0 {
		h.From = h.Shown.Version - 1
	}
	before := []byte("{}")
	if h.From > 0 {
		before = version(h.From).Document
	}
	h.Diff = compare(before, h.Shown.Document)
	if err != nil {
		return err
	}
	return show(req, "history", "History of "+name, h)
}

// SameAsLive reports whether a rollback to the shown version would change nothing.
func (h history) SameAsLive() bool {
	return h.Shown.Hash == h.Live.Hash && h.Shown.Text == h.Live.Text && !h.Live.Damaged
}

// Shadow reports whether the shown version is in shadow mode.
func (h history) Shadow() bool { return inShadow(h.Shown) }

// Undone names the versions that came after the shown one.
func (h history) Undone() string {
	switch first, last := h.Shown.Version+1, h.Live.Version; last - first {
	case 0:
		return fmt.Sprintf("version %d", last)
	case 1:
		return fmt.Sprintf("versions %d and %d", first, last)
	default:
		return fmt.Sprintf("versions %d to %d", first, last)
	}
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
	n := req.pushNotice(pushed)
	if !pushed.Changed && !pushed.Mended {
		n = warning("The live version, %d, is the same as version %d, so nothing was rolled back.", pushed.Version, in.Version)
	}
	return req.doneAt(req.path, n, nil)
}

func removePolicy(req *request) error {
	name, base := req.in.PathValue("policy"), req.postedVersion("base")
	if err := req.checkConfirmed(name); err != nil {
		return err
	}
	fromFile, err := req.FromFile(name)
	if err != nil {
		return err
	}
	n := good("The policy %s of %s is removed, with its history.", name, req.server())
	if fromFile {
		n = n.but("It comes from a file, so it is back when that is saved or the gateway starts again.")
	}
	removal := client.PolicyRemoval{Base: base.Version, BaseID: base.ID}
	return req.doneAt("policies", n, checkRemoved(req.svc.DeletePolicy(req.ctx, req.who, req.server(), name, removal)))
}
