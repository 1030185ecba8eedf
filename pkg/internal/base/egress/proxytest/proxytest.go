// Package proxytest gives a test a proxy on loopback. Whatever it is asked for, it
// connects only to the one server that the test names.
package proxytest

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Password is the one that the proxy wants. Its URL holds it percent-encoded.
const Password = "PROXY-SECRET/@"

// Proxy opens tunnels by CONNECT.
type Proxy struct {
	*httptest.Server
	server string

	mu    sync.Mutex
	asked []string
}

// New returns a proxy whose tunnels all end at server, which is a host and a port.
func New(tb testing.TB, server string) *Proxy {
	tb.Helper()
	p := &Proxy{server: server}
	p.Server = httptest.NewServer(p)
	tb.Cleanup(p.Close)
	return p
}

// Setting returns the value for HTTPS_PROXY.
func (p *Proxy) Setting() string { return strings.Replace(p.URL, "//", "//me:PROXY-SECRET%2F%40@", 1) }

// Asked returns the targets of the requests so far.
func (p *Proxy) Asked() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.asked = append(p.asked, r.RequestURI)
	p.mu.Unlock()
	switch {
	case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+Password)):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method != http.MethodConnect:
		w.WriteHeader(http.StatusForbidden)
	default:
		p.tunnel(w, r)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := new(net.Dialer).DialContext(r.Context(), "tcp", p.server)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // The copying fails too.
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, server) // Either end may close.
	}()
	_, _ = io.Copy(server, client) // Either end may close.
}
