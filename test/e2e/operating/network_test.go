package operating_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// unresolvable has a label too long for DNS, so no resolver is ever asked for it.
func unresolvable() string { return "https://" + strings.Repeat("x", 64) + ".test" }

// refusingProxy returns a value for HTTPS_PROXY, and the count of the proxy's requests.
func refusingProxy(t *testing.T) (string, *atomic.Int64) {
	var asked atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	return strings.Replace(proxy.URL, "//", "//me:PROXY-SECRET@", 1), &asked
}

func TestOnlyServeGoesThroughAProxy(t *testing.T) {
	t.Parallel()
	proxy, _ := refusingProxy(t)
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		want := "(the proxy in HTTPS_PROXY refused the connection (HTTP 403); have the host allowed there). The tool did not run."
		if d.Process() == nil {
			want = "(its host name does not resolve). The tool did not run."
		}
		reply := d.Guard("notes", unresolvable(), notesPolicy).Call("read", "{}").String()
		if !strings.Contains(reply, want) || strings.Contains(reply+d.Log(), "PROXY-SECRET") {
			t.Errorf("got %s; want %s, and no password", reply, want)
		}
	}, harness.Env("HTTPS_PROXY", proxy), harness.Env("GODEBUG", "netdns=go"))
}

func TestTheCommandLineGoesThroughAProxy(t *testing.T) {
	t.Parallel()
	proxy, asked := refusingProxy(t)
	const refused = "the proxy in https_proxy refused the connection"
	cli := harness.NewCLI(t).With("https_proxy="+proxy, "GODEBUG=netdns=go", "TOLLGATE_URL="+unresolvable(), "TOLLGATE_TOKEN=token")
	cli.Fails(1, refused, "server", "list")
	if result := cli.Run("doctor"); !strings.Contains(result.Stdout, refused) {
		t.Errorf("doctor says %+v", result)
	}
	before := asked.Load()
	cli.With("NO_PROXY=.test").Fails(1, "no such host", "server", "list")
	cli.With("https_proxy=ftp://proxy.test").Fails(1, "https_proxy must be", "server", "list")
	cli.With("https_proxy=ftp://proxy.test").Fails(1, "https_proxy must be", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	if asked.Load() != before {
		t.Error("the proxy was asked although it does not apply")
	}
}

func TestAnExtensionsOriginCanBeListed(t *testing.T) {
	t.Parallel()
	const origin = "chrome-extension://abcdefghijklmnopabcdefghijklmnop"
	const list = origin + ",tauri://localhost"
	for _, d := range []*harness.Deployment{harness.Serve(t, harness.Env("TOLLGATE_ORIGINS", list)), harness.Stack(t, harness.Parameter("Origins", list))} {
		grant := d.Guard("notes", harness.NewUpstream(t, "read").URL, notesPolicy)
		const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read"}}`
		if reply := grant.Post(call, "Origin", origin); !reply.OK() || reply.Header.Get("Access-Control-Allow-Origin") != origin {
			t.Errorf("the extension got %s", reply)
		}
		if reply := grant.Post(call, "Origin", "null"); reply.Status != http.StatusForbidden {
			t.Errorf("null got %s", reply)
		}
	}
}
