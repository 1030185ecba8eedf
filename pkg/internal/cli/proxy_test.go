package cli_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress/proxytest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/cli/demo"
)

// behindProxy returns a shell whose NOTES only the proxy can reach. Its host has a label
// too long for DNS, so no resolver is ever asked for it.
func behindProxy(t *testing.T) (*shell, *proxytest.Proxy) {
	t.Helper()
	s, handler := newShell(t), demo.Handler()
	notes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host = "localhost" // On loopback the sample server answers to no other name.
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(notes.Close)
	proxy := proxytest.New(t, notes.Listener.Addr().String())
	s.env["NOTES"] = "http://" + strings.Repeat("x", 64) + ".vendor.test"
	s.env["HTTP_PROXY"], s.env["HTTPS_PROXY"], s.env["TOLLGATE_PROXY_NAMES"] = proxy.Setting(), proxy.Setting(), "vendor.test"
	return s, proxy
}

func TestATenantReachesOnlyListedNamesThroughTheProxy(t *testing.T) {
	s, proxy := behindProxy(t)
	s.serve("data")
	s.env["UNLISTED"] = "https://" + strings.Repeat("x", 64) + ".inner.test"
	s.expect(step{line: "tenant create acme", stdout: "acme"})
	s.env["TOLLGATE_TENANT"] = "acme"
	s.call(s.guardNotes(), "list_sessions", "{}", `"result"`)
	s.expect(
		step{line: "scan --server notes", stdout: "list_sessions"},
		step{line: "server update notes --url $UNLISTED", stdout: "changed url"},
	)
	s.call(jsonOf[client.GrantKey](s, "grant create notes other --policy main"), "list_sessions", "{}", "list it in TOLLGATE_PROXY_NAMES). The tool did not run.")
	if asked := slices.Compact(proxy.Asked()); len(asked) != 1 || "http://"+asked[0] != s.env["NOTES"]+":80" {
		t.Errorf("the proxy was asked for %v", asked)
	}
}

func TestScanGoesThroughTheProxy(t *testing.T) {
	s, _ := behindProxy(t)
	s.expect(step{line: "scan $NOTES", stdout: "list_sessions"})
}
