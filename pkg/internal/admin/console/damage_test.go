package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

func TestADamagedPolicyCanBeOpenedAndMended(t *testing.T) {
	const (
		text   = `{"version": "1", "default": "deny", "tools": {"list_orders": {}}}`
		editor = "/console/servers/shop/policies/main"
	)
	f, ctx := admintest.New(t, nil), t.Context()
	admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: "https://shop.example/mcp"}))(t)
	live := admintest.Must(f.Control.PushPolicy(ctx, f.Operator, "shop", "main", client.PolicyPush{PolicySource: client.PolicySource{Text: text}}))(t)
	admintest.Must(f.Control.CreateGrant(ctx, f.Operator, client.NewGrant{Server: "shop", Label: "bot", Policy: "main"}))(t)
	session := admintest.Must(f.SignIn.WithToken(ctx, control.Credentials{Token: f.Token()}))(t)
	tenant := admintest.Must(f.Directory().Default(ctx, f.Now()))(t)
	expect := func(method, path string, form url.Values, want ...string) (location string) {
		t.Helper()
		request, page := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(form.Encode())), httptest.NewRecorder()
		request.Header.Set("Cookie", "tollgate_session="+string(session.Value))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Sec-Fetch-Site", "same-origin")
		f.Handler().ServeHTTP(page, request)
		for _, text := range want {
			if got := page.Header().Get("Location") + page.Body.String(); page.Code >= 400 || !strings.Contains(got, text) {
				t.Errorf("%s %s lacks %q: %d %s", method, path, text, page.Code, got)
			}
		}
		return page.Header().Get("Location")
	}
	source := policystore.Hash([]byte(text))
	for _, c := range []struct{ lost, shown []string }{
		{[]string{live.Hash}, []string{"Save them to mend it", "list_orders"}},
		{[]string{source}, []string{"Save them to mend it", "list_orders"}},
		{[]string{live.Hash, source}, []string{"its rules cannot be shown"}},
	} {
		for _, hash := range c.lost {
			admintest.OK(t, f.Store.Blobs.Delete(ctx, tenant.ID+"/policies/"+hash))
		}
		expect(http.MethodGet, editor, nil, c.shown...)
		expect(http.MethodGet, editor+"/history", nil, "version 1 is damaged")
		expect(http.MethodGet, "/console/grants", nil, "bot")
		next := expect(http.MethodPost, editor, url.Values{"do": {"save"}, "base": {"1"}, "text": {text}, "tenant": {tenant.Name}})
		_, notice, _ := strings.Cut(next, "?")
		expect(http.MethodGet, editor+"?"+notice, nil, "is whole again")
		admintest.Must(f.Control.Policy(ctx, f.Operator, "shop", "main", 0))(t)
	}
}
