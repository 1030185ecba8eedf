package e2e_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// oauthSentinel is part of every secret that an oauthProvider makes.
const oauthSentinel = "OAUTHSENTINEL"

// oauthProvider is an MCP server behind a strict authorization server: it wants
// PKCE and the resource in every request, and a refresh token works once.
type oauthProvider struct {
	URL      string
	upstream *harness.Upstream
	origin   string

	mu       sync.Mutex
	metadata oauthex.AuthServerMeta
	resource string
	consent  url.Values
	serial   int
	access   string
	refresh  string
	grants   map[string]int
	outage   bool
	// client is the id that consent is given to. Any but "app" has no secret.
	client string
	// scope is what consent must ask for, and needed what a request must have been granted.
	scope, needed string
	forbidden     int
	noRefresh     bool
	// stall, unless nil, runs after a refresh is spent and before it is answered.
	stall func()
}

func newOAuthProvider(t *testing.T) *oauthProvider {
	t.Helper()
	p, mux := &oauthProvider{upstream: harness.NewUpstream(t, "t"), grants: map[string]int{}, client: "app", scope: "notes offline_access"}, http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p.origin, p.URL, p.resource = server.URL, server.URL+"/mcp", server.URL+"/mcp"
	p.metadata = oauthex.AuthServerMeta{
		Issuer: p.origin + "/as", AuthorizationEndpoint: p.origin + "/authorize", TokenEndpoint: p.origin + "/token", RegistrationEndpoint: p.origin + "/register",
		CodeChallengeMethodsSupported: []string{"S256"}, ScopesSupported: []string{"notes", "offline_access"}, AuthorizationResponseIssParameterSupported: true,
	}
	mux.HandleFunc("/meta", func(w http.ResponseWriter, r *http.Request) {
		p.change(func() {
			auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
				Resource: p.resource, AuthorizationServers: []string{p.origin + "/as"}, ScopesSupported: []string{"notes"},
			}).ServeHTTP(w, r)
		})
	})
	mux.HandleFunc("/.well-known/openid-configuration/as", func(w http.ResponseWriter, _ *http.Request) {
		p.change(func() { _ = json.NewEncoder(w).Encode(p.metadata) })
	})
	mux.HandleFunc("POST /register", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"client_id":"app","client_secret":"secret-%s"}`, oauthSentinel)
	})
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("/mcp", p.serveMCP)
	return p
}

func (p *oauthProvider) change(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *oauthProvider) asked(grant string) (n int) {
	p.change(func() { n = p.grants[grant] })
	return n
}

func (p *oauthProvider) serveMCP(w http.ResponseWriter, r *http.Request) {
	var (
		valid   bool
		lacking string
	)
	p.change(func() {
		valid = p.access != "" && r.Header.Get("Authorization") == "Bearer "+p.access
		if valid && !strings.Contains(p.consent.Get("scope"), p.needed) {
			lacking = p.needed + " " + p.access
			p.forbidden++
		}
	})
	if lacking != "" {
		w.Header().Set("X-Amzn-Remapped-WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+lacking+`"`)
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if !valid {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+p.origin+`/meta"`)
		http.Error(w, "not valid: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		return
	}
	target, _ := url.Parse(strings.TrimSuffix(p.upstream.URL, "/mcp"))
	(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}).ServeHTTP(w, r)
}

func (p *oauthProvider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := r.URL.Query()
	if q.Get("resource") != p.URL || q.Get("code_challenge_method") != "S256" || q.Get("client_id") != p.client || q.Get("scope") != p.scope {
		http.Error(w, "bad request: "+r.URL.RawQuery, http.StatusBadRequest)
		return
	}
	p.consent = q
	back := url.Values{"state": {q.Get("state")}, "code": {"code-" + oauthSentinel}, "iss": {p.origin + "/as"}}
	http.Redirect(w, r, q.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (p *oauthProvider) token(w http.ResponseWriter, r *http.Request) {
	status, body, stall := p.issue(r)
	if stall != nil {
		stall()
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func (p *oauthProvider) issue(r *http.Request) (status int, body string, stall func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	grant := r.PostFormValue("grant_type")
	p.grants[grant]++
	challenge := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	id, secret, _ := r.BasicAuth()
	switch {
	case p.outage:
		return http.StatusServiceUnavailable, "", nil
	case p.client == "app" && (id != "app" || secret != "secret-"+oauthSentinel), p.client != "app" && r.PostFormValue("client_id") != p.client:
		return http.StatusUnauthorized, `{"error":"invalid_client","error_description":"` + secret + `"}`, nil
	case r.PostFormValue("resource") != p.URL,
		grant == "refresh_token" && r.PostFormValue("refresh_token") != p.refresh,
		grant == "authorization_code" && (base64.RawURLEncoding.EncodeToString(challenge[:]) != p.consent.Get("code_challenge") ||
			r.PostFormValue("redirect_uri") != p.consent.Get("redirect_uri")):
		return http.StatusBadRequest, `{"error":"invalid_grant","error_description":"` + r.PostFormValue("refresh_token") + `"}`, nil
	}
	p.serial++
	p.access, p.refresh = fmt.Sprintf("access-%s-%d", oauthSentinel, p.serial), fmt.Sprintf("refresh-%s-%d", oauthSentinel, p.serial)
	if p.noRefresh {
		p.refresh = ""
	}
	if grant == "refresh_token" {
		stall, p.stall = p.stall, nil
	}
	return http.StatusOK, fmt.Sprintf(`{"access_token":%q,"refresh_token":%q,"token_type":"bearer","expires_in":3600}`, p.access, p.refresh), stall
}

// browse opens a page as a person would, and returns where it ends.
func browse(t *testing.T, page string) (status int, address, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, page, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Request.URL.String(), string(content)
}

func giveConsent(t *testing.T, cli harness.CLI, server string, flags ...string) {
	t.Helper()
	attempt := harness.JSON[client.Authorization](cli, append([]string{"server", "authorize", server}, flags...)...)
	if status, _, text := browse(t, attempt.URL); status != http.StatusOK {
		t.Fatalf("consent ended in %d: %s", status, text)
	}
}
