package web_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

const passedGuard = http.StatusTeapot

func throughGuard(site web.Site, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	site.Guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(passedGuard) })).ServeHTTP(w, r)
	return w
}

func TestGuardChecksOriginAndHost(t *testing.T) {
	local := web.Site{Loopback: true, Origins: []string{"https://app.example"}}
	proxied := web.Site{Loopback: true, PublicURL: "https://gate.example/prod"}
	for _, c := range []struct {
		site    web.Site
		host    string
		origins []string
		want    int
		cors    bool
	}{
		{site: local, host: "127.0.0.1:8420", want: passedGuard},
		{site: local, host: "[::1]:8420", want: passedGuard},
		{site: local, host: "LocalHost:8420", origins: []string{"http://localhost:8420"}, want: passedGuard},
		{site: local, host: "localhost:8420", origins: []string{"https://app.example"}, want: passedGuard, cors: true},
		{site: local, host: "localhost:8420", origins: []string{"http://localhost:3000"}, want: 403},
		{site: local, host: "localhost:8420", origins: []string{"https://app.example.evil.test"}, want: 403},
		{site: local, host: "localhost:8420", origins: []string{"https://app.example", "https://evil.test"}, want: 403},
		{site: local, host: "localhost:8420", origins: []string{"null"}, want: 403},
		{site: local, host: "localhost:8420", origins: []string{""}, want: 403},
		{site: local, host: "evil.test:8420", origins: []string{"http://evil.test:8420"}, want: 403},
		{site: local, host: "localhost.evil.test", want: 403},
		{site: local, host: "", want: 403},
		{site: proxied, host: "gate.example", origins: []string{"https://gate.example"}, want: passedGuard},
		{site: proxied, host: "127.0.0.1:8420", origins: []string{"https://GATE.example:443"}, want: passedGuard},
		{site: proxied, host: "other.example", want: 403},
		{site: web.Site{}, host: "any.example", want: passedGuard},
	} {
		r := httptest.NewRequest(http.MethodPost, "/mcp/x", nil)
		r.Host, r.Header["Origin"] = c.host, c.origins
		w := throughGuard(c.site, r)
		if cors := w.Header().Get("Access-Control-Allow-Origin") != ""; w.Code != c.want || cors != c.cors {
			t.Errorf("%+v: got %d, CORS %t", c, w.Code, cors)
		}
		if w.Code == http.StatusForbidden && !json.Valid(w.Body.Bytes()) {
			t.Errorf("%+v: the refusal is not JSON: %s", c, w.Body)
		}
	}
}

func TestAnOriginOfAnySchemeCanBeListed(t *testing.T) {
	listing := func(list string) (web.Site, error) {
		return web.SiteFromEnv(func(name string) string { return map[string]string{"TOLLGATE_ORIGINS": list}[name] })
	}
	origins := []string{
		"chrome-extension://abcdefghijklmnopabcdefghijklmnop", "moz-extension://0f8fad5b-d9cb-469f-a165-70867728950e",
		"safari-web-extension://0F8FAD5B-D9CB-469F-A165-70867728950E", "vscode-webview://1a2b3c", "tauri://localhost", "app://obsidian.md",
	}
	site, err := listing(strings.Join(origins, "/, "))
	if err != nil {
		t.Fatal(err)
	}
	for _, origin := range origins {
		r := httptest.NewRequest(http.MethodOptions, "/mcp/x", nil)
		r.Header = http.Header{"Origin": {origin}, "Access-Control-Request-Method": {"GET"}, "Access-Control-Request-Headers": {"last-event-id"}}
		if h := throughGuard(site, r).Header(); h.Get("Access-Control-Allow-Origin") != origin ||
			!strings.Contains(h.Get("Access-Control-Allow-Methods"), "GET") || h.Get("Access-Control-Allow-Headers") != "last-event-id" {
			t.Errorf("%s got %v", origin, h)
		}
	}
	for _, origin := range []string{"null", "", "chrome-extension://other", "http://localhost", "tauri://localhost:1", "moz-extension://"} {
		r := httptest.NewRequest(http.MethodPost, "/mcp/x", nil)
		r.Header.Set("Origin", origin)
		if w := throughGuard(site, r); w.Code != http.StatusForbidden {
			t.Errorf("%q got %d", origin, w.Code)
		}
	}
	for _, list := range []string{"null", "*", "file://", "file://host", "moz-extension://", "moz-extension://*", "tauri://localhost/page", "//host", "localhost:3000"} {
		if _, err := listing(list); err == nil {
			t.Errorf("%s can be listed", list)
		}
	}
}

func TestGuardAnswersPreflight(t *testing.T) {
	r := httptest.NewRequest(http.MethodOptions, "/mcp/x", nil)
	r.Header.Set("Origin", "https://app.example")
	r.Header.Set("Access-Control-Request-Method", "POST")
	r.Header.Set("Access-Control-Request-Headers", "authorization,mcp-param-region")
	w := throughGuard(web.Site{Origins: []string{"https://app.example"}}, r)
	if h := w.Header(); w.Code != http.StatusNoContent || h.Get("Access-Control-Allow-Headers") != "authorization,mcp-param-region" ||
		!strings.Contains(h.Get("Access-Control-Allow-Methods"), "DELETE") || h.Get("Access-Control-Allow-Credentials") != "" {
		t.Errorf("got %d %v", w.Code, h)
	}
	if w := throughGuard(web.Site{}, r); w.Code != http.StatusForbidden {
		t.Errorf("an unlisted origin's preflight got %d", w.Code)
	}
}
