package browser_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func offers(page *document, action string) bool {
	return slices.ContainsFunc(page.submissions(), func(s submission) bool { return s.values.Get("do") == action })
}

func TestADecisionNamesItsCallAndOffersNoOther(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent := d.Guard("shop", newShop(t).URL, shopPolicy, "--approval-wait", "0")
		agent.Call("create_refund", `{"amount":1}`)
		agent.Call("create_refund", `{"amount":2}`)
		for _, page := range signedIn(t, d, d.Token).get("approvals").twice("approve") {
			if page.has("Approved. The call of create_refund by", "on shop can go through once", `"amount": 2`); offers(page, "approve") {
				t.Error("the next page has a button that approves")
			}
		}
		if agent.Call("create_refund", `{"amount":1}`).OK() || !agent.Call("create_refund", `{"amount":2}`).OK() {
			t.Error("another call was approved than the one that was shown")
		}
	})
}

func TestApprovingACallThatCannotRunSaysSo(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	agent, v := d.Guard("shop", newShop(t).URL, shopPolicy, "--approval-wait", "0"), signedIn(t, d, d.Token)
	for _, arguments := range []string{`{"amount":1}`, `{"amount":2}`, `{"amount":3}`} {
		agent.Call("create_refund", arguments)
	}
	d.Must("grant", "disable", agent.ID)
	v.get("approvals").has("This call cannot run").submit("approve").has("will not go through as things stand, because the grant is disabled")
	d.Must("grant", "enable", agent.ID)
	d.Push("shop", strings.Replace(shopPolicy, "require_approval", "deny", 1))
	stale := v.get("approvals").submit("approve").has("now refuses it").follow("Back to the calls")

	d.Must("grant", "revoke", agent.ID)
	page := stale.submit("approve").is(http.StatusConflict, "has been revoked, so its call can never run")
	if left := harness.JSON[[]client.Approval](d, "approval", "list", "--status", "pending"); offers(page, "approve") || len(left) != 1 || left[0].Status != "pending" {
		t.Errorf("the approvals are %+v", left)
	}
	page.submit("deny").has("Denied. The call of create_refund")
}

func TestADecisionThatThePolicyNoLongerAsksForSaysSo(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	agent, v := d.Guard("shop", newShop(t).URL, shopPolicy, "--approval-wait", "0"), signedIn(t, d, d.Token)
	for _, arguments := range []string{`{"amount":1}`, `{"amount":2}`, `{"amount":3}`} {
		agent.Call("create_refund", arguments)
	}
	d.Push("shop", strings.Replace(shopPolicy, "require_approval", "allow", 1))
	v.get("approvals").submit("deny").has("Denied, but", "can go through if it is repeated", "no longer asks about it")
	allowed := agent.Call("create_refund", `{"amount":3}`).OK()
	v.get("approvals").submit("approve").has("Approved, but", "more than once")
	d.Push("shop", `{"version":"1","default":"deny","mode":"shadow"}`)
	v.get("approvals").submit("deny").has("Denied, but", "is in shadow mode")
	if !allowed || !agent.Call("create_refund", `{"amount":1}`).OK() {
		t.Error("a denied call did not run, though the page said that it can")
	}
}
