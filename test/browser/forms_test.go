package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestServersAndAgents(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Clock.Freeze()
		shop, v := newShop(t), signedIn(t, d, d.Token)
		absent := httptest.NewServer(http.NotFoundHandler())
		defer absent.Close()
		failed := v.get("").follow("Add a server").submit("connect", "url", absent.URL, "name", "shop", "auth", "key", "secret", "Bearer SENTINEL")
		failed.is(http.StatusFailedDependency, "404")
		if typed := failed.form("connect").values; typed.Get("url") != absent.URL || typed.Get("auth") != "key" || strings.Contains(failed.source, "SENTINEL") {
			t.Errorf("the form came back as %v", typed)
		}
		key := failed.submit("connect", "url", shop.URL, "secret", "Bearer SENTINEL").follow("read-only").submit("save").
			submit("create", "label", "bot", "expires", "soon").is(http.StatusUnprocessableEntity, "not a duration").
			submit("create", "expires", "2d").has("Waiting for the first call", "Claude Code")
		agent := harness.Grant{URL: key.shown(0), Key: key.shown(1)}
		if !agent.Call("list_orders", "").OK() || agent.Call("save_note", "").OK() || shop.Calls()[0].Header.Get("Authorization") != "Bearer SENTINEL" {
			t.Fatalf("under the read-only policy the server got %+v", shop.Calls())
		}

		v.get("servers/shop/new-policy").submit("save", "policy", "wider", "text", shopPolicy).has("Saved")
		grant := key.follow("Go to the grant").submit("attach", "policy", "wider")
		works := func(want bool) {
			t.Helper()
			if reply := agent.Call("save_note", ""); reply.OK() != want {
				t.Fatalf("got %s", reply)
			}
		}
		works(true)
		works(true)
		works(false)
		settle(d)
		v.get("").has("Allowed3", "Limited1", "Denied1", "bot2 of 2")
		v.get("agents").has("2 of 2 per day")
		rotated := grant.submit("reset").has("0 of 2").submit("rotate", "overlapMs", "0")
		works(false)
		agent.Key = rotated.shown(1)
		grant = grant.submit("switch").has("disabled")
		works(false)
		grant.submit("switch")
		settings := v.get("servers/shop/settings").submit("save", "timeoutMs", "9s").has("Saved").submit("switch").has("Enable")
		works(false)
		settings.submit("switch")
		works(true)
		grant.submit("revoke").has("revoked")
		works(false)
		if server := harness.JSON[client.Server](d, "server", "show", "shop"); server.TimeoutMs != 9000 || len(server.Headers) != 1 {
			t.Errorf("the server is %+v", server)
		}
		settings.submit("remove", "confirm", "shoe").is(http.StatusUnprocessableEntity).submit("remove", "confirm", "shop").has("No servers yet")
	})
}

func TestTeamsAndMoney(t *testing.T) {
	t.Parallel()
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"id":"cs_1","url":"https://checkout.example/cs_1"}`))
	}))
	t.Cleanup(outside.Close)
	stripe := harness.Secret("TOLLGATE_STRIPE_SECRET", fmt.Sprintf(`{"secretKey":"sk_test_1","webhookSecret":"whsec_1","url":%q}`, outside.URL))
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		operator := signedIn(t, d, d.Token)
		operator.get("plans").submit("set", "name", "basic", "callPrice", "a penny").is(http.StatusUnprocessableEntity).
			submit("set", "callPrice", "0.00002", "freeCalls", "7").has("$0.00002").
			follow("basic").submit("set", "maxGrants", "3").has("$0.00002")
		created := operator.get("tenants").submit("create", "name", "acme")
		tenant := created.follow("Done").submit("plan", "plan", "basic")
		for range 2 {
			tenant.submit("credit", "amount", "$10", "note", "=1+1").has("Balance: $10.00")
		}

		admin := signedIn(t, d, created.shown(0))
		checkout := admin.get("usage").has("Balance$10.00", "7 of this month's 7").submit("buy", "amount", "-1").is(http.StatusUnprocessableEntity).
			submit("buy", "amount", "25").has("Add $25.00")
		if !strings.Contains(checkout.source, `href="https://checkout.example/cs_1"`) {
			t.Errorf("no link to the payment in %s", checkout.source)
		}
		if file := admin.get("statement").has("=1+1").follow("CSV").source; !strings.Contains(file, "'=1+1") {
			t.Errorf("the statement is %s", file)
		}
		admin.get("members").submit("remove").is(http.StatusConflict, "admin")
		clerk := signedIn(t, d, admin.get("members").submit("add", "name", "clerk").shown(0))
		admin.get("members").of("member", "clerk").submit("update", "role", "approver")
		clerk.get("").has("approver of acme")
		admin.get("members").of("member", "clerk").submit("rotate").has("shown only now")
		clerk.get("").has("Sign in")

		refused := operator.get("settings").submit("set", "slackUrl", "SENTINEL", "slackArguments", "on").is(http.StatusUnprocessableEntity)
		if !refused.form("set").values.Has("slackArguments") || strings.Contains(refused.source, "SENTINEL") {
			t.Errorf("the form came back as %s", refused.source)
		}
		operator.get("settings").of("channel", "webhook").submit("set", "webhookUrl", outside.URL).has("whsec_").
			follow("Done").of("channel", "webhook").submit("test").has("arrived").submit("remove").has("Removed")
		operator.get("plans").submit("set", "name", "basic").is(http.StatusUnprocessableEntity, "already")
		ofDefault := operator.get("members")
		tenant.submit("switch").has("admin of acme")
		ofDefault.submit("add", "name", "misplaced").is(http.StatusConflict, `for the tenant "default"`)
		tenant.submit("suspend").has("Resume")
		admin.get("").is(http.StatusForbidden, "suspended")
		tenant.submit("delete", "confirm", "acme").has("Removed", "admin of default")
	}, stripe)
}
