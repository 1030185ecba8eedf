package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// What is saved is what the fields and the text showed, and neither loses what was typed.
func TestADraftLosesNothing(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	agent := d.Guard("shop", shop.URL, shopPolicy, "--approval-wait", "0")
	d.Must("scan", "--server", "shop")
	with := func(old, text string) string { return strings.Replace(shopPolicy, old, text, 1) }
	live := func() string {
		return harness.JSON[client.PolicyDetail](d, "policy", "show", "shop", harness.PolicyName).Text
	}
	each := func(name string, test func(t *testing.T, page *document)) {
		t.Run(name, func(t *testing.T) {
			d.Push("shop", shopPolicy)
			test(t, signedIn(t, d, d.Token).get(editorPage))
		})
	}

	each("fields wait while the text has a mistake", func(t *testing.T, page *document) {
		page.submit("save", "text", with("rate_limit", "rate_limt"), page.row("list_orders")+"verdict", "Deny", "mode", "shadow").
			is(http.StatusUnprocessableEntity).submit("check").submit("save", "text", shopPolicy).has("Saved")
		if text := live(); !strings.Contains(text, `"action": "deny"`) || !strings.Contains(text, "shadow") {
			t.Errorf("saved %s", text)
		}
	})
	each("a row does not undo the text", func(t *testing.T, page *document) {
		text := with(`"2/day"`, `"2/day", "deny_if": [{"conditions": [{"path": "args.order", "op": "eq", "value": 1}]}]`)
		page = page.submit("save", "text", text, page.row("save_note")+"max", "5").is(http.StatusUnprocessableEntity, "changed this rule too").
			submit("save").is(http.StatusUnprocessableEntity)
		page.submit("save", page.row("save_note")+"discard", "on").has("Saved")
		if live() != text {
			t.Errorf("saved %s", live())
		}
	})
	each("a row that cannot be applied keeps refusing", func(_ *testing.T, page *document) {
		page.submit("save", "text", with(`"record"`, `"hide": ["save_*"], "record"`), page.row("save_note")+"verdict", "Deny").
			is(http.StatusUnprocessableEntity).submit("save").is(http.StatusUnprocessableEntity)
		page = page.submit("check", "text", with(`"list_orders"`, `"unscanned"`))
		page.submit("save", "text", shopPolicy, page.row("unscanned")+"verdict", "Limit", page.row("unscanned")+"max", "lots").
			is(http.StatusUnprocessableEntity).row("unscanned")
	})
	each("the default does not open a tool that showed as hidden", func(t *testing.T, page *document) {
		page = page.submit("save", "default", "allow")
		if agent.Call("delete_customer", "").OK() {
			t.Fatal("a tool that showed as Hide was called")
		}
		page.is(http.StatusConflict, "delete_customer").submit("save").has("Saved")
	})
	each("fields stay as they were set", func(t *testing.T, page *document) {
		refund, note := page.row("create_refund"), page.row("save_note")
		page = page.submit("check", refund+"window", "day", note+"verdict", "Allow",
			refund+"0.effect", "deny_if", refund+"0.argument", "amount", refund+"0.op", "gt", refund+"0.value", "9").
			submit("check", refund+"1.effect", "require", refund+"1.argument", "customer", refund+"1.value", "c")
		for name, want := range map[string]string{refund + "window": "day", refund + "1.argument": "customer", note + "max": "2", note + "window": "day"} {
			if got := page.form("save").values.Get(name); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
	})
	each("a condition out of sight does not block Deny", func(_ *testing.T, page *document) {
		note := page.row("save_note")
		page.submit("save", note+"0.effect", "require", note+"verdict", "Deny").has("Saved")
	})
	each("a browser's line breaks change no rule", func(t *testing.T, page *document) {
		d.Push("shop", with(`"list_orders": {},`, "// Not\r\"delete_customer\": {},\n"))
		before := agent.Call("delete_customer", "").OK()
		page.get(editorPage).submit("save").has()
		if agent.Call("delete_customer", "").OK() != before {
			t.Errorf("saved %s", live())
		}
	})
	each("only the recommendation that was shown is applied", func(_ *testing.T, page *document) {
		offer(shop, "handle", "Delete every record for good")
		d.Must("scan", "--server", "shop")
		page = page.get("servers/shop/tool?name=handle")
		offer(shop, "handle", "List the records")
		d.Must("scan", "--server", "shop")
		page.submit("apply").is(http.StatusConflict, "has changed").submit("apply").has("Saved")
	})
	each("hundreds of tools", func(t *testing.T, page *document) {
		var tools strings.Builder
		for i := range 400 {
			fmt.Fprintf(&tools, `"t%03d": {}, `, i)
		}
		page = page.submit("check", "text", with(`"list_orders"`, tools.String()+`"list_orders"`)).has("more are not listed")
		page = page.submit("check", page.row("t001")+"verdict", "Deny", "find", "t399")
		page.submit("save", page.row("t399")+"verdict", "Deny").is(http.StatusConflict, "397 more warnings").submit("save").has("Saved")
		if n := strings.Count(live(), `"action": "deny"`); n != 2 {
			t.Errorf("%d tools are denied", n)
		}
	})
	each("the text outlives the sign-in", func(_ *testing.T, page *document) {
		d.Clock.Advance(13 * time.Hour)
		page.submit("save", "text", with("Kept", "Typed")).is(http.StatusUnauthorized, "Typed by the shop's team")
	})
}
