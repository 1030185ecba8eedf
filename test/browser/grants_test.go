package browser_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func expectCall(t *testing.T, agent harness.Grant, tool string, runs bool) {
	t.Helper()
	if reply := agent.Call(tool, ""); reply.OK() != runs {
		t.Fatalf("%s got %s", tool, reply)
	}
}

func TestAGrantsExpiryIsChangedAndAnExpiredOneIsNotRotated(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Clock.Freeze()
		agent := d.Guard("shop", newShop(t).URL, shopPolicy)
		page := signedIn(t, d, d.Token).get("grants/" + agent.ID).submit("expire").has("Nothing had changed")
		for _, wrong := range []string{"soon", "2001-01-01", "0001-01-01", "0"} {
			page.submit("expire", "expires", wrong).is(http.StatusUnprocessableEntity)
		}
		page = page.submit("expire", "expires", "2h").has("The grant expires in 2 h").submit("expire").has("Nothing had changed")
		agent.Key = page.submit("rotate", "overlapMs", "1d").has("The grant expires in 2 h, and all its keys with it").shown(1)
		page = page.get("grants/" + agent.ID)
		d.Clock.Advance(3 * time.Hour)
		page = page.submit("rotate").is(http.StatusConflict, "a new key would not work").
			submit("reset").has("All its calls are refused, because the grant is expired")
		expectCall(t, agent, "list_orders", false)
		page.submit("expire", "expires", "Never").has("The grant never expires")
		expectCall(t, agent, "list_orders", true)
	})
}

func TestAGrantsPagesSayWhatStopsIt(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	d.Clock.Freeze()
	agent, v := d.Guard("shop", newShop(t).URL, shopPolicy), signedIn(t, d, d.Token)
	address := "grants/" + agent.ID
	d.Must("server", "disable", "shop")
	if page := v.get("grants").has("server disabled"); strings.Contains(page.text(), "active") || !strings.Contains(d.Must("grant", "list"), "server disabled") {
		t.Errorf("the list says %s", page.text())
	}
	v.get(address).has("because its server is disabled").submit("switch").submit("switch").has("is enabled. All its calls are refused")
	v.get(address).submit("rotate").has("because its server is disabled")
	d.Must("server", "enable", "shop")

	v.get("servers/shop/new-policy").submit("save", "policy", "trial", "text", `{"version":"1","default":"deny","mode":"shadow"}`)
	v.get("servers/shop/new-policy").submit("save", "policy", "shared", "text",
		`{"version":"1","default":"deny","tools":{"save_note":{"limits":[{"counter":"notes","max":1,"window":"day","scope":"server"}]}}}`)
	v.get(address).submit("attach").has("Nothing had changed").submit("attach", "policy", "").has("because the grant has no policy").
		submit("attach", "policy", "trial").has("every call of", "is relayed").submit("attach", "policy", "shared").has("shared judges the next call")
	expectCall(t, agent, "save_note", true)
	v.get(address).submit("reset").has("still no room in notes")
	expectCall(t, agent, "save_note", false)
}

func TestAStalePageOnlyStopsAGrant(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	agent := d.Guard("shop", newShop(t).URL, shopPolicy)
	stale := signedIn(t, d, d.Token).get("grants/" + agent.ID)
	agent.Key = harness.JSON[client.GrantKey](d, "grant", "rotate", agent.ID, "--overlap", "0").Key
	stale.submit("rotate", "overlapMs", "0").is(http.StatusConflict, "has changed")
	stale.submit("attach", "policy", "").is(http.StatusConflict, "has changed")
	stale.submit("reset").is(http.StatusConflict, "has changed")
	expectCall(t, agent, "list_orders", true)
	disabled := stale.submit("switch").has("is disabled")
	d.Must("grant", "expire", agent.ID, "1d")
	disabled.submit("switch").is(http.StatusConflict, "has changed")
	expectCall(t, agent, "list_orders", false)
	stale.submit("revoke").has("is revoked")
}
