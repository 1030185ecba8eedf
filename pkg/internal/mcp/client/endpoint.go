// Package client is Tollgate's one MCP client, for both eras of Streamable HTTP and for
// the older HTTP+SSE transport.
//
// An [Endpoint] sends requests, a [Stream] reads the messages of an answer, a
// [Conn] adds a session to an endpoint, and a [Peer] makes the handshake and
// Tollgate's own requests over a Conn or any other [Sender]. A request is sent
// once, credentials never leave the endpoint's origin, and no message is read
// past [mcp.MaxReplyBytes]. Errors may quote the server's address.
package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const maxRedirects = 3

// Endpoint is where a server is reached. Nothing here changes its URL or Header.
type Endpoint struct {
	URL *url.URL
	// Header holds the credentials, under canonical keys.
	Header http.Header
	// Transport must not follow redirects.
	Transport http.RoundTripper
	// NoRedirects refuses even the 307 and 308 redirects that stay on the origin.
	NoRedirects bool
	// Harmless lets the transport repeat a request on a connection that has gone
	// stale. It must not be set where a tool may be called.
	Harmless bool
	// SSEFirst tries the HTTP+SSE transport before Streamable HTTP, and not only after it.
	SSEFirst bool
}

// SendError is a request that got no response.
type SendError struct {
	// Left is false only if the request certainly did not reach the server: the
	// transport said so with [mcp.ErrNotSent], or got no connection.
	Left bool
	Err  error
}

func (e *SendError) Error() string { return e.Err.Error() }
func (e *SendError) Unwrap() error { return e.Err }

// NewHeader returns what every request in a session carries, or with the zero
// Session, every request outside one.
func (e Endpoint) NewHeader(session Session) http.Header {
	// The values are cut from one array to save allocations.
	values := []string{"tollgate", mcp.TypeJSON + ", " + mcp.TypeSSE, "gzip", mcp.TypeJSON, session.ID}
	h := make(http.Header, 8)
	h["User-Agent"] = values[0:1:1]
	maps.Copy(h, e.Header)
	h["Accept"], h["Accept-Encoding"], h["Content-Type"] = values[1:2:2], values[2:3:3], values[3:4:4]
	if session.ID != "" {
		h[mcp.HeaderSession] = values[4:5:5]
	}
	if session.Version != "" {
		h.Set(mcp.HeaderVersion, mcp.HeaderValue(session.Version))
	}
	if session.Cookie != "" {
		addCookies(h, session.Cookie)
	}
	return h
}

// Listen asks for an event stream that lasts. It is Send, but for the method.
func (e Endpoint) Listen(ctx context.Context, header http.Header) (Response, error) {
	// A compressor in front of the server would hold events back until it has enough.
	header["Accept"], header["Accept-Encoding"] = []string{mcp.TypeSSE}, []string{"identity"}
	return e.Send(ctx, http.MethodGet, header, nil)
}

// Send makes one request, whose response must be closed. It fails with a [*SendError].
func (e Endpoint) Send(ctx context.Context, method string, header http.Header, body []byte) (Response, error) {
	if err := ctx.Err(); err != nil {
		return Response{}, &SendError{Err: err}
	}
	if body == nil {
		delete(header, "Content-Type")
	}
	var conn struct {
		wanted, got atomic.Bool
		trace       httptrace.ClientTrace
	}
	conn.trace.GetConn = func(string) { conn.wanted.Store(true) }
	conn.trace.GotConn = func(httptrace.GotConnInfo) { conn.got.Store(true) }
	response, err := e.follow(httptrace.WithClientTrace(ctx, &conn.trace), method, header, body)
	if err != nil {
		neverLeft := errors.Is(err, mcp.ErrNotSent) || conn.wanted.Load() && !conn.got.Load()
		return Response{}, &SendError{Left: !neverLeft, Err: err}
	}
	return response, nil
}

// follow follows redirects by hand, because an http.Client does so only for a
// request that it may also repeat.
func (e Endpoint) follow(ctx context.Context, method string, header http.Header, body []byte) (Response, error) {
	target := e.URL
	for hops := 0; ; hops++ {
		res, err := e.Transport.RoundTrip(e.newRequest(ctx, method, target, header, body)) //nolint:bodyclose // The Response owns it.
		if err != nil {
			return Response{}, err
		}
		response := newResponse(res)
		target = redirect(target, res)
		if target == nil || hops == maxRedirects || e.NoRedirects {
			return response, nil
		}
		discard(res.Body)
		response.Close()
	}
}

func (e Endpoint) newRequest(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) *http.Request {
	r := http.Request{Method: method, URL: target, Host: target.Host, Header: header, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1}
	if body != nil {
		// net/http knows this very type, and sends it in one packet with the header.
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	if body != nil && e.Harmless {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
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
