package relay

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// What is left of a response is read within these bounds, which is cheaper than
// a new connection.
const (
	drainTime  = 25 * time.Millisecond
	drainBytes = 64 << 10
)

var errEncoding = errors.New("a content encoding that was not offered")

// upstreamBody knows whether a response has been read to its end. The zero value
// is no response.
type upstreamBody struct {
	io.ReadCloser
	ended bool
}

func (b *upstreamBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.ended = b.ended || err != nil
	return n, err
}

func (b *upstreamBody) discard() { _, _ = io.CopyN(io.Discard, b, drainBytes) }

func (b *upstreamBody) close() {
	if b.ReadCloser != nil {
		_ = b.Close()
	}
	*b = upstreamBody{}
}

// release lets go of the upstream once the client has been answered.
func (x *exchange) release(cancel context.CancelFunc) {
	if x.body.ReadCloser != nil && !x.body.ended && x.outcome.Class != Broken && x.flush() == nil {
		timer := time.AfterFunc(drainTime, cancel)
		x.body.discard()
		timer.Stop()
	}
	x.body.close()
}

func (x *exchange) flush() error {
	if err := http.NewResponseController(x.w).Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return fmt.Errorf("flushing to the client: %w", err)
	}
	return nil
}

// decoded returns the body of res without its content encoding, and its size or -1.
func (x *exchange) decoded(res *http.Response) (io.Reader, int64, error) {
	switch strings.ToLower(strings.Join(res.Header["Content-Encoding"], ",")) {
	case "", "identity":
		return &x.body, res.ContentLength, nil
	case "gzip", "x-gzip":
		r, err := gzip.NewReader(&x.body)
		return r, -1, err
	}
	return nil, 0, errEncoding
}

// readReply reads a whole body as one message, whatever type it claims to be.
func (x *exchange) readReply(res *http.Response, limit int) (mcp.Reply, error) {
	r, size, err := x.decoded(res)
	if err != nil {
		return mcp.Reply{}, err
	}
	data, err := mcp.ReadAll(r, size, limit)
	if err != nil {
		return mcp.Reply{}, err
	}
	return mcp.ParseReply(data)
}
