package control_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// authorizationServer is an MCP server that asks for OAuth, and its own provider.
// It counts the tokens that it has issued.
func authorizationServer(t *testing.T, issued *atomic.Int64) string {
	mux := http.NewServeMux()
	origin := serve(t, mux)
	answer := func(pattern, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.URL.Path == "/token" {
				issued.Add(1)
			}
			fmt.Fprint(w, strings.ReplaceAll(body, "ORIGIN", origin))
		})
	}
	answer("/resource", `{"resource":"ORIGIN/mcp","authorization_servers":["ORIGIN"]}`)
	answer("/.well-known/oauth-authorization-server",
		`{"issuer":"ORIGIN","authorization_endpoint":"ORIGIN/authorize","token_endpoint":"ORIGIN/token","code_challenge_methods_supported":["S256"]}`)
	answer("/token", `{"access_token":"`+sentinel+`","token_type":"Bearer","expires_in":3600}`)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+origin+`/resource"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	return origin + "/mcp"
}

func TestConsentCountsOnceAndOnlyForAnAdmin(t *testing.T) {
	t.Parallel()
	f, ctx := admintest.New(t, nil), t.Context()
	var issued atomic.Int64
	svc, admin := f.Control, f.As(f.TokenFor(account.Admin))
	admintest.Must(svc.AddServer(ctx, admin, client.NewServer{Name: "notes", URL: authorizationServer(t, &issued)}))(t)
	begin := func() (id string, back url.Values) {
		begun := admintest.Must(svc.AuthorizeServer(ctx, admin, "notes", client.NewAuthorization{ClientID: "app"}))(t)
		return begun.ID, url.Values{"state": admintest.Must(url.Parse(begun.URL))(t).Query()["state"], "code": {"granted"}}
	}
	status := func(id string) string {
		return admintest.Must(svc.Authorization(ctx, f.Operator, "notes", id))(t).Status
	}

	id, back := begin()
	admintest.Equal(t, "before consent", status(id), "pending")
	admintest.Equal(t, "the server", admintest.Must(svc.FinishConsent(ctx, "/oauth/callback", back))(t).Server, "notes")
	admintest.Equal(t, "after consent", status(id), "done")
	admintest.Equal(t, "the server uses OAuth", admintest.Must(svc.Server(ctx, admin, "notes"))(t).OAuth, true)
	admintest.Refused(t, admintest.Err(svc.FinishConsent(ctx, "/oauth/callback", back)), problem.NotFound, "unknown, used")

	id, back = begin()
	back.Set("iss", "another issuer")
	admintest.Refused(t, admintest.Err(svc.FinishConsent(ctx, "/oauth/callback", back)), problem.Upstream, "another authorization server")
	admintest.Equal(t, "after a refusal", status(id), "failed")

	_, back = begin()
	f.Advance(16 * time.Minute)
	admintest.Refused(t, admintest.Err(svc.FinishConsent(ctx, "/oauth/callback", back)), problem.NotFound, "15 minutes old")

	_, back = begin()
	admintest.Must(svc.AddMember(ctx, admin, client.NewMember{Name: "successor", Role: "admin"}))(t)
	admintest.Must(svc.UpdateMember(ctx, admin, "admin", client.MemberChange{Role: new("viewer")}))(t)
	admintest.Refused(t, admintest.Err(svc.FinishConsent(ctx, "/oauth/callback", back)), problem.Forbidden, "needs the role admin")
	admintest.Equal(t, "the tokens issued", issued.Load(), 1)

	admintest.Must(svc.DeauthorizeServer(ctx, f.Operator, "notes"))(t)
	admintest.Equal(t, "the server still uses OAuth", admintest.Must(svc.Server(ctx, f.Operator, "notes"))(t).OAuth, false)
	admintest.Refused(t, admintest.Err(svc.AuthorizeServer(ctx, f.Operator, "notes", client.NewAuthorization{ClientID: "app", ClientCredentials: true})), problem.Invalid, "--client-secret")
	machine := client.NewAuthorization{ClientID: "app", ClientSecret: sentinel, ClientCredentials: true}
	admintest.Equal(t, "with client credentials", admintest.Must(svc.AuthorizeServer(ctx, f.Operator, "notes", machine))(t).Status, "done")
	admintest.Equal(t, "with the client of last time", admintest.Must(svc.AuthorizeServer(ctx, f.Operator, "notes", client.NewAuthorization{}))(t).Status, "done")
	admintest.Equal(t, "the tokens issued in all", issued.Load(), 3)
}
