package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
)

func TestAnExceptionIsMadeShownAndEndedInTheConsole(t *testing.T) {
	o := newOffice(t)
	grant := admintest.Must(o.Control.CreateGrant(t.Context(), o.Operator, client.NewGrant{Server: "wiki", Label: "bot", Policy: "reader"}))(t)
	page, end := "grants/"+grant.ID, "until "+o.Now().Add(time.Hour).Format(time.DateTime)+" UTC"
	o.admin.get(page).press("except").is(http.StatusUnprocessableEntity, "Choose the policy")
	o.admin.get(page).press("except", "exception", "writer", "forMs", "31d").is(http.StatusUnprocessableEntity, "from 1s to 30d")
	o.calls(grant.Key, "write", `"isError":true`)

	before := o.admin.get(page)
	o.admin.get(page).press("except", "exception", "writer").has("The policy writer judges the calls of bot to wiki "+end, "made by operator")
	o.calls(grant.Key, "write", "it ran")
	before.press("attach").is(http.StatusConflict, "changed")
	o.admin.get("grants").has("exception writer " + end)
	o.admin.get("servers/wiki/policies/writer/history").has("bot during its exception")
	o.admin.get("servers/wiki/policies/reader/history").has("bot after its exception")

	o.admin.get(page).press("attach").has("That ended the exception", "The policy reader judges the next call").lacks("End it now")
	o.calls(grant.Key, "write", `"isError":true`)
	o.admin.get(page).press("except", "exception", "writer").press("end-exception").has("The exception has ended")
	o.calls(grant.Key, "write", `"isError":true`)
}

func TestABundlesGrantGetsAnExceptionForOneServer(t *testing.T) {
	o := newOffice(t)
	o.addServer("blog")
	servers := []client.BundleEntry{{Server: "wiki", Alias: "w", Policy: "reader"}, {Server: "blog", Policy: "reader"}}
	admintest.Must(o.Control.CreateBundle(t.Context(), o.Operator, client.NewBundle{Name: "team", Servers: servers}))(t)
	grant := admintest.Must(o.Control.CreateGrant(t.Context(), o.Operator, client.NewGrant{Server: "team", Label: "bot"}))(t)
	page := o.admin.get("grants/"+grant.ID).has("w=writer").press("except", "exception", "w=writer").has("wiki under writer until")
	o.admin.get("servers/wiki/policies/writer/history").has("bot through team during its exception")
	o.admin.get("bundles/team").has("other policies than these judge some calls of bot")
	o.admin.get("servers/blog/policies/writer/history").lacks("bot through team")
	o.admin.get("bundles/team").press("place", "server", "wiki", "alias", "w", "policy", "writer").has(`The grants "bot" stay under their exceptions`)
	page.row("Exception for wiki").press("end-exception").has("The exception has ended").lacks("wiki under writer")
	o.admin.get("bundles/team").lacks("Under an exception")
}

func TestAGrantsPageSaysWhoseLimitsItShows(t *testing.T) {
	o := newOffice(t)
	o.push("wiki", "slow", `"read":{"rate_limit":"7/day"}`)
	grant := admintest.Must(o.Control.CreateGrant(t.Context(), o.Operator, client.NewGrant{Server: "wiki", Label: "bot", Policy: "slow"}))(t)
	page := "grants/" + grant.ID
	o.admin.get(page).press("except", "exception", "slow").has("0 of 7", "These hold during its exception")
	o.admin.get(page).press("except", "exception", "writer").has("The policy of its exception has no limits", ", after the exception").lacks("0 of 7")
	admintest.Must(o.Control.DeletePolicy(t.Context(), o.Operator, "wiki", "writer", client.PolicyRemoval{Force: true}))(t)
	o.admin.get(page).has("The policy of its exception was removed, so every call is refused")
	o.Advance(time.Hour)
	o.admin.get(page).has("0 of 7").lacks("after the exception", "during its exception", "End it now")
}
