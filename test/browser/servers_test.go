package browser_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const shopSettings = "servers/shop/settings"

func TestAddingAServerTwiceAddsItOnce(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newLockedShop(t, "Authorization: Bearer first")
	v := signedIn(t, d, d.Token)
	page := v.get("setup").submit("connect", "url", shop.URL, "name", "shop").is(http.StatusFailedDependency, "give it a key").
		submit("connect", "auth", "key").is(http.StatusUnprocessableEntity, "key is missing")
	for range 2 {
		page.submit("connect", "secret", "first").has("delete_customer")
	}
	v.get("setup").submit("connect", "url", shop.URL, "name", "shop").is(http.StatusConflict, "give this one another name")
	shop.wants("Authorization: bare")
	v.get("setup").submit("connect", "url", shop.URL, "name", "other", "auth", "key", "secret", "bare").has("delete_customer")
}

func TestSettingsLeftOpenUndoNothing(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	d.Must("server", "add", "shop", shop.URL)
	v := signedIn(t, d, d.Token)
	open := v.get(shopSettings).submit("save").has("nothing was saved")
	d.Must("server", "update", "shop", "--timeout", "9s")
	open.submit("save", "approvalWaitMs", "5s").is(http.StatusConflict, "has changed since").submit("save").has("Saved")
	if server := harness.JSON[client.Server](d, "server", "show", "shop"); server.TimeoutMs != 9000 || server.ApprovalWaitMs != 5000 {
		t.Errorf("the server is %+v", server)
	}

	open = v.get(shopSettings).submit("save", "timeoutMs", "").is(http.StatusUnprocessableEntity, "time is missing").get(shopSettings).submit("switch")
	d.Must("server", "remove", "shop")
	d.Must("server", "add", "shop", shop.URL, "--timeout", "9s", "--approval-wait", "5s")
	d.Must("server", "disable", "shop")
	open.submit("save", "secret", "Bearer for-the-old-one").is(http.StatusConflict)
	open.submit("switch").is(http.StatusConflict)
	open.submit("authorize").is(http.StatusConflict)
	open.submit("remove", "confirm", "shop").is(http.StatusConflict)
	if server := harness.JSON[client.Server](d, "server", "show", "shop"); !server.Disabled || len(server.Headers) > 0 {
		t.Errorf("its namesake is %+v", server)
	}
}

func TestAKeyIsTriedAndReplacesTheOldOne(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		shop := newLockedShop(t, "X-Api-Key: old")
		agent, v := d.Guard("shop", shop.URL, shopPolicy, "--header", "X-Api-Key: old", "--header", "Team: 7"), signedIn(t, d, d.Token)
		v.get(shopSettings).submit("save", "secret", "wrong").is(http.StatusFailedDependency, "Nothing was saved", "refused the credentials")
		v.get(shopSettings).submit("save", "url", shop.URL+"/absent").is(http.StatusFailedDependency, "Nothing was saved", "404")
		nextCall(t, agent, "list_orders", true)
		omits(v.get("servers"), "failed")

		shop.wants("X-Api-Key: new")
		v.get(shopSettings).submit("save", "secret", "new").has("Saved, after the server answered", "Calls carry Team and X-Api-Key.")
		nextCall(t, agent, "list_orders", true)

		shop.wants("Authorization: Bearer pasted")
		v.get(shopSettings).submit("save", "headers", "authorization").is(http.StatusUnprocessableEntity, "type the key too").
			submit("save", "secret", "pasted", "removeHeaders", "X-Api-Key").has("“Bearer” before it", "Calls carry Authorization and Team.")
		nextCall(t, agent, "list_orders", true)

		v.get(shopSettings).submit("save", "secret", "Bearer next", "untested", "on").has("Saved without a test")
		nextCall(t, agent, "list_orders", false)
	})
}

func TestATryOfAnotherOriginCarriesNoStoredCredential(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newLockedShop(t, shopToken)
	agent := d.Guard("shop", shop.URL, shopPolicy, "--header", "X-Api-Key: stored")
	d.Must("server", "authorize", "shop", "--client-credentials", "--client-id", "a", "--client-secret", "b")
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("X-Api-Key") != "" {
			t.Errorf("the other origin got %v", r.Header)
		}
		w.WriteHeader(http.StatusTeapot)
	}))
	defer elsewhere.Close()
	signedIn(t, d, d.Token).get(shopSettings).submit("save", "url", elsewhere.URL).is(http.StatusFailedDependency, "Nothing was saved", "418")
	nextCall(t, agent, "list_orders", true)
}

func TestAKeysSecondTryGoesNowhereElse(t *testing.T) {
	t.Parallel()
	d, elsewhere := harness.Serve(t), newShop(t)
	move := sync.OnceFunc(func() { d.Run("server", "update", "shop", "--url", elsewhere.URL) })
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		move()
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer refusing.Close()
	d.Must("server", "add", "shop", refusing.URL)
	signedIn(t, d, d.Token).get(shopSettings).submit("save", "secret", "bare").is(http.StatusConflict, "has changed since")
	if sent := elsewhere.Requests(); len(sent) > 0 {
		t.Errorf("the other address got %d requests", len(sent))
	}
}

func TestConsentClickedEarlyAndOAuthTurnedOff(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newLockedShop(t, shopToken)
	v := signedIn(t, d, d.Token)
	consent := func(page *document) *document {
		t.Helper()
		early := page.submit("consented").is(http.StatusConflict, "has not arrived yet").submit("consented").is(http.StatusConflict)
		v.get(consentLink(early) + "&code=granted").has("Authorized")
		return early.submit("consented").has("The server is authorized. It lists 4 tools.")
	}
	consent(v.get("setup").submit("connect", "url", shop.URL, "name", "shop", "auth", "oauth")).submit("save", "policy", "main")
	agent := d.Grant("shop", "bot")
	nextCall(t, agent, "list_orders", true)

	shop.wants(shopToken, "Authorization: Bearer key")
	v.get(shopSettings).submit("save", "secret", "wrong").is(http.StatusFailedDependency, "Nothing was saved").
		submit("save", "secret", "key").has("OAuth is turned off", "Calls carry Authorization.")
	shop.wants("Authorization: Bearer key")
	nextCall(t, agent, "list_orders", true)

	declined := v.get(shopSettings).submit("authorize")
	v.get(consentLink(declined))
	shop.wants(shopToken)
	settings := declined.submit("consented").is(http.StatusFailedDependency, "access_denied").follow("Authorize it again")
	consent(settings.submit("authorize"))
	nextCall(t, agent, "list_orders", true)
	v.get(shopSettings).has("not sent while OAuth is in use").submit("deauthorize").has("OAuth is turned off", "Now a scan fails")
	nextCall(t, agent, "list_orders", false)
}

func TestTheCommandLineTurnsOAuthOff(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newLockedShop(t, shopToken)
	agent := d.Guard("shop", shop.URL, shopPolicy)
	authorize := func() {
		d.Must("server", "authorize", "shop", "--client-credentials", "--client-id", "a", "--client-secret", "b")
		shop.wants("Authorization: Bearer key")
		nextCall(t, agent, "list_orders", false)
	}
	authorize()
	if result := d.Run("server", "update", "shop", "--header", "Authorization: Bearer wrong"); !strings.Contains(result.Stderr, "not sent until OAuth is turned off") {
		t.Errorf("a key that is not sent gave %+v", result)
	}
	d.Fails(1, "refused the credentials", "server", "update", "shop", "--remove-oauth", "--scan")
	d.Must("server", "update", "shop", "--remove-oauth", "--scan", "--header", "Authorization: Bearer key")
	nextCall(t, agent, "list_orders", true)

	authorize()
	file := "servers: {shop: {url: '" + shop.URL + "', headers: {Authorization: Bearer key}, oauth: %t}}"
	d.Fails(1, "oauth can only be false", "apply", d.File("on.yaml", fmt.Sprintf(file, true)))
	d.Must("apply", d.File("off.yaml", fmt.Sprintf(file, false)))
	nextCall(t, agent, "list_orders", true)
}

func TestDisablingAndRemovingNameWhomTheyAffect(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	agent, v := d.Guard("shop", shop.URL, shopPolicy, "--approval-wait", "0"), signedIn(t, d, d.Token)
	d.Must("grant", "disable", d.Grant("shop", "idle").ID)
	d.Must("grant", "revoke", d.Grant("shop", "gone").ID)
	d.Guard("other", shop.URL, shopPolicy, "--approval-wait", "0").Call("create_refund", "")
	agent.Call("create_refund", "")
	open, stale := v.get(shopSettings), v.get(shopSettings)
	disabled := open.submit("switch").has("refuses every request of 2 grants")
	nextCall(t, agent, "list_orders", false)
	stale.submit("switch").has("was disabled already")
	open = disabled.submit("switch").has("takes the calls of 1 grant (agent) again")
	nextCall(t, agent, "list_orders", true)

	d.Grant("shop", "late")
	losses := []string{"3 grants (", "agent", "idle", "late", "1 call waiting for approval; the policy main"}
	open.submit("remove", "confirm", "shop").is(http.StatusConflict, losses...).submit("remove").has("The server shop is removed.").has(losses...)
	nextCall(t, agent, "list_orders", false)
}

func TestAServerThatServeBringsBackIsNotCalledRemoved(t *testing.T) {
	t.Parallel()
	policy := harness.NewCLI(t).File("policy.json", shopPolicy)
	d := harness.Serve(t, harness.ServeArgs("--upstream", newShop(t).URL, "--name", "shop", "--policy", policy))
	v := signedIn(t, d, d.Token)
	v.get(shopSettings).has("comes from the gateway's own configuration").submit("save", "secret", "key").has("come back at its next start").
		submit("remove", "confirm", "shop").has("removed only for now")
	d.Restart()
	if result := d.Run("server", "remove", "shop", "--force"); result.Code != 0 || !strings.Contains(result.Stderr, "brings shop back") {
		t.Errorf("removing it again gave %+v", result)
	}
}

func TestAServersTroubleIsCurrent(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newLockedShop(t, "X-Key: first")
	d.Clock.Freeze()
	agent, v := d.Guard("shop", shop.URL, shopPolicy, "--header", "X-Key: first"), signedIn(t, d, d.Token)
	says := func(trouble string) {
		t.Helper()
		settle(d)
		d.Clock.Advance(time.Second)
		for _, path := range []string{"", "servers", "servers/shop"} {
			if page := v.get(path).has(trouble); trouble == "" {
				omits(page, "Its last", "earlier URL")
			}
		}
	}
	d.Must("scan", "--server", "shop")
	nextCall(t, agent, "list_orders", true)
	says("")
	shop.wants("X-Key: second")
	for range 3 {
		nextCall(t, agent, "list_orders", false)
		nextCall(t, agent, "delete_customer", false)
	}
	says("Its last 3 calls failed (the latest: rejected, HTTP 401).")
	v.get("servers/shop").submit("scan").is(http.StatusFailedDependency, "Its last scan failed")
	d.Clock.Advance(time.Second)
	d.Must("server", "update", "shop", "--header", "X-Key: second")
	says("")

	shop.wants()
	d.Fails(1, "refused", "scan", "--server", "shop")
	says("Its last scan failed: the server refused the credentials")
	shop.wants("X-Key: second")
	nextCall(t, agent, "list_orders", true)
	says("")

	other := harness.NewUpstream(t, "ping")
	d.Must("server", "update", "shop", "--url", other.URL)
	says("those of an earlier URL")
	v.get(shopSettings).submit("save", "url", other.URL+"?v=2").has("It lists 1 tool.")
	says("")
	omits(v.get("servers/shop").has("ping"), "list_orders")
}

func TestAServerThatAnswersOnlyWithErrorsNeedsAttention(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	agent, v := d.Guard("shop", newShop(t).URL, `{"version":"1","default":"allow"}`), signedIn(t, d, d.Token)
	fail := func() *document {
		for range 3 {
			nextCall(t, agent, "absent", false)
		}
		settle(d)
		return v.get("")
	}
	fail().has("Its last 3 calls failed")
	nextCall(t, agent, "list_orders", true)
	omits(fail(), "Its last")
}

func TestALargeServersPageSearchesItsTools(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	for i := range 20 {
		offer(shop, fmt.Sprint("report_", i), "Read a report")
	}
	for _, name := range []string{"shop", "twin"} {
		d.Must("server", "add", name, shop.URL)
		d.Must("scan", "--server", name)
	}
	page := signedIn(t, d, d.Token).get("servers/shop")
	for range 2 {
		for _, form := range elements(page.has("Search its tools").tree, "form") {
			if query := fieldsOf(form); attr(form, "role") == "search" {
				query.Set("q", "refund")
				page = page.get(attr(form, "action") + "?" + query.Encode())
			}
		}
		omits(page.has("create_refund"), "report_", "twin")
	}
}

var notForTheConsole = regexp.MustCompile(`(?i)(into|from) Go\b|\bstruct\b|jsontext|json:|x509|tls:|net/http|dial tcp|\[\]|map\[| --\w|tollgate (server|scan|serve|catalog)`)

func TestNoFailureOfAServerNamesACommandOrAGoType(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	v := signedIn(t, d, d.Token)
	answering := func(status int, body string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	result := func(text string) string {
		return answering(http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":`+text+`}`)
	}
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	// Nothing listens at the near end of a connection, and no other test can take its port.
	near, err := new(net.Dialer).DialContext(t.Context(), "tcp", hangsUp.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	closed := "http://" + near.LocalAddr().String()
	cases := map[string]string{
		answering(http.StatusOK, `{"result": `):           "does not speak MCP",
		answering(http.StatusOK, `<html>Sign in</html>`):  "does not speak MCP",
		answering(http.StatusUnauthorized, ""):            "needs credentials",
		result(`[]`):                                      "the result has the wrong type",
		result(`{"serverInfo":{"name":7}}`):               "serverInfo/name has the wrong type",
		result(`{"capabilities":[]}`):                     "capabilities has the wrong type",
		result(`{"tools":[],"nextCursor":{}}`):            "nextCursor has the wrong type",
		result(`{"tools":[7]}`):                           "entry 1 is not a tool",
		strings.Replace(result(`{}`), "http", "https", 1): "does not speak HTTPS",
		untrusted.URL:                                     "cannot be trusted",
		hangsUp.URL:                                       "ended the connection",
		closed:                                            "refused",
	}
	d.Must("server", "add", "shop", closed+"/first")
	for address, want := range cases {
		v.get(shopSettings).submit("save", "url", address, "untested", "on").has("Saved")
		for _, page := range []*document{
			v.get("servers/shop").submit("scan").is(http.StatusFailedDependency, want),
			v.get("servers").has(want),
			v.get("setup").submit("connect", "url", address, "name", "new", "auth", "oauth"),
		} {
			if found := notForTheConsole.FindString(page.text()); found != "" {
				t.Errorf("a page says %q: %s", found, page.text())
			}
		}
	}
}

func TestEveryButtonThatScansShowsProgress(t *testing.T) {
	t.Parallel()
	d := harness.Serve(t)
	furnish(t, d)
	d.Must("server", "add", "unpinned", newLockedShop(t, shopToken).URL, "--header", shopToken)
	d.Must("scan", "--server", "unpinned")
	v := signedIn(t, d, d.Token)
	consent := v.get("servers/unpinned/settings").submit("authorize")
	for page, actions := range map[*document][]string{
		v.get("setup"): {"connect"}, v.get("servers/unpinned"): {"scan", "pin"}, v.get("servers/shop/changes"): {"scan", "accept"},
		v.get(shopSettings): {"save", "authorize"}, consent: {"consented"},
	} {
		for _, action := range actions {
			if !strings.Contains(page.source, `value="`+action+`" data-busy="`) {
				t.Errorf("%s shows no progress for %q", page.Request.URL, action)
			}
		}
	}
}
