package console

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// inboxArguments is the size above which arguments are shown, and can be
// approved, only on their own page. Nobody approves what was cut.
const inboxArguments = 2000

// approvalCard is an approval as a person decides it.
type approvalCard struct {
	client.ApprovalDetail
	Page *request
	Long bool
	// Obstacle says why the call would not run if it were approved, and Final that it never will.
	Obstacle string
	Final    bool
	// judges are the policies that the call has to pass now, the one that asked first.
	judges []policyRef
}

// readCard returns an approval with its arguments, and with what has become of its grant.
func (req *request) readCard(id string) (card approvalCard, err error) {
	card.Page = req
	if card.ApprovalDetail, err = req.svc.Approval(req.ctx, req.who, id); err != nil || card.Status != "pending" && card.Status != "approved" {
		return card, err
	}
	grant, err := optional(req.svc.Grant(req.ctx, req.who, card.Grant))
	if err != nil {
		return card, err
	}
	grant.Status = cmp.Or(grant.Status, "revoked")
	card.Obstacle, card.Final = obstacle(grant), grant.Status == "revoked"
	switch {
	case card.Obstacle != "":
	case grant.Bundle:
		err = card.readBundle(req, grant)
	default:
		card.judges = []policyRef{{Holder: grant.Server, Policy: policyNow(grant, grant.Server, grant.Policy)}}
	}
	return card, err
}

// readBundle finds what has become of the server's place in the bundle that the call came through.
func (card *approvalCard) readBundle(req *request, grant client.Grant) error {
	bundle, err := req.bundle(grant.Server)
	if err != nil {
		return err
	}
	place := bundle.find(card.Server)
	if place == nil {
		card.Obstacle = "the server is no longer in the bundle"
		return nil
	}
	place.Policy = policyNow(grant, place.Server, place.Policy)
	card.Obstacle = cmp.Or(bundle.Obstacle(), placeObstacle(*place))
	card.judges = []policyRef{{Holder: place.Server, Policy: place.Policy}}
	if bundle.Policy != "" {
		card.judges = append(card.judges, policyRef{bundle.Name, bundle.Policy, place.Alias})
	}
	if card.ByBundle {
		slices.Reverse(card.judges)
	}
	return nil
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
				cards[i], err = req.readCard(item.ID)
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
	card, err := req.readCard(req.in.PathValue("approval"))
	if err != nil {
		return err
	}
	return show(req, "approval", "Approval", card)
}

// approvalActions need no revision: an approval's call never changes, and it is approved only while it is pending.
func approvalActions() actions { return actions{"approve": approve, "deny": deny} }

// decided leads to the call's own page, where a second tap finds no other call to approve.
func (req *request) decided(a client.Approval, n notice) error {
	return req.doneAt("approvals/"+a.ID, n.leadingTo("approvals", "Back to the calls that wait"), nil)
}

func callOf(a client.Approval) string {
	return fmt.Sprintf("%s by %s on %s", plain.Cut(a.Tool, 128), a.Label, a.Server)
}

func approve(req *request) error {
	card, err := req.readCard(req.Posted("id"))
	if err != nil {
		return err
	}
	if card.Final {
		return problem.Conflict.Errorf("the grant %q has been revoked, so its call can never run, and was not approved", card.Label)
	}
	fate := req.fateOf(card)
	a, err := req.svc.Approve(req.ctx, req.who, req.Posted("id"), client.ApprovalVerdict{})
	switch {
	case err != nil:
		return err
	case fate.refused != "":
		return req.decided(a, warning("Approved, but the call of %s will not go through as things stand, because %s.", callOf(a), fate.refused))
	case fate.relayed != "":
		return req.decided(a, warning("Approved, but the call of %s can go through more than once, because %s.", callOf(a), fate.relayed))
	case fate.unsure:
		return req.decided(a, good("Approved. The call of %s can go through once, if its limits have room and its caller and marks still meet the policy.", callOf(a)))
	}
	return req.decided(a, good("Approved. The call of %s can go through once, if its limits have room.", callOf(a)))
}

func deny(req *request) error {
	var fate callFate
	if card, err := req.readCard(req.Posted("id")); err == nil { // Nothing may stand in the way of a denial.
		fate = req.fateOf(card)
	}
	a, err := req.svc.Deny(req.ctx, req.who, req.Posted("id"), client.ApprovalVerdict{Reason: req.Posted("reason")})
	switch {
	case err != nil:
		return err
	case fate.relayed != "":
		return req.decided(a, warning("Denied, but the call of %s can go through if it is repeated, because %s.", callOf(a), fate.relayed))
	case fate.unsure:
		return req.decided(a, good("Denied. The call of %s will not go through while the policy asks about it, which may depend on its caller and marks.", callOf(a)))
	}
	return req.decided(a, good("Denied. The call of %s will not go through.", callOf(a)))
}

// callFate is what the gateway now does with an open approval's call, whatever a person decides.
type callFate struct {
	// refused says why it refuses the call, and relayed why it relays it. Both are empty if neither is known.
	refused, relayed string
	// unsure is set if that depends on the caller or on marks.
	unsure bool
}

func (req *request) fateOf(card approvalCard) callFate {
	if card.Obstacle != "" {
		return callFate{refused: card.Obstacle}
	}
	relayed, asks, unsure := "", false, false
	for _, judge := range card.judges {
		named := "the policy " + judge.Name()
		rules, err := req.liveRules(judge.Holder, judge.Policy)
		if err != nil {
			return callFate{refused: named + " cannot be read"}
		}
		switch decision, known := judgeAgain(rules, judge.sees(card.Tool), card.Arguments, req.now); {
		case rules.Shadow():
			relayed = cmp.Or(relayed, named+" is in shadow mode")
		case !known:
			unsure = true
		case decision.Effect == policy.Deny || decision.OverLimit() != nil:
			return callFate{refused: named + " now refuses it"}
		case decision.Effect == policy.Allow:
			relayed = cmp.Or(relayed, named+" no longer asks about it")
		default:
			asks = true
		}
	}
	switch {
	case asks || unsure:
		return callFate{unsure: unsure}
	case card.ByBundle && len(card.judges) == 1:
		return callFate{relayed: "the bundle no longer has a policy in force"}
	}
	return callFate{relayed: relayed}
}
