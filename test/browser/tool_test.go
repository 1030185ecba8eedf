package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	deleteTool = "servers/shop/tool?name=delete_customer"
	refundTool = "servers/shop/tool?name=create_refund"
	openPolicy = `{"version":"1","default":"allow"}`
)

func scannedShop(t *testing.T, policy string) (*harness.Deployment, harness.Grant, *visitor) {
	t.Helper()
	d := harness.Serve(t)
	agent := d.Guard("shop", newShop(t).URL, policy, "--approval-wait", "0")
	d.Must("scan", "--server", "shop")
	return d, agent, signedIn(t, d, d.Token)
}

func TestTheRecommendedRuleGoesToThePolicyInUse(t *testing.T) {
	d, agent, v := scannedShop(t, openPolicy)
	for i := range 10 {
		d.Must("policy", "push", "shop", fmt.Sprint("a", i), d.File("unused.json", openPolicy))
	}
	page := v.get(deleteTool).has(harness.PolicyName+" allow Used by 1 grant (agent). Calls are allowed: (default allow)", "a0 allow No grant uses it.")
	page.follow("Next page").has("a9 allow").submit("apply").has("Version 2 of a9 is live, but no grant uses it")
	if !agent.Call("delete_customer", "").OK() {
		t.Error("a policy that is not the agent's refused its call")
	}
	page.submit("apply").has("applies from the next request to 1 grant (agent). Under it, calls of delete_customer are refused")
	if agent.Call("delete_customer", "").OK() {
		t.Error("the tool still runs")
	}
}

func TestARecommendedRuleThatDoesNotActIsNotClaimed(t *testing.T) {
	d, agent, v := scannedShop(t, `{"version":"1","default":"allow","mode":"shadow"}`)
	v.get(deleteTool).submit("apply").has("refuses no call of 1 grant (agent)", "lets every call through", "does not act in shadow mode")
	if !agent.Call("delete_customer", "").OK() {
		t.Error("a call was refused in shadow mode")
	}

	stale := v.get(refundTool)
	d.Push("shop", `{"version":"1","default":"allow","tools":{"create_*":{"action":"deny"}}}`)
	page := stale.submit("apply").is(http.StatusConflict, "would not act, because /tools/create_*/action decides")
	if strings.Contains(page.text(), "Apply the") || !strings.Contains(agent.Call("create_refund", "").Text(), "denied") {
		t.Errorf("under a pattern that denies: %s", page.text())
	}

	d.Push("shop", `{"version":"1","default":"allow","all_tools":{"deny_if":[{"conditions":[{"path":"args.amount","op":"gt","value":9}]}]}}`)
	d.Must("server", "disable", "shop")
	v.get(refundTool).has("Calls are judged one by one, since a rule reads their arguments").submit("apply").has("to 1 grant (agent). The server is disabled")
}

func TestTheRecommendedRuleConvertsAPolicyOnlyWhenAsked(t *testing.T) {
	d, agent, v := scannedShop(t, openPolicy)
	d.File("base.json", `{"version":"1","hide":["save_note"]}`)
	for reason, text := range map[string]string{
		"Intercept's dialect": "tools:\n  list_orders:\n    rules: [{name: a, rate_limit: 5/minute}]\n",
		"included files":      "version: 1\ndefault: allow\ninclude: [base.json]\n",
	} {
		d.Must("policy", "push", "shop", harness.PolicyName, d.File("policy.yaml", text))
		page := v.get(refundTool).has(reason, "Convert to JSON, and apply")
		page.submit("apply", "convert", "").is(http.StatusConflict, "would have to be converted")
		if live := harness.JSON[client.PolicyDetail](d, "policy", "show", "shop", harness.PolicyName); live.Text != text {
			t.Errorf("unasked, it became %s", live.Text)
		}
		page.submit("apply").has("calls of create_refund are held for a person's approval")
		if reply := agent.Call("create_refund", ""); !strings.Contains(reply.Text(), "pending") {
			t.Errorf("the call was not held: %s", reply)
		}
	}
}
