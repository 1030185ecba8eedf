package console

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// inboxArguments is the size above which arguments are shown, and can be
// approved, only on their own page. Nobody approves what was cut.
const inboxArguments = 2000

// approvalCard is an approval as a person decides it.
type approvalCard struct {
	client.ApprovalDetail
	Page *request
	Long bool
}

func inboxPage(req *request) error {
	status := cmp.Or(req.Query("status"), "pending")
	q := control.ApprovalQuery{Status: status, Paging: req.paging(20)}
	if status == "all" {
		q.Status = ""
	}
	list, err := req.svc.Approvals(req.ctx, req.who, q)
	if err != nil {
		return err
	}
	cards := make([]approvalCard, len(list.Items))
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range list.Items {
		cards[i] = approvalCard{ApprovalDetail: client.ApprovalDetail{Approval: item}, Page: req}
		if status == "pending" {
			group.Go(func() (err error) {
				cards[i].ApprovalDetail, err = req.svc.Approval(req.ctx, req.who, item.ID)
				cards[i].Long = len(cards[i].Arguments) > inboxArguments
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return show(req, "inbox", "Approvals", struct {
		Status, Next string
		Cards        []approvalCard
	}{status, list.Next, cards})
}

func approvalPage(req *request) error {
	detail, err := req.svc.Approval(req.ctx, req.who, req.in.PathValue("approval"))
	if err != nil {
		return err
	}
	return show(req, "approval", "Approval", approvalCard{ApprovalDetail: detail, Page: req})
}

func approvalActions() actions {
	return actions{
		"approve": func(req *request) error {
			_, err := req.svc.Approve(req.ctx, req.who, req.Posted("id"), client.ApprovalVerdict{})
			return req.done(good("Approved. The call can go through once."), err)
		},
		"deny": func(req *request) error {
			_, err := req.svc.Deny(req.ctx, req.who, req.Posted("id"), client.ApprovalVerdict{Reason: req.Posted("reason")})
			return req.done(good("Denied. The agent gets your reason."), err)
		},
	}
}
