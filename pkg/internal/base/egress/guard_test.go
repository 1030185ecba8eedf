package egress

import (
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func TestCheckURL(t *testing.T) {
	hosted, private := New(Rules{}), New(Rules{Private: true})
	for _, c := range []struct {
		guard     *Guard
		url, want string
	}{
		{hosted, "https://mcp.example.com", ""},
		{private, "http://localhost:3000", ""},
		{private, "http://nas.internal", ""},
		{New(Rules{Allow: mustAllow(t, "127.0.0.1")}), "http://localhost:3000", ""},
		{hosted, "http://mcp.example.com", "use https"},
		{hosted, "https://LOCALHOST.", "TOLLGATE_EGRESS_ALLOW"},
		{hosted, "https://[::1]:8443", "not public"},
		{private, "http://0.0.0.0:8000", "write 127.0.0.1"},
		{private, "http://[fe80::1]", "link-local"},
		{private, "ftp://example.com", "must start with"},
		{private, "example.com", "must start with"},
		{private, "https://", "no host"},
		{private, "https://example.com:70000", "port"},
		{private, "https://me:SECRET@example.com", "as a header"},
	} {
		u, err := url.Parse(c.url + "/SECRET?key=SECRET")
		if err != nil {
			t.Fatal(err)
		}
		switch err := c.guard.CheckURL(u); {
		case c.want == "" && err == nil:
		case c.want == "" || !problem.Invalid.Is(err) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET"):
			t.Errorf("%s: got %v, want %q", c.url, err, c.want)
		}
	}
}

// listen returns an unstarted loopback server and the count of its connections.
func listen(t *testing.T, h http.HandlerFunc) (*httptest.Server, *atomic.Int32) {
	t.Helper()
	s, conns := httptest.NewUnstartedServer(h), new(atomic.Int32)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			conns.Add(1)
		}
	}
	t.Cleanup(s.Close)
	return s, conns
}

func TestDialerJudgesTheAddressConnectedTo(t *testing.T) {
	s, conns := listen(t, func(http.ResponseWriter, *http.Request) {})
	s.Start()
	byName := strings.Replace(s.URL, "127.0.0.1", "localhost", 1)
	for _, rules := range []Rules{{}, {Allow: mustAllow(t, "10.0.0.0/8")}, {Private: true, RuntimeAPI: s.Listener.Addr().String()}} {
		for _, target := range []string{s.URL, byName, strings.Replace(byName, "http:", "https:", 1)} {
			if _, err := New(rules).Client().Get(target); !problem.Invalid.Is(err) {
				t.Errorf("%+v, %s: got %v, want a refusal", rules, target, err)
			}
		}
	}
	client := New(Rules{Allow: mustAllow(t, "127.0.0.1")}).Client()
	defer client.CloseIdleConnections()
	for range 3 {
		res, err := client.Get(byName)
		if err != nil {
			t.Fatal(err)
		}
		res.Body.Close()
	}
	if n := conns.Load(); n != 1 {
		t.Errorf("the server saw %d connections, want the one that was allowed and pooled", n)
	}
}

func TestTLSSpeaksHTTP2(t *testing.T) {
	s, _ := listen(t, func(http.ResponseWriter, *http.Request) {})
	s.EnableHTTP2 = true
	s.StartTLS()
	g := New(Rules{Private: true})
	g.secure.TLSClientConfig.RootCAs = x509.NewCertPool()
	g.secure.TLSClientConfig.RootCAs.AddCert(s.Certificate())
	res, err := g.Client().Get(s.URL)
	if err != nil || res.ProtoMajor != 2 {
		t.Fatalf("got %v, %v; want HTTP/2", res, err)
	}
	res.Body.Close()
}

func TestClientFollowsNoRedirect(t *testing.T) {
	s, _ := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	})
	s.Start()
	res, err := New(Rules{Private: true}).Client().Get(s.URL)
	if err != nil || res.StatusCode != http.StatusTemporaryRedirect {
		t.Fatalf("got %v, %v; want the redirect itself", res, err)
	}
	res.Body.Close()
}
