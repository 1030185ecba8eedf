package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	socks "golang.org/x/net/proxy"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

// tunnel returns a connection through the proxy to target, which is a host and a port.
// Plain HTTP is tunnelled too: a proxy that forwards it picks the address itself, and
// its errors cannot be told from those of a server that has run the call.
func (p proxy) tunnel(ctx context.Context, target string) (net.Conn, error) {
	open := p.connect
	if strings.HasPrefix(p.url.Scheme, "socks") {
		open = p.connectBySOCKS
	}
	conn, err := open(ctx, target)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil, problem.Upstream.Is(err):
		return conn, err
	case ctx.Err() != nil:
		return nil, p.failure("did not connect in time")
	case untrusted:
		return nil, p.failure("has a TLS certificate that is not trusted")
	case unresolved:
		return nil, p.failure("has a host name that does not resolve")
	}
	return nil, p.failure("could not be reached, or made no connection")
}

func (p proxy) failure(format string, args ...any) error {
	return problem.Upstream.Errorf("the proxy in "+p.variable+" "+format, args...)
}

// refusal returns nil for a status that opens a tunnel to target. It quotes nothing of the proxy's.
func (p proxy) refusal(status int, target string) error {
	host, port, _ := net.SplitHostPort(target) // It was dialled as one.
	advice := "have the host allowed there"
	switch {
	case status/100 == 2:
		return nil
	case status == http.StatusProxyAuthRequired:
		return p.failure("wants a user name and password that it accepts (HTTP %d); they go in that variable's URL", status)
	case status >= http.StatusInternalServerError:
		return p.failure("could not connect to the server (HTTP %d); one inside the network may belong in NO_PROXY", status)
	case port != "443":
		advice = "many open tunnels only to port 443, so list the server in NO_PROXY or have CONNECT to its port allowed"
	case net.ParseIP(host) != nil:
		advice = "it was asked for an IP address, so if it takes only names, use a name that is listed in TOLLGATE_PROXY_NAMES"
	}
	return p.failure("refused the connection (HTTP %d); %s", status, advice)
}

func (p proxy) connect(ctx context.Context, target string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if p.url.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", p.url.Host)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = p.askForTunnel(conn, target)
	if !keep() {
		return nil, ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (p proxy) askForTunnel(conn net.Conn, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: target}, Header: http.Header{"User-Agent": {"tollgate"}}}
	if user := p.url.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The reader takes nothing of the server's, which does not speak first.
	answer, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeader)), request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return err
	}
	return p.refusal(answer.StatusCode, target)
}

func (p proxy) connectBySOCKS(ctx context.Context, target string) (net.Conn, error) {
	dialer, err := socks.FromURL(p.url, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", target) //nolint:forcetypeassert // A SOCKS dialer is one.
}
