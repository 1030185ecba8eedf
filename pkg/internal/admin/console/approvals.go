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

// card is an approval as a person decides it.
type card struct {
	client.ApprovalDetail
	Page *visit
	Long bool
}

func inboxPage(v *visit) error {
	status := cmp.Or(v.Query("status"), "pending")
	q := control.ApprovalQuery{Status: status, Paging: v.paging(20)}
	if status == "all" {
		q.Status = ""
	}
	list, err := v.svc.Approvals(v.ctx, v.who, q)
	if err != nil {
		return err
	}
	cards := make([]card, len(list.Items))
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range list.Items {
		if cards[i] = (card{ApprovalDetail: client.ApprovalDetail{Approval: item}, Page: v}); status == "pending" {
			group.Go(func() (err error) {
				cards[i].ApprovalDetail, err = v.svc.Approval(v.ctx, v.who, item.ID)
				cards[i].Long = len(cards[i].Arguments) > inboxArguments
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return show(v, "inbox", "Approvals", struct {
		Status, Next string
		Cards        []card
	}{status, list.Next, cards})
}

func approvalPage(v *visit) error {
	detail, err := v.svc.Approval(v.ctx, v.who, v.r.PathValue("approval"))
	if err != nil {
		return err
	}
	return show(v, "approval", "Approval", card{ApprovalDetail: detail, Page: v})
}

func verdicts() actions {
	return actions{
		"approve": func(v *visit) error {
			_, err := v.svc.Approve(v.ctx, v.who, v.Posted("id"), client.ApprovalVerdict{})
			return v.done("approved", err)
		},
		"deny": func(v *visit) error {
			_, err := v.svc.Deny(v.ctx, v.who, v.Posted("id"), client.ApprovalVerdict{Reason: v.Posted("reason")})
			return v.done("denied", err)
		},
	}
}
