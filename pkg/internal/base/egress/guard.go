package egress

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

const (
	connectTimeout = 10 * time.Second
	clientTimeout  = 15 * time.Second
	maxHeader      = 64 << 10
	// idleTimeout is under the five seconds after which Node and uvicorn close
	// an idle connection. A call that met such a close would be lost, because
	// calls are never resent.
	idleTimeout = 4 * time.Second
)

// ReadAhead is how much of a response over HTTP/2 is held in memory before it is read.
const ReadAhead = 256 << 10

// Guard connects under one set of [Rules]. It pools connections, so keep one
// for the life of the process.
type Guard struct {
	rules         Rules
	plain, secure *http.Transport
	lookup        func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// New returns a Guard for the rules.
func New(rules Rules) *Guard {
	g := &Guard{rules: rules, lookup: net.DefaultResolver.LookupNetIP}
	g.plain, g.secure = g.newTransport("http"), g.newTransport("https")
	return g
}

func (g *Guard) newTransport(scheme string) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return g.dial(ctx, &url.URL{Scheme: scheme, Host: address})
		},
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: ReadAhead},
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout:    connectTimeout,
		DisableCompression:     true,
		MaxIdleConns:           1024,
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeader,
	}
}

// CheckURL refuses early what can be told from the URL alone. It resolves no
// name: passing it does not mean that a connection will be allowed.
func (g *Guard) CheckURL(u *url.URL) error {
	port, err := portOf(u)
	if err != nil {
		return err
	}
	host, plain := strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), u.Scheme == "http"
	switch {
	case host == "":
		return problem.Invalid.Errorf("the URL has no host; write it as https://host/path")
	case u.User != nil:
		return problem.Invalid.Errorf("the URL holds a user name or password; give credentials as a header instead")
	}
	if _, proxied := g.rules.Proxies.choose(u); proxied && g.proxyMayResolve(u) {
		return nil
	}
	if err := g.checkHost(host, port, plain); err != nil {
		return problem.Invalid.Errorf("%q cannot be called: %v", u.Host, err)
	}
	return nil
}

func (g *Guard) checkHost(host string, port uint16, plain bool) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return g.rules.check(netip.AddrPortFrom(addr, port), plain)
	}
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		if g.rules.check(netip.AddrPortFrom(netip.IPv6Loopback(), port), plain) == nil {
			return nil
		}
		return g.checkHost("127.0.0.1", port, plain)
	}
	if plain && !g.rules.Private && len(g.rules.Allow) == 0 {
		return problem.Invalid.Errorf("plain HTTP is allowed only to the ranges in TOLLGATE_EGRESS_ALLOW; use https")
	}
	return nil
}

func portOf(u *url.URL) (uint16, error) {
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return 0, problem.Invalid.Errorf("the URL must start with https:// or http://")
	case u.Port() == "" && u.Scheme == "http":
		return 80, nil
	case u.Port() == "":
		return 443, nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil || port == 0 {
		return 0, problem.Invalid.Errorf("the URL's port must be from 1 to 65535")
	}
	return uint16(port), nil
}

// Transport returns the pooled transport. It neither asks for compression nor
// undoes it.
func (g *Guard) Transport() http.RoundTripper { return transport{g} }

// Client returns a client for short exchanges such as OAuth and webhooks. It
// follows no redirect, because that would carry a secret or a signed body to
// an address that nobody chose.
func (g *Guard) Client() *http.Client {
	return &http.Client{
		Transport:     g.Transport(),
		Timeout:       clientTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// transport keeps a pool for each scheme, so that the dialer knows whether TLS
// will follow.
type transport struct{ guard *Guard }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" {
		return t.guard.secure.RoundTrip(r)
	}
	return t.guard.plain.RoundTrip(r)
}

func (t transport) CloseIdleConnections() {
	t.guard.plain.CloseIdleConnections()
	t.guard.secure.CloseIdleConnections()
}
