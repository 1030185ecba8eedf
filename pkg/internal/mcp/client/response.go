package client

import (
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// drainBytes is how much of a body is worth reading to keep its connection.
const drainBytes = 64 << 10

var errEncoding = errors.New("a content encoding that was not offered")

// Head is a response without its body.
type Head struct {
	Status int
	Header http.Header
	TLS    *tls.ConnectionState
}

// OK reports whether the status is a 2xx.
func (h Head) OK() bool { return h.Status/100 == 2 }

// IsStream reports whether the body is a stream of events.
func (h Head) IsStream() bool { return mcp.MediaType(h.Header.Get("Content-Type")) == mcp.TypeSSE }

// Response is a server's response. The zero value is none, and can be closed.
type Response struct {
	Head
	// Multiplexed is set where the transport reads the body whether or not anyone asks.
	Multiplexed bool

	size int64
	body body
}

// body knows whether it has been read to its end.
type body struct {
	io.ReadCloser
	unread bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.unread = b.unread && err == nil
	return n, err
}

func newResponse(res *http.Response) Response {
	return Response{
		Head: Head{res.StatusCode, res.Header, res.TLS}, Multiplexed: res.ProtoMajor > 1,
		size: res.ContentLength, body: body{res.Body, res.Body != http.NoBody},
	}
}

// Body returns the body without its content encoding.
func (r *Response) Body() (io.Reader, error) {
	switch strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")) {
	case "", "identity":
		return &r.body, nil
	case "gzip", "x-gzip":
		r.size = -1
		return gzip.NewReader(&r.body)
	}
	return nil, errEncoding
}

// Events is Body for a response that has to be an event stream.
func (r *Response) Events() (io.Reader, error) {
	if r.Status != http.StatusOK || !r.IsStream() {
		return nil, fmt.Errorf("HTTP %d and no event stream", r.Status)
	}
	return r.Body()
}

// Size returns the length of what Body has returned, or -1 if that is not known.
func (r *Response) Size() int64 { return r.size }

// Unread reports whether closing the response now would cost its connection.
func (r *Response) Unread() bool { return r.body.unread }

// Drain reads a short rest of the body, which is cheaper than a new connection.
func (r *Response) Drain() { discard(&r.body) }

func discard(body io.Reader) { _, _ = io.CopyN(io.Discard, body, drainBytes) }

// Close lets go of the response.
func (r *Response) Close() {
	if r.body.ReadCloser != nil {
		_ = r.body.Close()
	}
	*r = Response{}
}
