package browser_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAnOldPageLeavesAPolicysNamesakeAlone(t *testing.T) {
	d := harness.Serve(t)
	d.Guard("shop", newShop(t).URL, `{"version":"1","default":"deny"}`)
	d.Must("scan", "--server", "shop")
	d.Push("shop", shopPolicy)
	v, name := signedIn(t, d, memberToken(d, "admin")), harness.JSON[[]client.Policy](d, "policy", "list", "shop")[0].Name
	address := "servers/shop/policies/" + name
	editor, history, tool := v.get(address), v.get(address+"/history?version=1"), v.get("servers/shop/tool?name=delete_customer")

	d.Must("policy", "remove", "shop", name, "--force")
	d.Push("shop", `{"version":"1","default":"allow"}`)
	d.Push("shop", `{"version":"1","default":"allow","hide":["save_note"]}`)
	const refusal = "another has its name now, at version 2"
	history.submit("rollback").is(http.StatusConflict, refusal)
	history.submit("delete", "confirm", name).is(http.StatusConflict, refusal)
	tool.submit("apply").is(http.StatusConflict, refusal)
	editor = editor.submit("save", "text", shopPolicy+"// more\n").is(http.StatusConflict, refusal)
	editor.submit("overwrite").has("version 3")
}

const historyOfShop = editorPage + "/history"

func TestARollbackShowsWhatItUndoes(t *testing.T) {
	d := harness.Serve(t)
	agent := d.Guard("shop", newShop(t).URL, `{"version":"1","default":"deny"}`)
	const second = `{"version":"1","default":"deny","tools":{"list_orders":{},"save_note":{"rate_limit":"5/day"}}}`
	d.Push("shop", second)
	d.Push("shop", strings.Replace(second, "5/day", "9/day", 1))
	d.Push("shop", strings.Replace(second, `5/day"}`, `9/day"},"create_refund":{}`, 1))
	v := signedIn(t, d, d.Token)
	page := v.get(historyOfShop + "?version=2")
	sections := elements(page.tree, "section")
	beside := sections[slices.IndexFunc(sections, func(n *html.Node) bool { return strings.Contains(textOf(n), "Roll back to version 2") })]
	text := strings.Join(strings.Fields(textOf(beside)), " ")
	for _, want := range []string{"undoes versions 3 and 4", "affects 1 grant (agent)", "@@ tool create_refund -{}", `@@ tool save_note { "rate_limit": { - "max": 9, + "max": 5,`} {
		if !strings.Contains(text, want) || strings.Contains(text, "list_orders") {
			t.Errorf("beside the button, want %q and no list_orders: %s", want, text)
		}
	}
	stale := v.get(historyOfShop + "?version=2")
	page.submit("rollback").has("Version 5 of " + harness.PolicyName + " applies from the next request to 1 grant (agent)")
	if agent.Call("create_refund", "").OK() || !agent.Call("save_note", "").OK() {
		t.Error("version 2 is not in force")
	}

	stale.submit("rollback").has("The live version, 5, is the same as version 2, so nothing was rolled back")
	if again := v.get(historyOfShop + "?version=2").has("Nothing: the live version, 5, is the same"); strings.Contains(again.text(), "Roll back") {
		t.Errorf("it offers a rollback to what is live: %s", again.text())
	}
}

func TestSavingSaysWhomItAffects(t *testing.T) {
	d := harness.Serve(t)
	agent := d.Guard("shop", newShop(t).URL, strings.ReplaceAll(shopPolicy, "\n", "\r\n"))
	d.Must("policy", "push", "shop", "spare", d.File("spare.json", shopPolicy))
	v := signedIn(t, d, d.Token)
	v.get(editorPage).submit("save").has("Nothing had changed")
	v.get("servers/shop/policies/spare").submit("save", "default", "allow").has("no grant uses it, so no agent is affected")
	v.get(editorPage).submit("save", "mode", "shadow").has("is in shadow mode", "refuses no call of 1 grant (agent)")
	if !agent.Call("delete_customer", "").OK() {
		t.Error("a call was refused in shadow mode")
	}
	v.get(editorPage).submit("save", "mode", "enforce").has("applies from the next request to 1 grant (agent)")
	if agent.Call("delete_customer", "").OK() {
		t.Error("the policy is not enforced")
	}
	v.get(historyOfShop + "?version=2").has("Version 2 is in shadow mode")
}

func TestAllowLeavesYAMLAsItWasWritten(t *testing.T) {
	const start, end = "# Ours.\r\nversion: '1'\r\ndefault:   deny\r\ntools:\r\n", "    # rate_limit: 5/day\r\n\r\n  list_orders: {}"
	d := harness.Serve(t)
	agent := d.Guard("shop", newShop(t).URL, start+"  save_note:  # why\r\n    action: require_approval\r\n"+end)
	page := signedIn(t, d, d.Token).get(editorPage)
	page.submit("save", page.row("save_note")+"verdict", "Allow").has("Saved")
	live := harness.JSON[client.PolicyDetail](d, "policy", "show", "shop", harness.PolicyName)
	if want := start + "  save_note: {}  # why\r\n" + end; live.Text != want || !agent.Call("save_note", "").OK() {
		t.Errorf("got %q, want %q and the tool allowed", live.Text, want)
	}
}
