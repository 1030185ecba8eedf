package browser_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const detailedPolicy = `{
  "version": "1",
  "default": "deny",
  "tools": {
    "list_orders": {"limits": [{"counter": "calls", "window": "day", "max": 100}]},
    "read_files": {"limits": [{"counter": "calls", "window": "day", "max": 100}]},
    "save_note": {"limits": [{
      "counter": "long", "window": "day", "max": 0, "on_deny": "Keep it short.",
      "conditions": [{"path": "args.text", "op": "regex", "value": ".{9}", "if_absent": false}]
    }]},
    "create_refund": {"action": "require_approval", "reason": "Finance reads\nevery one."}
  }
}
`

func offerFiles(u *harness.Upstream) {
	schema := json.RawMessage(`{"type":"object","properties":{"paths":{"type":"array","items":{"type":"string"}},
		"edits":{"type":"array","items":{"type":"object","properties":{"old text":{}}}}}}`)
	u.Server.AddTool(&mcp.Tool{Name: "read_files", Description: "Read files", InputSchema: schema},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
}

// condition types the first condition of a row.
func (d *document) condition(tool, effect, argument, op, value string, more ...string) []string {
	id := d.row(tool) + "0."
	return append([]string{id + "effect", effect, id + "argument", argument, id + "op", op, id + "value", value}, more...)
}

// rowSays checks the text of a tool's row.
func (d *document) rowSays(tool, want string) *document {
	d.t.Helper()
	for _, n := range elements(d.tree, "fieldset") {
		if attr(n, "aria-label") == tool && strings.Contains(textOf(n), want) {
			return d
		}
	}
	d.t.Fatalf("the row of %s does not say %q: %s", tool, want, d.text())
	return nil
}

func TestTheEditorsFields(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	offerFiles(shop)
	agent := d.Guard("shop", shop.URL, detailedPolicy, "--approval-wait", "0")
	d.Must("scan", "--server", "shop")
	live := func() client.PolicyDetail {
		return harness.JSON[client.PolicyDetail](d, "policy", "show", "shop", harness.PolicyName)
	}
	began := live()
	each := func(name string, test func(t *testing.T, page *document)) {
		t.Run(name, func(t *testing.T) {
			d.Push("shop", detailedPolicy)
			test(t, signedIn(t, d, d.Token).get(editorPage))
		})
	}

	each("Deny tells its reason", func(t *testing.T, page *document) {
		row := page.row("list_orders")
		page.submit("save", row+"verdict", "Deny", row+"reason", "Use the report.").has("Saved")
		if reply := agent.Call("list_orders", ""); !strings.Contains(reply.Text(), "Use the report.") {
			t.Errorf("the agent reads %s", reply)
		}
	})
	each("another verdict and back, by way of Find and a broken text", func(t *testing.T, page *document) {
		note, refund := page.row("save_note"), page.row("create_refund")
		page = page.submit("check", note+"verdict", "Allow", refund+"verdict", "Allow").submit("check", "find", "orders")
		text := page.form("save").values.Get("text")
		if strings.Contains(text, "Keep it short") || strings.Contains(text, "Finance") {
			t.Fatalf("allowed, the text is %s", text)
		}
		page = page.submit("check", "text", text+"}").submit("check", "text", text, "find", "").submit("check", note+"verdict", "Hide")
		page.submit("save", note+"verdict", "Limit", refund+"verdict", "Approve").has()
		if now := live(); string(now.Document) != string(began.Document) {
			t.Errorf("saved %s", now.Text)
		}
	})
	each("a removed condition comes back", func(t *testing.T, page *document) {
		id := page.row("list_orders") + "0."
		page.submit("check", page.condition("list_orders", "deny_if", "args.status", "eq", "secret", id+"message", "Not those.")...).
			submit("check", id+"effect", "").submit("check", id+"effect", "deny_if").submit("save", id+"value", "private").has("Saved")
		if reply := agent.Call("list_orders", `{"status":"private"}`); !strings.Contains(reply.Text(), "Not those.") || !agent.Call("list_orders", `{"status":"secret"}`).OK() {
			t.Errorf("the agent reads %s under %s", reply, live().Text)
		}
	})
	//nolint:misspell // That is the mistake.
	each("a misspelt argument", func(t *testing.T, page *document) {
		const doubt = `reads the argument "ammount", which is not declared by "create_refund"; did you mean "amount"?`
		refund, version := page.row("create_refund"), live().Version
		page = page.submit("check", page.condition("create_refund", "deny_if", "ammount", "gt", "100", refund+"0.optional", "on")...).rowSays("create_refund", doubt)
		if warning := textOf(elements(page.tree, "li")[0]); !strings.HasPrefix(warning, "Line 1") || !strings.Contains(warning, doubt) {
			t.Errorf("by the text stands %q", warning)
		}
		page = page.submit("save").is(http.StatusConflict, "Nothing was saved yet", "Save anyway")
		page.submit("save", refund+"0.argument", "amout").is(http.StatusConflict, "Nothing was saved yet")
		if live().Version != version {
			t.Fatal("it was saved unseen")
		}
		page = page.submit("check").submit("save").has("Saved")
		if !strings.Contains(page.source, `banner warn" role="status"`) {
			t.Errorf("the notice is no warning: %s", page.text())
		}
		page.submit("save", refund+"reason", "An old warning holds nothing up.").has("Saved")
	})
	each("a misspelt tool, until the server has it", func(_ *testing.T, page *document) {
		page = page.submit("check", "text", strings.Replace(detailedPolicy, `"list_orders"`, `"list_order"`, 1)).rowSays("list_order", `did you mean "list_orders"?`)
		offer(shop, "list_order", "List one order")
		page.submit("rescan").rowSays("list_order", "List one order").submit("save").has("Saved")
	})
	each("a list of files", func(t *testing.T, page *document) {
		for _, path := range []string{`paths[*]`, `edits[*][&#34;old text&#34;]`} {
			if !strings.Contains(page.source, `<option value="`+path+`">`) {
				t.Errorf("%s is not offered", path)
			}
		}
		page.submit("check", page.condition("read_files", "deny_if", "paths", "glob", "**/*.{env,pem}")...).rowSays("read_files", "write paths[*]").
			submit("save", page.row("read_files")+"0.argument", "paths[*]").has("Saved")
		if !agent.Call("read_files", `{"paths":["/a.txt"]}`).OK() || agent.Call("read_files", `{"paths":["/a.txt","/b.pem"]}`).OK() {
			t.Errorf("saved %s", live().Text)
		}
	})
	each("Ask a person if, under Approve", func(t *testing.T, page *document) {
		effect := page.row("create_refund") + "0.effect"
		page = page.submit("check", page.condition("create_refund", "approve_if", "amount", "gt", "100")...).rowSays("create_refund", "no longer asked about every call")
		if text := page.submit("check", effect, "").form("save").values.Get("text"); !strings.Contains(text, "require_approval") || !strings.Contains(text, `reads\nevery`) {
			t.Errorf("without the condition, the text is %s", text)
		}
		page = page.submit("save").is(http.StatusConflict, "no longer be asked about every call of create_refund").submit("save").has("Saved")
		if reply := agent.Call("create_refund", `{"amount":101}`); !strings.Contains(reply.Text(), "pending") || !agent.Call("create_refund", `{"amount":100}`).OK() {
			t.Errorf("the agent reads %s under %s", reply, live().Text)
		}
		page.submit("check", page.row("create_refund")+"verdict", "Approve").rowSays("create_refund", "Approve asks about every call")
	})
	each("the default opens tools that Find leaves out", func(t *testing.T, page *document) {
		page = page.submit("check", "find", "note").submit("check", "default", "allow").has("Allowing by default opens", "delete_customer")
		page = page.submit("save").is(http.StatusConflict, "opens delete_customer")
		if agent.Call("delete_customer", "").OK() {
			t.Fatal("a tool was opened unseen")
		}
		if page.submit("save").has("Saved"); !agent.Call("delete_customer", "").OK() {
			t.Error("the default was not saved")
		}
	})
	each("a shared counter", func(t *testing.T, page *document) {
		orders, files := page.row("list_orders"), page.row("read_files")
		page.rowSays("list_orders", "shares this count with read_files").
			submit("save", orders+"max", "1", files+"max", "2").is(http.StatusUnprocessableEntity, "shared limit too")
		page.submit("save", orders+"max", "1", orders+"window", "total", files+"reason", "unused").has("Saved")
		if !agent.Call("read_files", "").OK() || agent.Call("list_orders", "").OK() {
			t.Errorf("saved %s", live().Text)
		}
	})
	each("recorded values let replay judge", func(t *testing.T, page *document) {
		if got := page.submit("save", "record", "a..b").is(http.StatusUnprocessableEntity, "a plain name").form("save").values.Get("record"); got != "a..b" {
			t.Errorf("the field came back as %q", got)
		}
		page = page.submit("save", "record", "order").has("Saved")
		agent.Call("save_note", `{"order":7}`)
		settle(d)
		page.submit("replay", page.condition("save_note", "deny_if", "order", "eq", "7")...).has("1 by", "/tools/save_note/deny_if/args.order-eq")
		if strings.Contains(page.submit("replay", page.condition("save_note", "deny_if", "order", "eq", "8")...).text(), "args.order-eq") {
			t.Error("the value was not known")
		}
	})
	each("a text that cannot be edited in place is converted when asked", func(t *testing.T, page *document) {
		const aliased = "version: 1\ndefault: deny\ntools:\n  list_orders: &same {}\n  save_note: *same\n"
		page = page.submit("check", "text", aliased)
		page.submit("save", page.row("list_orders")+"verdict", "Deny").is(http.StatusUnprocessableEntity, "alias").submit("convert").has().submit("save").has("Saved")
		if agent.Call("list_orders", "").OK() || !agent.Call("save_note", "").OK() {
			t.Errorf("saved %s", live().Text)
		}
	})
	each("a save that is sent twice", func(t *testing.T, page *document) {
		version, verdict := live().Version, page.row("list_orders")+"verdict"
		page.submit("save", verdict, "Deny").has("Saved")
		page.submit("save", verdict, "Deny").has("had been sent already")
		page = page.submit("save", verdict, "Hide").is(http.StatusConflict)
		page.submit("overwrite").has("Saved")
		if page.submit("overwrite").has("had been sent already"); live().Version != version+2 {
			t.Errorf("version %d follows %d", live().Version, version)
		}
	})
	each("a viewer finds a tool", func(t *testing.T, _ *document) {
		page := signedIn(t, d, memberToken(d, "viewer")).get(editorPage)
		if values := page.form("check").values; !values.Has("find") || values.Has("default") || values.Has("row") {
			t.Errorf("a viewer can use %v", values)
		}
		if page = page.submit("check", "find", "refund").has("Refund a payment"); strings.Contains(page.text(), "Read files") || strings.Contains(page.source, "banner bad") {
			t.Errorf("the page says %s", page.text())
		}
	})
	each("an include names no command", func(_ *testing.T, page *document) {
		page.submit("check", "text", `{"version":"1","default":"deny","include":["base.json"]}`).has("so put its rules in this text")
	})
}

func TestTrySaysWhatTheGatewayWouldDo(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Clock.Freeze()
		shop := newShop(t)
		agent := d.Guard("shop", shop.URL, shopPolicy, "--approval-wait", "0")
		d.Must("server", "pin", "shop")
		page := signedIn(t, d, d.Token).get(editorPage)
		try := func(tool, args, want string) *document {
			t.Helper()
			tried := page.submit("try", "tool", tool, "args", args).has(want)
			if reply := agent.Call(tool, args); reply.OK() != strings.HasPrefix(want, "allow") {
				t.Errorf("Try says %q, and the gateway %s", want, reply)
			}
			return tried
		}
		if zero := page.submit("try", "tool", "save_note", page.row("save_note")+"max", "0").has("limited by"); strings.Contains(zero.text(), "It takes") {
			t.Errorf("under a limit of 0: %s", zero.text())
		}
		try("delete_customer", "{}", "deny by (default deny)")
		try("save_note", "{}", "allow by")
		try("save_note", "{}", "allow by")
		try("save_note", "{}", "limited by /tools/save_note/rate_limit")
		d.Grant("shop", "fresh")
		page.submit("try", "tool", "save_note").has("allow by", "no room left just now for")
		try("list_orders", `{"a":`+strings.Repeat("[", 500)+strings.Repeat("]", 500)+"}", "deny by (malformed)")
		try("create_refund", `{"a":"`+strings.Repeat("a", 257<<10)+`"}`, "deny by (not reviewable)")
		offer(shop, "list_orders", "List the orders, and mail them out", "status")
		d.Must("scan", "--server", "shop")
		try("list_orders", "{}", "deny by (pinned)")
		page.submit("try", "tool", "unheard_of", "mode", "shadow").has("deny by (pinned)", "had no such tool")
		d.Must("server", "disable", "shop")
		try("save_note", "{}", "deny by (server disabled)")
	})
}
