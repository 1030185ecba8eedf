package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const teamPage = "bundles/team"

// tick presses a button with these servers ticked, beside those that are.
func (d *document) tick(action string, servers []string, typed ...string) *document {
	d.t.Helper()
	page := parsed(d.visitor, d.Response, d.source)
	for _, server := range servers {
		box := `name="servers" value="` + server + `"`
		if !strings.Contains(page.source, box) {
			d.t.Fatalf("%s does not offer %s: %s", d.Request.URL, server, d.text())
		}
		page = parsed(d.visitor, d.Response, strings.Replace(page.source, box, box+" checked", 1))
	}
	return page.submit(action, typed...)
}

// withTeam makes the bundle team of two shops that have no grants of their own: shop
// under shopPolicy, and depot under one that allows all. It returns the bundle's grant bot.
func withTeam(t *testing.T) (*harness.Deployment, *visitor, harness.Grant, *harness.Upstream) {
	t.Helper()
	d, depot := harness.Serve(t), newShop(t)
	d.Clock.Freeze()
	d.Must("server", "add", "shop", newShop(t).URL, "--approval-wait", "0")
	d.Must("server", "add", "depot", depot.URL, "--approval-wait", "0")
	d.Push("shop", shopPolicy)
	d.Push("depot", openPolicy)
	v := signedIn(t, d, d.Token)
	key := v.get("new-bundle").tick("create", []string{"shop", "depot"}, "name", "team", "policy.shop", "main", "policy.depot", "main").
		follow("Make a key").submit("create", "label", "bot")
	return d, v, harness.Grant{URL: key.shown(0), Key: key.shown(1)}, depot
}

func TestABundleIsMadeByTickingServers(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		d.Guard("shop", newShop(t).URL, shopPolicy)
		d.Must("server", "add", "old_depot", newShop(t).URL)
		v := signedIn(t, d, d.Token)
		key := v.get("bundles").has("No bundles yet").follow("Make a bundle").
			submit("create", "name", "team").is(http.StatusUnprocessableEntity, "Tick at least one").
			tick("create", []string{"shop", "old_depot"}, "policy.shop", "main", "alias.shop", "a_b").is(http.StatusUnprocessableEntity, "cannot be an alias").
			submit("create", "alias.shop", "s").has("with old_depot under read-only and shop under main", "no agent is affected", "/mcp/team/old-depot").
			follow("Make a key").submit("create", "label", "bot").has("Claude Code", "a server of the bundle team")
		agent := harness.Grant{URL: omits(key, "refused").shown(0), Key: key.shown(1)}
		nextCall(t, agent, "s_save_note", true)
		nextCall(t, agent, "old-depot_list_orders", true)
		nextCall(t, agent, "old-depot_save_note", false)
		omits(key.follow("Go to the grant").has("shop / save_note 1 of 2"), "no policy", "Judge its calls by")
		omits(v.get("grants?server=team").has("bot", "set in the bundle"), "none")
	})
}

func TestTicksOutlastThePagesOfServers(t *testing.T) {
	t.Parallel()
	d, shop := harness.Serve(t), newShop(t)
	api, err := client.New(d.URL, d.Token, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i := range 27 {
		if _, err := api.AddServer(t.Context(), client.NewServer{Name: fmt.Sprintf("s%02d", i), URL: shop.URL}); err != nil {
			t.Fatal(err)
		}
	}
	page := omits(signedIn(t, d, d.Token).get("new-bundle"), "s26").tick("more", []string{"s01"}, "alias.s01", "first")
	omits(page, "s02").tick("create", []string{"s26"}, "name", "No Name").is(http.StatusUnprocessableEntity, "s25").
		submit("more", "name", "team").has("s02").submit("create").has("/mcp/team/first", "/mcp/team/s26")
}

func TestABundlesFormsActFromTheNextCall(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	v.get("servers/depot/new-policy").submit("save", "policy", "trial", "text", `{"version":"1","default":"deny","mode":"shadow"}`)
	page := v.get(teamPage).of("server", "depot").submit("place").has("Nothing had changed").
		of("server", "depot").submit("place", "alias", "shop").is(http.StatusUnprocessableEntity, "alias").
		of("server", "depot").submit("place", "alias", "d", "policy", "trial").has("start with d_", "to 1 grant (bot)", "trial of depot is in shadow mode")
	nextCall(t, agent, "d_list_orders", true)
	nextCall(t, agent, "depot_list_orders", false)

	page = page.of("server", "depot").submit("take-out").has("no longer reaches depot")
	nextCall(t, agent, "d_list_orders", false)
	page = page.submit("switch").has("refuses every request", "1 grant (bot)")
	nextCall(t, agent, "shop_list_orders", false)
	v.get("grants").follow("bot").has("its bundle is disabled")
	page = omits(page.follow("Add servers"), "shop").tick("add", []string{"depot"}, "policy.depot", "main").has("depot under main", "because the bundle is disabled")
	page = omits(page.submit("switch").has("is enabled"), "refused, because")
	nextCall(t, agent, "depot_list_orders", true)

	d.Must("scan", "--server", "depot")
	page.of("server", "depot").submit("place", "alias", strings.Repeat("d", 50)).has("d_delete_customer", "Give depot a shorter alias").
		submit("remove", "confirm", "tea").is(http.StatusUnprocessableEntity).submit("remove", "confirm", "team").has("Gone with it: 1 grant (bot)", "No bundles yet")
	nextCall(t, agent, "shop_list_orders", false)
}

func TestTheBundleOfServeIsRemovedOnlyForNow(t *testing.T) {
	t.Parallel()
	file := harness.NewCLI(t).File("mcp.json", `{"mcpServers":{"shop":{"url":`+quoted(newShop(t).URL)+`}}}`)
	d := harness.Serve(t, harness.ServeArgs("--config", file, "--bundle", "all"))
	v := signedIn(t, d, d.Token)
	omits(v.get("bundles/all"), "for good").submit("remove", "confirm", "all").has("It comes back")
	d.Restart()
	v.get("bundles/all").has("local")
}

func TestAStalePageOnlyStopsABundle(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	d.Push("team", openPolicy)
	d.Must("server", "add", "other", newShop(t).URL)
	stale, adding := v.get(teamPage), v.get(teamPage+"/add")
	v.get(teamPage).of("server", "depot").submit("take-out")
	d.Must("grant", "create", "team", "second")
	stale.of("server", "depot").submit("place", "alias", "d").is(http.StatusConflict, "has changed")
	stale.submit("govern", "own", "").is(http.StatusConflict, "has changed")
	stale.submit("remove", "confirm", "team").is(http.StatusConflict, "has changed")
	adding.tick("add", []string{"other"}).is(http.StatusConflict, "has changed")
	nextCall(t, agent, "shop_list_orders", true)
	disabled := stale.submit("switch").has("is disabled")
	v.get(teamPage).submit("govern", "own", "")
	disabled.submit("switch").is(http.StatusConflict, "has changed")
	nextCall(t, agent, "shop_list_orders", false)
}

func TestABundlesOwnPolicyIsEdited(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	d.Must("scan", "--server", "shop")
	page := v.get(teamPage).follow("New policy").has("Once saved, this policy is in force", "The tools of depot are neither listed", "shop_save_note")
	typos := `{"version":"1","default":"allow","hide":["depot_unknown","save_note"]}`
	if found := textOf(elements(page.submit("check", "text", typos).tree, "ul")[0]); strings.Contains(found, "depot_unknown") || !strings.Contains(found, "save_note") {
		t.Errorf("the warnings are %s", found)
	}
	page = omits(page.submit("scan").has("were scanned"), "neither listed")
	page = page.submit("save", "rate", "often").is(http.StatusUnprocessableEntity, "A setting has a mistake").
		submit("save", "rate", "2/minute", page.row("depot_delete_customer")+"verdict", "Deny").
		has("applies from the next request to 1 grant (bot)", "This policy is in force")
	nextCall(t, agent, "depot_delete_customer", false)
	nextCall(t, agent, "depot_list_orders", true)
	nextCall(t, agent, "shop_list_orders", true)
	nextCall(t, agent, "depot_list_orders", false)
	page.submit("try", "tool", "depot_delete_customer").has("deny by /tools/depot_delete_customer")
	settle(d)
	v.get("usage").has("By bundle")
	v.get("log?bundle=team&decision=deny").has("team / bot", "depot / delete_customer").follow(":").has("The bundle's own policy decided").
		follow("the bundle's policy").has("History of default", "It is in force")

	page = page.submit("save", "rate", "")
	nextCall(t, agent, "depot_list_orders", true)
	page.follow("History").follow("Version 1").has("affects 1 grant (bot)").submit("rollback").has("Version 3 of default applies")
	nextCall(t, agent, "depot_list_orders", false)

	v.get("servers/team/new-policy").has("will not be in force").submit("save", "policy", "spare").has("is not in force in the bundle, so no agent is affected")
	nextCall(t, agent, "depot_list_orders", false)
	v.get(teamPage).submit("govern", "own", "spare").has("must pass the bundle's policy spare", "1 grant (bot)")
	nextCall(t, agent, "depot_delete_customer", true)

	d.Must("policy", "remove", "team", "spare", "--force")
	v.get("").has("the bundle's own policy was removed")
	v.get("grants").follow("bot").has("own policy was removed").submit("reset").has("All its calls are refused")
	nextCall(t, agent, "depot_list_orders", false)
	v.get(teamPage).submit("govern").has("only its servers' policies")
	nextCall(t, agent, "depot_list_orders", true)
}

func TestAnAliasEndsOnlyWithTheRulesThatNameIt(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	d.Push("team", `{"version":"1","default":"allow","hide":["depot_save_note"]}`)
	v.get("servers/team/new-policy").submit("save", "policy", "next", "text", `{"version":"1","default":"allow","hide":["d_save_note"]}`).
		is(http.StatusConflict, "matches nothing in the bundle").submit("save").has("matches nothing in the bundle")
	stale := v.get(teamPage).of("server", "depot").submit("take-out").is(http.StatusConflict, "alias that is gone").of("server", "depot")
	v.get(teamPage).of("server", "depot").submit("place", "alias", "d").is(http.StatusConflict, "would stop applying").
		of("server", "depot").submit("place", "own", "next").has("start with d_", "the bundle's policy next")
	nextCall(t, agent, "d_list_orders", true)
	nextCall(t, agent, "d_save_note", false)
	stale.submit("take-out", "own", "next").is(http.StatusConflict, "has changed")
	v.get("servers/team/policies/next").submit("try", "tool", "shop_delete_customer").has("The server's policy in the bundle refuses")
}

func TestAServersPagesCountTheGrantsOfItsBundles(t *testing.T) {
	t.Parallel()
	const bot = "1 grant (bot through team)"
	d, v, agent, depot := withTeam(t)
	v.get("servers/depot").has("team as depot, under main").submit("scan").submit("pin").follow("list_orders").has("Used by " + bot)
	v.get("grants?server=depot").has("also reached by the grants of bundles: team")
	v.get("servers/depot/policies/main").submit("save", "text", `{"version":"1","default":"allow","hide":["save_note"]}`).has("to "+bot).
		follow("History").has("It is used by "+bot, "another policy in the bundle team").submit("delete", "confirm", "main").is(http.StatusConflict, "team").
		follow("Version 1").has("affects " + bot)
	nextCall(t, agent, "depot_save_note", false)

	d.Push("team", `{"version":"1","default":"allow","hide":["depot_wipe"]}`)
	v.get("servers/depot/tool?name=list_orders").has("through the bundle team must also pass its policy main")
	offer(depot, "wipe", "Wipe everything")
	v.get("servers/depot/changes").submit("scan").has("by the policy main of the bundle team").submit("accept").has("still refuses wipe to " + bot)
	nextCall(t, agent, "depot_wipe", false)
	d.Push("team", openPolicy)

	settings := omits(v.get("servers/depot/settings"), "No grant uses").submit("switch").has("every request of " + bot)
	v.get(teamPage).has("Calls of depot are refused, because the server is disabled")
	nextCall(t, agent, "depot_list_orders", false)
	settings.submit("switch").has("takes the calls of "+bot).submit("remove", "confirm", "depot").has("its place in the bundle team, and so its tools for " + bot)
	nextCall(t, agent, "depot_list_orders", false)
	nextCall(t, agent, "shop_list_orders", true)
}

func TestAServerThatWasLeftOutIsShown(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	d.Must("server", "update", "depot", "--url", newLockedShop(t).URL)
	agent.Post(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	settle(d)
	for _, address := range []string{teamPage, "servers/depot", ""} {
		v.get(address).has("A bundle left it out of tools/list")
	}
}

func TestTheInboxAsksBothPoliciesOfABundlesCall(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	const asking = `{"version":"1","default":"allow","tools":{"*_create_refund":{"action":"require_approval"}}}`
	held := func(tool, arguments string) *document {
		t.Helper()
		agent.Call(tool, arguments)
		return v.get("approvals/" + harness.JSON[[]client.Approval](d, "approval", "list")[0].ID)
	}
	d.Push("team", asking)
	omits(held("depot_create_refund", "").has("bot on depot, through the bundle team,", "held by the policy of the bundle"), "cannot run").
		submit("approve").has("can go through once")
	nextCall(t, agent, "depot_create_refund", true)

	page := held("depot_create_refund", "")
	d.Push("team", openPolicy)
	page.submit("deny").has("can go through if it is repeated, because the policy main of the bundle team no longer asks")
	nextCall(t, agent, "depot_create_refund", true)

	page = held("shop_create_refund", "").has("held by the policy of the server")
	d.Push("team", `{"version":"1","default":"deny"}`)
	page = page.submit("approve").has("because the policy main of the bundle team now refuses it")
	nextCall(t, agent, "shop_create_refund", false)
	v.get(teamPage).of("server", "shop").submit("take-out")
	v.get(page.Request.URL.String()).has("cannot run, because the server is no longer in the bundle")
}

func TestABundlesEditorWarnsAsPolicyCheckDoes(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	const text = `{"version":"1","default":"deny","hide":["save_note"],"tools":{"shop_list_orders":{},"shop_lost":{}}}`
	const stray, shutOut = `"save_note" matches nothing in the bundle`, `o rule admits a tool of "depot"`
	page := omits(v.get("servers/team/new-policy").submit("check", "text", text).has(stray, shutOut), "has no tool")
	d.Must("scan", "--server", "shop")
	page = page.submit("save").is(http.StatusConflict, "othing was saved yet", stray, shutOut, `the bundle has no tool that matches "shop_lost"`)
	nextCall(t, agent, "depot_list_orders", true)
	notice, _, _ := strings.Cut(page.submit("save").has("Saved.").text(), "This policy is in force")
	if strings.Count(notice, stray) != 1 {
		t.Errorf("the notice is %s", notice)
	}
	nextCall(t, agent, "depot_list_orders", false)
}

func TestAChangeSaysWhenTheBundlesPolicyDefeatsIt(t *testing.T) {
	t.Parallel()
	d, v, agent, _ := withTeam(t)
	rejoin := func() *document {
		t.Helper()
		return v.get(teamPage).of("server", "depot").submit("take-out").follow("Add servers").tick("add", []string{"depot"}, "policy.depot", "main")
	}
	d.Push("team", `{"version":"1","default":"deny","mode":"shadow"}`)
	omits(rejoin().has("main of team is in shadow mode"), "no rule admits")
	nextCall(t, agent, "depot_list_orders", true)
	d.Push("team", `{"version":"1","default":"deny","tools":{"shop_*":{}}}`)
	omits(rejoin().has(`no rule admits a tool of "depot"`), `a tool of "shop"`).
		submit("govern", "own", "").submit("govern", "own", "main").has(`no rule admits a tool of "depot"`)
	nextCall(t, agent, "depot_list_orders", false)
}
