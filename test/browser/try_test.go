package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestTryKnowsTheStandingOfTheTenant(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	d.Must("plan", "set", "standard", "--call-price", "$0.25", "--default")
	acme := d.As(harness.JSON[client.CreatedTenant](d, "tenant", "create", "acme").Token)
	agent := acme.Guard("shop", newShop(t).URL, shopPolicy)
	v := signedIn(t, d, d.Token)
	v.get("tenants/acme").submit("switch")
	try := func(want ...string) {
		t.Helper()
		v.get(editorPage).submit("try", "tool", "list_orders").has(want...)
		nextCall(t, agent, "list_orders", want[0] == "allow by")
	}
	try("deny by (no credit)", "no credit left")
	d.Must("credit", "add", "5", "--tenant", "acme")
	try("allow by")

	d.Must("tenant", "suspend", "acme")
	try("deny by (no access)", "The tenant is suspended.")
}

func TestAWarningAboutManyToolsIsShort(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	for i := range 200 {
		offer(shop, fmt.Sprint(strings.Repeat("long_", 20), i), "Read a thing")
	}
	d.Guard("shop", shop.URL, openPolicy)
	d.Must("scan", "--server", "shop")
	page := signedIn(t, d, d.Token).get(editorPage)
	warned := page.submit("check", "text", `{"version":"1","default":"allow","all_tools":{"require":[{"conditions":[{"path":"args.who","op":"exists"}]}]}}`)
	if more := len(warned.source) - len(page.source); more > 30<<10 {
		t.Fatalf("one warning takes %d bytes of the page", more)
	}
	warned.rowSays("delete_customer", `/all_tools reads the argument "who", which this tool does not declare`)
}

func TestAScanFromTheEditorRunsOnceAndKeepsTheDraft(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	d.Guard("shop", shop.URL, shopPolicy)
	page := signedIn(t, d, d.Token).get(editorPage)
	page.submit("rescan", "text", openPolicy).has("Refund a payment")
	requests := len(shop.Requests())
	again := page.submit("rescan", "text", openPolicy).has("Refund a payment")
	if text := again.form("save").values.Get("text"); text != openPolicy || len(shop.Requests()) != requests {
		t.Errorf("the repeat made %d requests, and the draft is %s", len(shop.Requests())-requests, text)
	}
	if again.submit("rescan"); len(shop.Requests()) == requests {
		t.Error("the next page could not scan")
	}
}
