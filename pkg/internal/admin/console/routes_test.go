package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

func TestBothAddressesOfAPageServeIt(t *testing.T) {
	f := admintest.New(t, nil)
	upstream := httptest.NewServer(http.NotFoundHandler())
	defer upstream.Close()
	admintest.Must(f.Control.AddServer(t.Context(), f.Operator, client.NewServer{Name: "shop", URL: upstream.URL}))(t)
	id := admintest.Must(f.Control.CreateGrant(t.Context(), f.Operator, client.NewGrant{Server: "shop", Label: "bot"}))(t).ID
	session, handler := admintest.Must(f.SignIn.WithToken(t.Context(), control.Credentials{Token: f.Token()}))(t), f.Handler()
	for _, c := range []struct{ path, alias, text string }{
		{"grants", "agents", `<a href="grants" aria-current="page">Grants`},
		{"grants/" + id, "agents/" + id, "Rotate its key"},
		{"grants/" + id + "/calls", "agents/" + id + "/calls", "Waiting for the first call"},
		{"servers/shop/new-grant", "servers/shop/new-agent", "Create a grant"},
		{"setup/shop/grant", "setup/shop/agent", "Create a grant"},
		{"choose-tenant", "doors", "sign in again"},
	} {
		for _, path := range []string{c.path, c.alias} {
			request, page := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/console/"+path, nil), httptest.NewRecorder()
			request.Header.Set("Cookie", "tollgate_session="+string(session.Value))
			handler.ServeHTTP(page, request)
			if !strings.Contains(page.Body.String(), c.text) {
				t.Errorf("%s lacks %s: %d %s", path, c.text, page.Code, page.Body)
			}
		}
	}
}
