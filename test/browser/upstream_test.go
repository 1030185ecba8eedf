package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// lockedShop is a shop that wants a header, and is its own OAuth provider.
type lockedShop struct {
	*harness.Upstream
	URL string
	// wanted holds the headers that let a request in, each as "Name: value".
	wanted atomic.Pointer[[]string]
}

const shopToken = "Authorization: Bearer issued"

func newLockedShop(t *testing.T, wanted ...string) *lockedShop {
	s := &lockedShop{Upstream: newShop(t)}
	s.wants(wanted...)
	inner, err := url.Parse(s.Upstream.URL)
	if err != nil {
		t.Fatal(err)
	}
	mux, proxy := http.NewServeMux(), &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = inner, inner.Host }}
	for path, answer := range map[string]string{
		"/.well-known/oauth-authorization-server": `{"issuer":"ORIGIN","authorization_endpoint":"ORIGIN/consent","token_endpoint":"ORIGIN/token","registration_endpoint":"ORIGIN/register"}`,
		"/register": `{"client_id":"registered"}`,
		"/token":    `{"access_token":"issued","refresh_token":"r","expires_in":3600}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(answer, "ORIGIN", "http://"+r.Host))
		})
	}
	mux.HandleFunc("/consent", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"state": {r.FormValue("state")}, "code": {r.FormValue("code")}, "error": {"access_denied"}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		for _, header := range *s.wanted.Load() {
			if name, value, _ := strings.Cut(header, ": "); r.Header.Get(name) == value {
				proxy.ServeHTTP(w, r)
				return
			}
		}
		w.WriteHeader(http.StatusUnauthorized)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/mcp"
	return s
}

func (s *lockedShop) wants(headers ...string) { s.wanted.Store(&headers) }

// consentLink returns where a page's button for giving consent leads.
func consentLink(page *document) string {
	page.t.Helper()
	for _, link := range elements(page.tree, "a") {
		if textOf(link) == "Open the consent page" {
			return attr(link, "href")
		}
	}
	page.t.Fatalf("the page has no consent link: %s", page.text())
	return ""
}

// nextCall checks whether an agent's next call of a tool runs.
func nextCall(t *testing.T, agent harness.Grant, tool string, runs bool) {
	t.Helper()
	if reply := agent.Call(tool, ""); reply.OK() != runs {
		t.Fatalf("a call of %s should run: %t, and got %s", tool, runs, reply)
	}
}

// omits checks that a page says none of these.
func omits(page *document, texts ...string) *document {
	page.t.Helper()
	for _, text := range texts {
		if strings.Contains(page.text(), text) {
			page.t.Fatalf("%s says %q: %s", page.Request.URL, text, page.text())
		}
	}
	return page
}
