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
		b.Fill("[name=token]", d.Token+kb.Enter)
		b.Await("Guard your first MCP server")
		b.Click("main a.primary")
		b.Await("The server asks for")
		b.Click("[value=key]")
		b.Fill("[name=secret]", "Bearer kept")
		b.Fill("[name=name]", "shop")
		b.Fill("[name=url]", "shop.example"+kb.Enter)
		harness.Eventually(t, "the form is refused", func() bool { return b.Read("[role=alert]", "tagName") == "P" })
		if b.Read("[name=secret]", "value") != "Bearer kept" {
			t.Fatalf("the failed form lost its secret: %s", b.Text())
		}
		b.Fill("[name=url]", shop.URL+kb.Enter)

		b.Await("Choose what agents may do")
		for tool, want := range map[string]string{"list_orders": "Allow", "save_note": "Limit", "create_refund": "Approve", "delete_customer": "Hide"} {
			if got := b.Read(fmt.Sprintf("[aria-label=%s] [type=radio]:checked", tool), "value"); got != want {
				t.Errorf("%s is %s, want %s", tool, got, want)
			}
		}
		b.Fill("[aria-label=save_note] [name$=max]", "3"+kb.Tab)
		b.Await("Not saved yet")
		if text := b.Read("#text", "value"); !strings.Contains(text, `"max": 3,`) {
			t.Errorf("the text did not follow the field: %s", text)
		}
		b.Click("#save")
		b.Await("Create a grant")
		b.Fill("[name=label]", "support-bot"+kb.Enter)
		b.Await("Waiting for the first call")

		agent := harness.Grant{URL: b.Read("#url pre", "textContent"), Key: b.Read("#key pre", "textContent")}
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
		b.Await("Its calls are arriving")
		b.Await("limited")
		b.open("log?decision=limited")
		b.Click("tbody a")
		b.Await("A limit had no room")
		b.Await("/tools/save_note/limits/save_note_rate")
	})
}

func TestTheEditorFollowsItsText(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent := d.Guard("shop", newShop(t).URL, shopPolicy)
		d.Must("scan", "--server", "shop")
		b := openConsole(t, d, d.Token)
		b.open(editorPage)
		b.Fill("#text", `{"version":"1","default":"deny","tool":{}}`)
		b.Await(`Line 1:33 unknown key "tool"`)
		b.Fill("#text", `{"version":"1","default":"deny","tools":{"list_orders":{}}}`)
		b.Await("Refund a payment")
		b.Click("[aria-label=create_refund] [value=Allow]")
		harness.Eventually(t, "the text follows", func() bool { return strings.Contains(b.Read("#text", "value"), "create_refund") })

		// A condition, by the keyboard alone.
		b.Do(chromedp.KeyEvent(kb.Tab + "r"))
		b.Await("Name the argument")
		b.Do(chromedp.KeyEvent(kb.Tab + kb.Tab + "amount" + kb.Tab + strings.Repeat(kb.ArrowDown, 7) + kb.Tab + "100" + kb.Tab))
		harness.Eventually(t, "the condition is in the text", func() bool { return strings.Contains(b.Read("#text", "value"), `"gt"`) })
		b.Fill("[name=tool]", "create_refund")
		b.Fill("[name=args]", `{"amount": 101}`+kb.Enter)
		b.Await("deny by /tools/create_refund/deny_if/args.amount-gt")
		b.Click("#save")
		b.Await("Saved.")
		if !agent.Call("create_refund", `{"amount":100}`).OK() || agent.Call("create_refund", `{"amount":101}`).OK() || agent.Call("save_note", "").OK() {
			t.Errorf("the saved policy is %s", b.Read("#text", "value"))
		}
	})
}

func TestApprovingOnAPhone(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		shop := newShop(t)
		agent := d.Guard("shop", shop.URL, shopPolicy, "--approval-wait", "0")
		viewer, b := openConsole(t, d, memberToken(d, "viewer")), openConsole(t, d, memberToken(d, "approver"))
		b.Do(chromedp.EmulateViewport(375, 667, chromedp.EmulateMobile))
		b.open("approvals")
		b.Await("Nothing waits")
		const refund = `{"amount":9007199254740993}`
		agent.Call("create_refund", refund)
		b.Await(`"amount": 9007199254740993`)
		if width := b.Read("html", "scrollWidth"); width != "375" {
			t.Errorf("the page is %s pixels wide", width)
		}

		viewer.open("approvals")
		viewer.Await("create_refund")
		forge := fmt.Sprintf(`fetch("approvals", {method: "POST", body: new URLSearchParams({do: "approve", id: %q})}).then(r => r.status)`,
			harness.JSON[[]client.Approval](d, "approval", "list")[0].ID)
		if viewer.Read("main button", "value") != "undefined" || run(viewer, chromedp.Evaluate[int](forge, chromedp.EvalAwaitPromise)) != http.StatusForbidden {
			t.Error("a viewer can approve")
		}
		viewer.Forget("status of 403")

		b.Click("[value=approve]")
		b.Await("Approved.")
		if !agent.Call("create_refund", refund).OK() || agent.Call("create_refund", refund).OK() || shop.Count() != 1 {
			t.Errorf("the server got %d calls", shop.Count())
		}
		b.Click("#message a")
		b.Await("This same call already ran")
	})
}

func TestMarkupStaysText(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		furnish(t, d)
		b, shown := openConsole(t, d, d.Token), 0
		for _, page := range crawl(signedIn(t, d, d.Token)) {
			b.Do(chromedp.Navigate(page.Request.URL.String()))
			if title := b.Read("title", "text"); !strings.HasSuffix(title, "· Tollgate") || b.Read("img[src=x]", "src") != "undefined" {
				t.Errorf("markup took effect at %s", page.Request.URL)
			}
			if strings.Contains(b.Text(), "Sends. "+markup) {
				shown++
			}
		}
		if shown == 0 {
			t.Error("no page shows the description")
		}
	})
}
