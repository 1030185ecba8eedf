//go:build verify

package browser_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestALearntDraftIsSavedOnlyInTheEditor(t *testing.T) {
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		agent := d.Guard("shop", newShop(t).URL, `{"version":"1","default":"allow","record":["args"]}`)
		d.Must("scan", "--server", "shop")
		b := openConsole(t, d, d.Token)
		b.open("policies")
		b.Click(`a[href="servers/shop/learn"]`)
		b.Await("Nothing changes until")
		b.Click(".filters button")
		b.Await("There is nothing to learn from")

		agent.Call("list_orders", "")
		agent.Call("</pre><b>bold", "")
		b.Fill("[name=since]", "1h")
		b.Click(".filters button")
		b.Await("There is too little traffic")
		if warnings := b.Read("#warnings", "textContent"); !strings.Contains(warnings, "</pre><b>bold") {
			t.Errorf("the warnings are %s", warnings)
		}
		b.checkScreens("the draft")
		b.setScreen(1280, 16)
		draft := b.Read("#learnt pre", "textContent")
		b.Click("[form=replace-" + harness.PolicyName + "]")
		b.Await("Not saved yet")
		if live := harness.JSON[client.PolicyDetail](d, "policy", "show", "shop", harness.PolicyName); live.Version != 1 || b.Read("#text", "value") != draft {
			t.Fatalf("version %d is live, and the editor has %s", live.Version, b.Read("#text", "value"))
		}
		b.Click("#save")
		b.Await("Save anyway") // The server has no tool of that second name.
		b.Forget("409")
		b.Click("#save")
		b.Await("Saved.")
		if !agent.Call("list_orders", "").OK() || agent.Call("save_note", "").OK() {
			t.Errorf("the saved policy is %s", b.Read("#text", "value"))
		}

		b.open("servers/shop/learn?since=")
		b.Click("#learnt .primary")
		b.Await("Name of the policy")
		if text := b.Read("#text", "value"); !strings.Contains(text, "# Warning: There is too little traffic") {
			t.Errorf("the new policy is %s", text)
		}
		signedIn(t, d, memberToken(d, "viewer")).get("servers/shop/learn?since=").is(http.StatusForbidden)
	})
}
