package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const maxRedirects = 3

// sendCall sends the client's message, and notes whether it left.
func (x *exchange) sendCall(ctx context.Context) *failure {
	if err := ctx.Err(); err != nil {
		return unreachable(err)
	}
	var conn struct {
		wanted, got atomic.Bool
		trace       httptrace.ClientTrace
	}
	conn.trace.GetConn = func(string) { conn.wanted.Store(true) }
	conn.trace.GotConn = func(httptrace.GotConnInfo) { conn.got.Store(true) }
	method, body := http.MethodDelete, []byte(nil)
	if x.Message != nil {
		method, body = http.MethodPost, x.Message.Body
	}
	err := x.send(httptrace.WithClientTrace(ctx, &conn.trace), method, x.callHeader(), body)
	neverLeft := errors.Is(err, mcp.ErrNotSent) || conn.wanted.Load() && !conn.got.Load()
	x.outcome.Left = err == nil || !neverLeft
	switch {
	case err == nil:
		return nil
	case neverLeft:
		return unreachable(err)
	}
	return &failure{class: Broken, what: "broke off before it answered" + explain(err), cause: err}
}

// send makes one request and leaves its response in x.res. It
// follows redirects by hand, and never sets GetBody, because net/http would
// otherwise resend a call that may have arrived.
func (x *exchange) send(ctx context.Context, method string, header http.Header, body []byte) error {
	target := x.Upstream.URL
	for hops := 0; ; hops++ {
		x.res.close()
		res, err := x.Upstream.Transport.RoundTrip(newRequest(ctx, method, target, header, body)) //nolint:bodyclose // x.res owns it.
		if err != nil {
			return err
		}
		x.res = response{status: res.StatusCode, header: res.Header, size: res.ContentLength, body: res.Body, ended: res.Body == http.NoBody}
		if target = redirect(target, res); target == nil || hops == maxRedirects {
			return nil
		}
		x.res.discard()
	}
}

func newRequest(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) *http.Request {
	r := http.Request{Method: method, URL: target, Host: target.Host, Header: header, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1}
	if body != nil {
		// net/http knows this very type, and sends it in one packet with the header.
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return r.WithContext(ctx)
}

// redirect returns where res sends the same request, or nil if that is nowhere
// or another origin, which must not get the credentials.
func redirect(from *url.URL, res *http.Response) *url.URL {
	if res.StatusCode != http.StatusTemporaryRedirect && res.StatusCode != http.StatusPermanentRedirect {
		return nil
	}
	location := res.Header.Get("Location")
	to, err := from.Parse(location)
	if location == "" || err != nil || web.Origin(to) != web.Origin(from) {
		return nil
	}
	return to
}
