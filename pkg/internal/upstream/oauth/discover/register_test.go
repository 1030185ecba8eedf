package discover

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

const callback = "https://gateway.example/oauth/callback"

func at(base string) Identity {
	return Identity{Base: base, Tenant: "acme", Server: "notes", ServerID: "id"}
}

// newProvider finds an issuer whose metadata has these further members, and
// which answers a registration with this page.
func newProvider(t *testing.T, members string, registration page) (*Provider, *site) {
	t.Helper()
	s := newSite(t, pages{
		resourcePath: resourceOf("SELF/team/mcp", "SELF"), "/register": registration,
		issuerPath: document(`{` + members + `,"issuer":"SELF","token_endpoint":"SELF/token"}`),
	})
	p, err := s.find(t)
	if err != nil {
		t.Fatal(err)
	}
	return p, s
}

func TestConsentNeedsAPageAndPKCE(t *testing.T) {
	const consent, s256 = `"authorization_endpoint":"SELF/consent",`, `"code_challenge_methods_supported":["plain","S256"]`
	for members, want := range map[string]string{
		consent + s256:                    "",
		consent + `"scopes_supported":[]`: "",
		s256:                              "has no consent page",
		consent + `"code_challenge_methods_supported":["plain"]`: "does not offer PKCE with S256",
		`"authorization_endpoint":"javascript:void(0)",` + s256:  "not an http(s) URL",
	} {
		p, _ := newProvider(t, members, page{})
		if err := p.CheckConsent(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", members, err, want)
		}
	}
}

func TestAClientAsksForARefreshTokenOnlyWhereThatTakesAScope(t *testing.T) {
	const offline = "offline_access"
	for name, test := range map[string]struct {
		given, resource, issuer string
		machine                 bool
		want                    string
	}{
		"the issuer offers it":      {resource: "read", issuer: offline, want: "read " + offline},
		"the issuer does not":       {resource: "read", want: "read"},
		"the server names it":       {resource: offline + " read", issuer: offline, want: offline + " read"},
		"the server names no scope": {issuer: offline},
		"a machine needs none":      {resource: "read", issuer: offline, machine: true, want: "read"},
		"given scopes are kept":     {given: "write", resource: "read", issuer: offline, want: "write"},
	} {
		p := Provider{Scopes: strings.Fields(test.resource), AuthServerMeta: oauthex.AuthServerMeta{ScopesSupported: strings.Fields(test.issuer)}}
		client := p.Client("id", "", oauth.Choices{Scopes: strings.Fields(test.given)}, test.machine)
		if got := strings.Join(client.Scopes, " "); got != test.want || client.Machine != test.machine || !client.Given {
			t.Errorf("%s: got %+v, want the scopes %q", name, client, test.want)
		}
	}
}

func TestAClientProvesItselfInAWayThatTheIssuerTakes(t *testing.T) {
	for _, test := range []struct {
		secret  string
		offered []string
		want    string
	}{
		{"", []string{oauth.AuthBasic}, oauth.AuthNone},
		{"secret", nil, oauth.AuthBasic},
		{"secret", []string{oauth.AuthPost, oauth.AuthBasic}, oauth.AuthBasic},
		{"secret", []string{"private_key_jwt", oauth.AuthPost}, oauth.AuthPost},
	} {
		p := Provider{AuthServerMeta: oauthex.AuthServerMeta{TokenEndpointAuthMethodsSupported: test.offered}}
		if got := p.Client("id", test.secret, oauth.Choices{}, false).AuthMethod; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

const registers = `"registration_endpoint":"SELF/register","token_endpoint_auth_methods_supported":["none","client_secret_post"]`

func TestRegistrationTakesTheIssuersWordOnTheSecret(t *testing.T) {
	for answer, want := range map[string]struct{ method, secret string }{
		`"client_secret":"s3"`: {oauth.AuthPost, "s3"},
		`"client_secret":"s3","token_endpoint_auth_method":"client_secret_basic"`: {oauth.AuthBasic, "s3"},
		`"client_secret":"s3","token_endpoint_auth_method":"none"`:                {oauth.AuthNone, ""},
		`"token_endpoint_auth_method":"client_secret_post"`:                       {oauth.AuthNone, ""},
	} {
		p, s := newProvider(t, registers, page{status: http.StatusCreated, body: `{"client_id":"new",` + answer + `}`})
		got, err := p.NewClient(t.Context(), at("https://gateway.example"), oauth.Choices{})
		client := oauth.Client{
			Issuer: s.URL, TokenURL: s.URL + "/token", Resource: s.URL + "/team/mcp", Scopes: []string{"listed"},
			ID: "new", Secret: want.secret, AuthMethod: want.method, Params: map[string]string{},
		}
		if err != nil || !reflect.DeepEqual(got, client) {
			t.Errorf("%s: got %+v, %v", answer, got, err)
		}
	}
}

func TestRegistrationDescribesTheGateway(t *testing.T) {
	p, s := newProvider(t, registers, document(`{"client_id":"new"}`))
	for base, kind := range map[string]string{
		"https://gateway.example": "web", "http://127.0.0.1:8420": "native", "http://[::1]:8420": "native", "http://localhost": "native",
	} {
		redirect := base + "/oauth/callback"
		if _, err := p.NewClient(t.Context(), at(base), oauth.Choices{Scopes: []string{"read", "write"}}); err != nil {
			t.Fatal(err)
		}
		var got oauthex.ClientRegistrationMetadata
		s.mu.Lock()
		err := json.Unmarshal([]byte(s.posted["/register"]), &got)
		s.mu.Unlock()
		if err != nil || got.ClientName != "Tollgate (tenant acme, server notes)" || got.ApplicationType != kind || got.Scope != "read write" || got.TokenEndpointAuthMethod != oauth.AuthPost ||
			!slices.Equal(got.RedirectURIs, []string{redirect}) || !slices.Equal(got.GrantTypes, []string{"authorization_code", "refresh_token"}) {
			t.Errorf("%s: the issuer got %+v, %v", redirect, got, err)
		}
	}
}

func TestAFailedRegistrationSaysWhatToDoInstead(t *testing.T) {
	const advice = "; create an OAuth application there with the redirect URL " + callback
	for name, test := range map[string]struct {
		members string
		answer  page
		want    string
	}{
		"not offered":          {`"scopes_supported":[]`, page{}, "does not register clients by itself" + advice},
		"refused":              {registers, page{status: 400, body: `{"error":"invalid_redirect_uri","error_description":"SENTINEL"}`}, "(HTTP 400, invalid_redirect_uri)" + advice},
		"a failure with an id": {registers, page{status: 500, body: `{"client_id":"new"}`}, "(HTTP 500, no error code)" + advice},
		"no id":                {registers, document(`{"client_secret":"SENTINEL"}`), "(HTTP 200, no error code)" + advice},
		"not JSON":             {registers, document("SENTINEL"), "(HTTP 200, no error code)" + advice},
		"barred":               {`"registration_endpoint":"BARRED/SENTINEL"`, page{}, "which the gateway never calls"},
	} {
		p, _ := newProvider(t, test.members, test.answer)
		_, err := p.NewClient(t.Context(), at("https://gateway.example"), oauth.Choices{})
		shown := problem.Upstream.Is(err) || problem.Invalid.Is(err)
		if !shown || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "SENTINEL") {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestAServerWithAFixedKeyIsNotTakenForAProvider(t *testing.T) {
	p, err := newSite(t, pages{"/team/mcp": challenge("Bearer")}).find(t)
	if err == nil {
		_, err = p.NewClient(t.Context(), at("https://gateway.example"), oauth.Choices{})
	}
	if !problem.Upstream.Is(err) || !strings.Contains(err.Error(), "if the server takes a fixed key") {
		t.Errorf("got %v", err)
	}
}

func TestGoogleIsAskedForARefreshToken(t *testing.T) {
	const google = "https://accounts.google.com/o/oauth2/v2/auth"
	type params = map[string]string
	for name, test := range map[string]struct {
		page         string
		machine      bool
		chosen, want params
	}{
		"unasked":            {page: google, want: params{"access_type": "offline", "prompt": "consent"}},
		"with other choices": {page: google, chosen: params{"prompt": "", "hd": "example.com"}, want: params{"access_type": "offline", "hd": "example.com"}},
		"not by a machine":   {page: google, machine: true},
		"nobody else":        {page: "https://accounts.google.com.example/auth"},
	} {
		p := Provider{AuthServerMeta: oauthex.AuthServerMeta{AuthorizationEndpoint: test.page}}
		if got := p.Client("id", "", oauth.Choices{Params: test.chosen}, test.machine).Params; !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestADocumentIsUsedWhereTheProviderCanFetchIt(t *testing.T) {
	const documents, public = `"client_id_metadata_document_supported":true,`, "https://gateway.example/prod"
	clientID := func(members, base string, chosen oauth.Choices) string {
		p, _ := newProvider(t, members, document(`{"client_id":"registered"}`))
		client, err := p.NewClient(t.Context(), at(base), chosen)
		if err != nil {
			return err.Error()
		}
		return client.ID
	}
	if got := clientID(documents+registers, public, oauth.Choices{}); got != public+"/oauth/clients/acme/notes/id" {
		t.Errorf("the client is %q", got)
	}
	for name, got := range map[string]string{
		"not offered":     clientID(registers, public, oauth.Choices{}),
		"not wanted":      clientID(documents+registers, public, oauth.Choices{Register: true}),
		"a secret is due": clientID(documents+strings.Replace(registers, `"none",`, "", 1), public, oauth.Choices{}),
	} {
		if got != "registered" {
			t.Errorf("%s: the client is %q", name, got)
		}
	}
	for _, base := range []string{"http://gateway.example", "https://localhost:8420", "https://127.0.0.1", "https://10.0.0.5", "https://gateway", "https://gateway.internal"} {
		if got := clientID(documents+registers, base, oauth.Choices{}); got != "registered" {
			t.Errorf("at %s the client is %q", base, got)
		}
	}
	if got := clientID(documents+`"scopes_supported":[]`, "http://127.0.0.1", oauth.Choices{}); !strings.Contains(got, "TOLLGATE_PUBLIC_URL") {
		t.Errorf("with no other way: %s", got)
	}
}
