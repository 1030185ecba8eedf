package console_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// visit is the operator's, at noon on the 10th of a month, to a console with the server shop and its grant bot.
type visit struct {
	*admintest.Fixture
	t      *testing.T
	cookie string
	tenant account.Tenant
	grant  client.GrantKey
}

func newVisit(t *testing.T) visit {
	t.Helper()
	f, ctx := admintest.NewAt(t, nil, time.Date(2100, 3, 10, 12, 0, 0, 0, time.UTC)), t.Context()
	admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: "https://shop.example/mcp"}))(t)
	return visit{
		Fixture: f, t: t, tenant: admintest.Must(f.Directory().Default(ctx, f.Now()))(t),
		cookie: string(admintest.Must(f.SignIn.WithToken(ctx, control.Credentials{Token: f.Token()}))(t).Value),
		grant:  admintest.Must(f.Control.CreateGrant(ctx, f.Operator, client.NewGrant{Server: "shop", Label: "bot"}))(t),
	}
}

// expect gets a page, or posts a form to it, and looks for texts in the answer.
func (v visit) expect(path string, form url.Values, status int, want ...string) {
	v.t.Helper()
	request, page := httptest.NewRequestWithContext(v.t.Context(), http.MethodGet, "/console/"+path, strings.NewReader(form.Encode())), httptest.NewRecorder()
	if form != nil {
		request.Method = http.MethodPost
	}
	request.Header = http.Header{"Cookie": {"tollgate_session=" + v.cookie}, "Content-Type": {"application/x-www-form-urlencoded"}}
	v.Handler().ServeHTTP(page, request)
	for _, text := range want {
		if page.Code != status || !strings.Contains(html.UnescapeString(page.Body.String()), text) {
			v.t.Errorf("%s lacks %q: %d %s", path, text, page.Code, page.Body)
		}
	}
}

// store saves a record of the grant, and returns its id.
func (v visit) store(r audit.Record) string {
	v.Advance(time.Millisecond)
	r.ID, r.Time, r.Server, r.Grant, r.Label = audit.NewIDs().New(v.Now()), v.Now(), "shop", v.grant.ID, "bot"
	admintest.OK(v.t, v.Store.Calls.Settle(v.t.Context(), store.Record{Tenant: v.tenant.ID, ID: r.ID, Body: r.Encode(), Expires: r.Time.Add(v.Retention)}, nil))
	return r.ID
}

func TestTheRotationFormSentTwiceKeepsTheKeyInUse(t *testing.T) {
	v := newVisit(t)
	rotate := func(overlap string, status int, says string, works bool) {
		t.Helper()
		v.expect("grants/"+v.grant.ID, url.Values{"do": {"rotate"}, "overlapMs": {overlap}}, status, says)
		_, err := v.Control.KeyHolder(t.Context(), control.Credentials{Token: v.grant.Key})
		admintest.Equal(t, "the first key works after an overlap of "+overlap, err == nil, works)
	}
	rotate("", http.StatusUnprocessableEntity, "or 0 to end it at once", true)
	rotate("1h", http.StatusOK, "The one before it stops working", true)
	rotate("1h", http.StatusOK, "a key from before that", true)
	rotate("0", http.StatusOK, "Bearer ${TOLLGATE_KEY}", false)
}

func TestAGrantsConfigurationNamesAnyVariable(t *testing.T) {
	v := newVisit(t)
	page := "grants/" + v.grant.ID + "/clients?keyEnv="
	v.expect(page+"SHOP_KEY", nil, http.StatusOK, "Bearer ${env:SHOP_KEY}", `bearer_token_env_var = "SHOP_KEY"`, "Claude Desktop cannot")
	v.expect(page+"a-b", nil, http.StatusUnprocessableEntity, "the name of an environment variable")
}

func TestTheLogSaysWhatItsFilterDoesNotKnow(t *testing.T) {
	v := newVisit(t)
	v.store(audit.Record{Method: "tools/call", Tool: "list_orders", Decision: audit.Pending, Outcome: audit.Unknown})
	v.expect("log?server=shoe&grant=bto", nil, http.StatusOK, `There is no server "shoe"`, `There is no grant "bto"`)
	v.expect("log?server=shop&outcome=ok", nil, http.StatusOK, "No call matches")
	v.expect("log?since=yesterday&outcome=unknown", nil, http.StatusOK, "list_orders")
}

func TestAMalformedRequestIsShownAsARefusal(t *testing.T) {
	v := newVisit(t)
	id := v.store(audit.Record{Decision: audit.Deny, Outcome: audit.Refused, Rule: audit.Malformed})
	v.expect("log?tool=(malformed)", nil, http.StatusOK, `<span class="name">(malformed)</span>`)
	v.expect("log/"+id, nil, http.StatusOK, "could not be read as exactly one MCP message", "The server never saw the call")
	v.expect("", nil, http.StatusOK, "(malformed)")
	v.expect("usage", nil, http.StatusOK, `countedAs=refused&since=`, `>(malformed)</a>`, "shop /</span> bot")
}

func TestAGrantsPageShowsItsMarksAndSlidingLimitsAndClearsAMark(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	admintest.Must(o.Control.PushPolicy(ctx, o.Operator, "wiki", "careful", client.PolicyPush{PolicySource: client.PolicySource{Text: `version: "1"
default: allow
tools:
  read:
    mark: [{name: private, for: 1h, scope: person}]
    limits: [{counter: reads, window: minute, max: 5, sliding: true, scope: person}]
  mail: {deny_if: [{conditions: [{marked: private, scope: person}]}]}
`}}))(t)
	admintest.Must(o.Control.AddPerson(ctx, o.Operator, client.NewPerson{Email: "ann@example.com"}))(t)
	grant := admintest.Must(o.Control.CreateGrant(ctx, o.Operator, client.NewGrant{Server: "wiki", Label: "bot", Policy: "careful", Person: "ann@example.com"}))(t)
	address := "grants/" + grant.ID
	o.admin.get(address).has("private not set").lacks("Clear", "falls")

	o.calls(grant.Key, "read", "it ran")
	o.member(o.TokenFor(account.PolicyManager)).get(address).has("private set until").lacks("Clear")
	page := o.admin.get(address).has("ends in 60 min", "Shared by all the grants of ann@example.com", "per minute, sliding, shared by the person's grants; falls in 60 s")
	page = page.press("reset").has("it is still marked as private")
	o.calls(grant.Key, "mail", `"isError":true`)
	stale := o.admin.get(address)
	page.press("unmark").has("The mark private is cleared for every grant of ann@example.com", "private not set")
	o.calls(grant.Key, "mail", "it ran")
	stale.press("unmark").has("was no longer set")
}
