package console_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	"golang.org/x/net/html"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/gateway"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// office is a deployment with an identity provider and a gateway. Its server wiki has the policies
// reader, which allows read, and writer, which also allows write and asks a person about wipe.
type office struct {
	*admintest.Fixture
	// stage has requests arrive under a prefix.
	stage    *atomic.Bool
	t        *testing.T
	url      string
	tenant   string
	provider *mockoidc.MockOIDC
	gateway  http.Handler
	upstream string
	admin    *browser
}

func newOffice(t *testing.T) *office {
	t.Helper()
	t.Parallel()
	provider := admintest.Must(mockoidc.Run())(t)
	t.Cleanup(func() { _ = provider.Shutdown() })
	f := admintest.New(t, map[string]string{
		"TOLLGATE_OIDC_ISSUER": provider.Issuer(), "TOLLGATE_OIDC_CLIENT_ID": provider.ClientID, "TOLLGATE_OIDC_SECRET": provider.ClientSecret,
	})
	routes, stage := f.Handler(), new(atomic.Bool)
	console := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stage.Load() {
			r = r.WithContext(web.WithBase(r.Context(), "https://api.example/prod"))
		}
		routes.ServeHTTP(w, r)
	}))
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"it ran"}]}}`)
	}))
	t.Cleanup(console.Close)
	t.Cleanup(upstream.Close)
	o := &office{Fixture: f, stage: stage, t: t, url: console.URL, provider: provider, gateway: gateway.New(f.Deployment).Handler(), upstream: upstream.URL}
	o.tenant = admintest.Must(f.Directory().Default(t.Context(), f.Now()))(t).ID
	o.addServer("wiki")
	o.admin = o.member(f.Token())
	return o
}

func (o *office) addServer(name string) {
	ctx := o.t.Context()
	admintest.Must(o.Control.AddServer(ctx, o.Operator, client.NewServer{Name: name, URL: o.upstream, ServerSettings: client.ServerSettings{ApprovalWaitMs: new(int64)}}))(o.t)
	o.push(name, "reader", `"read":{}`)
	o.push(name, "writer", `"read":{},"write":{},"wipe":{"action":"require_approval"}`)
}

// push gives a server a policy that allows only these tools.
func (o *office) push(server, policy, tools string) {
	source := client.PolicySource{Text: `{"version":"1","default":"deny","tools":{` + tools + `}}`}
	admintest.Must(o.Control.PushPolicy(o.t.Context(), o.Operator, server, policy, client.PolicyPush{PolicySource: source}))(o.t)
}

func (o *office) allow(server string, allowance client.Allowance) {
	o.t.Helper()
	admintest.Must(o.Control.AllowAccess(o.t.Context(), o.Operator, server, client.NewAccessRule{Allowance: allowance}))(o.t)
}

// calls has an agent call a tool of wiki, and looks for a text in the gateway's answer.
func (o *office) calls(key, tool, want string) {
	o.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q}}`, tool)
	request, answer := httptest.NewRequestWithContext(o.t.Context(), http.MethodPost, o.url+"/mcp/wiki", strings.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	o.gateway.ServeHTTP(answer, request)
	if !strings.Contains(answer.Body.String(), want) {
		o.t.Errorf("calling %s: want %q, got %d %s", tool, want, answer.Code, answer.Body)
	}
}

// connect gives a person's signed-in grant of wiki a client, as a consent does, and returns its token.
func (o *office) connect(email, name string) string {
	ctx, dir := o.t.Context(), o.Directory()
	person, server := admintest.Must(dir.Person(ctx, o.tenant, email))(o.t), admintest.Must(dir.Server(ctx, o.tenant, "wiki"))(o.t)
	grant := admintest.Must(dir.SignedInGrant(ctx, o.tenant, server.ID, &person, o.Now()))(o.t)
	family := account.NewFamily(&grant, o.Now())
	family.ClientName, family.RedirectsTo = name, "client.example"
	token, _ := family.NewAccessToken(o.tenant, o.Now())
	admintest.Must(store.Save(ctx, dir.Docs, store.Item[account.Family]{Key: account.FamilyKey(family.Carried(o.tenant)), Value: family}))(o.t)
	return token
}

// browser keeps cookies, and runs no script.
type browser struct {
	*office
	client http.Client
}

func (o *office) browser() *browser {
	return &browser{o, http.Client{Jar: admintest.Must(cookiejar.New(nil))(o.t)}}
}

func (o *office) member(token string) *browser {
	b := o.browser()
	b.get("sign-in").press("token", "token", token)
	return b
}

// person returns a browser whose next sign-in at the provider is this one.
func (o *office) person(email string, groups ...string) *browser {
	o.provider.QueueUser(&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true, Groups: groups})
	return o.browser()
}

// keyOf signs a person in, and makes them a key of wiki.
func (o *office) keyOf(email string, groups ...string) (*browser, string) {
	o.t.Helper()
	b := o.person(email, groups...)
	return b, b.get("me?server=wiki").press("make-key").key()
}

// screen is a page as it was loaded.
type screen struct {
	*browser
	address *url.URL
	status  int
	tree    *html.Node
}

func (b *browser) load(method, address string, form url.Values) screen {
	b.t.Helper()
	request := admintest.Must(http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(form.Encode())))(b.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	admintest.OK(b.t, err)
	defer response.Body.Close()
	return screen{b, response.Request.URL, response.StatusCode, admintest.Must(html.Parse(response.Body))(b.t)}
}

func (b *browser) get(path string) screen {
	b.t.Helper()
	return b.load(http.MethodGet, b.url+"/console/"+path, nil)
}

func attr(n *html.Node, name string) (string, bool) {
	at := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
	if at < 0 {
		return "", false
	}
	return n.Attr[at].Val, true
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			text.WriteString(child.Data)
		}
	}
	return text.String()
}

func (s screen) text() string { return strings.Join(strings.Fields(textOf(s.tree)), " ") }

func (s screen) key() string {
	s.t.Helper()
	_, rest, found := strings.Cut(s.text(), "Key"+account.KeyPrefix)
	if !found {
		s.t.Fatalf("%s shows no key: %s", s.address, s.text())
	}
	key, _, _ := strings.Cut(rest, "Copy")
	return account.KeyPrefix + key
}

func (s screen) is(status int, texts ...string) screen {
	s.t.Helper()
	for _, want := range texts {
		if s.status != status || !strings.Contains(s.text(), want) {
			s.t.Fatalf("%s: want %d and %q, got %d: %s", s.address, status, want, s.status, s.text())
		}
	}
	return s
}

func (s screen) has(texts ...string) screen {
	s.t.Helper()
	return s.is(http.StatusOK, texts...)
}

func (s screen) lacks(texts ...string) screen {
	s.t.Helper()
	for _, unwanted := range texts {
		if strings.Contains(s.text(), unwanted) {
			s.t.Errorf("%s shows %q: %s", s.address, unwanted, s.text())
		}
	}
	return s
}

// link returns the address of the link with this text.
func (s screen) link(text string) string {
	s.t.Helper()
	for n := range s.tree.Descendants() {
		if address, _ := attr(n, "href"); n.Data == "a" && textOf(n) == text {
			return address
		}
	}
	s.t.Fatalf("%s has no link %q: %s", s.address, text, s.text())
	return ""
}

// row narrows the page to its form with this label.
func (s screen) row(label string) screen {
	s.t.Helper()
	for n := range s.tree.Descendants() {
		if name, _ := attr(n, "aria-label"); n.Data == "form" && name == label {
			s.tree = n
			return s
		}
	}
	s.t.Fatalf("%s has no form %q: %s", s.address, label, s.text())
	return s
}

// press sends the first form that has a button for an action, after typing names and values.
func (s screen) press(action string, typed ...string) screen {
	s.t.Helper()
	for n := range s.tree.Descendants() {
		if value, _ := attr(n, "value"); n.Data != "button" || value != action {
			continue
		}
		ancestors := slices.Collect(n.Ancestors())
		form := ancestors[slices.IndexFunc(ancestors, func(a *html.Node) bool { return a.Data == "form" })]
		values, address := valuesOf(form), s.address.String()
		values.Set("do", action)
		for pair := range slices.Chunk(typed, 2) {
			values.Set(pair[0], pair[1])
		}
		if to, ok := attr(form, "action"); ok {
			address = s.url + "/console/" + to
		}
		return s.load(http.MethodPost, address, values)
	}
	s.t.Fatalf("%s has no button %q: %s", s.address, action, s.text())
	return s
}

func valuesOf(form *html.Node) url.Values {
	values := url.Values{}
	for n := range form.Descendants() {
		name, _ := attr(n, "name")
		value, _ := attr(n, "value")
		kind, _ := attr(n, "type")
		_, checked := attr(n, "checked")
		_, selected := attr(n, "selected")
		switch {
		case n.Data == "textarea" && name != "":
			values.Set(name, textOf(n))
		case n.Data == "option":
			if name, _ = attr(n.Parent, "name"); selected || !values.Has(name) {
				values.Set(name, value)
			}
		case kind == "checkbox" && checked:
			values.Set(name, "on")
		case n.Data == "input" && (checked || kind != "checkbox" && kind != "radio"):
			values.Set(name, value)
		}
	}
	return values
}
