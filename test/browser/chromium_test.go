//go:build verify

package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestFirstRun(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Clock.Freeze()
		shop, b := newShop(t), newTab(t, d)
		b.open("")
		b.fill("[name=token]", d.Token+kb.Enter)
		b.await("Guard your first MCP server")
		b.click("main a.primary")
		b.await("The server asks for")
		b.click("[value=key]")
		b.fill("[name=secret]", "Bearer kept")
		b.fill("[name=name]", "shop")
		b.fill("[name=url]", "shop.example"+kb.Enter)
		harness.Eventually(t, "the form is refused", func() bool { return b.read("[role=alert]", "tagName") == "P" })
		if b.read("[name=secret]", "value") != "Bearer kept" {
			t.Fatalf("the failed form lost its secret: %s", b.text())
		}
		b.fill("[name=url]", shop.URL+kb.Enter)

		b.await("Choose what agents may do")
		for tool, want := range map[string]string{"list_orders": "Allow", "save_note": "Limit", "create_refund": "Approve", "delete_customer": "Hide"} {
			if got := b.read(fmt.Sprintf("[aria-label=%s] [type=radio]:checked", tool), "value"); got != want {
				t.Errorf("%s is %s, want %s", tool, got, want)
			}
		}
		b.fill("[aria-label=save_note] [name$=max]", "3"+kb.Tab)
		b.await("Not saved yet")
		if text := b.read("#text", "value"); !strings.Contains(text, `"max": 3,`) {
			t.Errorf("the text did not follow the field: %s", text)
		}
		b.click("#save")
		b.await("Create a grant")
		b.fill("[name=label]", "support-bot"+kb.Enter)
		b.await("Waiting for the first call")

		agent := harness.Grant{URL: b.read("#url pre", "textContent"), Key: b.read("#key pre", "textContent")}
		session := agent.Connect(t, nil)
		for i := 1; i <= 4; i++ {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "save_note"})
			if err != nil || result.IsError != (i > 3) {
				t.Fatalf("call %d: %+v, %v", i, result, err)
			}
		}
		if calls := shop.Calls(); len(calls) != 3 || calls[0].Header.Get("Authorization") != "Bearer kept" {
			t.Errorf("the server got %+v", calls)
		}
		b.await("Its calls are arriving")
		b.await("limited")
		b.open("log?decision=limited")
		b.click("tbody a")
		b.await("A limit had no room")
		b.await("/tools/save_note/limits/save_note_rate")
	})
}

func TestTheEditorFollowsItsText(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent := d.Guard("shop", newShop(t).URL, shopPolicy)
		d.Must("scan", "--server", "shop")
		b := openConsole(t, d, d.Token)
		b.open(editorPage)
		b.fill("#text", `{"version":"1","default":"deny","tool":{}}`)
		b.await(`Line 1:33 unknown key "tool"`)
		b.fill("#text", `{"version":"1","default":"deny","tools":{"list_orders":{}}}`)
		b.await("Refund a payment")
		b.click("[aria-label=create_refund] [value=Allow]")
		harness.Eventually(t, "the text follows", func() bool { return strings.Contains(b.read("#text", "value"), "create_refund") })

		// A condition, by the keyboard alone.
		b.do(chromedp.KeyEvent(kb.Tab + "r"))
		b.await("Name the argument")
		b.do(chromedp.KeyEvent(kb.Tab + "amount" + kb.Tab + strings.Repeat(kb.ArrowDown, 7) + kb.Tab + "100" + kb.Tab))
		harness.Eventually(t, "the condition is in the text", func() bool { return strings.Contains(b.read("#text", "value"), `"gt"`) })
		b.fill("[name=tool]", "create_refund")
		b.fill("[name=args]", `{"amount": 101}`+kb.Enter)
		b.await("deny by /tools/create_refund/deny_if/args.amount-gt")
		b.click("#save")
		b.await("Saved.")
		if !agent.Call("create_refund", `{"amount":100}`).OK() || agent.Call("create_refund", `{"amount":101}`).OK() || agent.Call("save_note", "").OK() {
			t.Errorf("the saved policy is %s", b.read("#text", "value"))
		}
	})
}

func TestApprovingOnAPhone(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		shop := newShop(t)
		agent := d.Guard("shop", shop.URL, shopPolicy, "--approval-wait", "0")
		viewer, b := openConsole(t, d, memberToken(d, "viewer")), openConsole(t, d, memberToken(d, "approver"))
		b.do(chromedp.EmulateViewport(375, 667, chromedp.EmulateMobile))
		b.open("approvals")
		b.await("Nothing waits")
		const refund = `{"amount":9007199254740993}`
		agent.Call("create_refund", refund)
		b.await(`"amount": 9007199254740993`)
		if width := b.read("html", "scrollWidth"); width != "375" {
			t.Errorf("the page is %s pixels wide", width)
		}

		viewer.open("approvals")
		viewer.await("create_refund")
		forge := fmt.Sprintf(`fetch("approvals", {method: "POST", body: new URLSearchParams({do: "approve", id: %q})}).then(r => r.status)`,
			harness.JSON[[]client.Approval](d, "approval", "list")[0].ID)
		if viewer.read("main button", "value") != "undefined" || run(viewer, chromedp.Evaluate[int](forge, chromedp.EvalAwaitPromise)) != http.StatusForbidden {
			t.Error("a viewer can approve")
		}
		viewer.forget("status of 403")

		b.click("[value=approve]")
		b.await("Approved.")
		if !agent.Call("create_refund", refund).OK() || agent.Call("create_refund", refund).OK() || shop.Count() != 1 {
			t.Errorf("the server got %d calls", shop.Count())
		}
		b.click("#message a")
		b.await("This same call already ran")
	})
}

func TestMarkupStaysText(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		furnish(t, d)
		b, shown := openConsole(t, d, d.Token), 0
		for _, page := range crawl(signedIn(t, d, d.Token)) {
			b.do(chromedp.Navigate(page.Request.URL.String()))
			if title := b.read("title", "text"); !strings.HasSuffix(title, "· Tollgate") || b.read("img[src=x]", "src") != "undefined" {
				t.Errorf("markup took effect at %s", page.Request.URL)
			}
			if strings.Contains(b.text(), "Sends. "+markup) {
				shown++
			}
		}
		if shown == 0 {
			t.Error("no page shows the description")
		}
	})
}
