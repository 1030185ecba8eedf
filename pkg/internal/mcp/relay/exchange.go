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

// response is an upstream's response, which knows whether it has been read to
// its end. The zero value is none.
type response struct {
	status int
	header http.Header
	size   int64
	body   io.ReadCloser
	ended  bool
}

func (r *response) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.ended = r.ended || err != nil
	return n, err
}

func (r *response) isStream() bool { return mcp.MediaType(r.header.Get("Content-Type")) == mcp.TypeSSE }

func (r *response) discard() { _, _ = io.CopyN(io.Discard, r, drainBytes) }

func (r *response) close() {
	if r.body != nil {
		_ = r.body.Close()
	}
	*r = response{}
}

// release lets go of the upstream once the client has been answered.
func (x *exchange) release(cancel context.CancelFunc) {
	if x.res.body != nil && !x.res.ended && x.outcome.Class != Broken && x.flush() == nil {
		timer := time.AfterFunc(drainTime, cancel)
		x.res.discard()
		timer.Stop()
	}
	x.res.close()
}

func (x *exchange) flush() error {
	if err := http.NewResponseController(x.w).Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return fmt.Errorf("flushing to the client: %w", err)
	}
	return nil
}

// decoded returns the body without its content encoding, and its size or -1.
func (r *response) decoded() (io.Reader, int64, error) {
	switch strings.ToLower(strings.Join(r.header["Content-Encoding"], ",")) {
	case "", "identity":
		return r, r.size, nil
	case "gzip", "x-gzip":
		unpacked, err := gzip.NewReader(r)
		return unpacked, -1, err
	}
	return nil, 0, errEncoding
}

// readReply reads a whole body as one message, whatever type it claims to be.
func (r *response) readReply(limit int) (mcp.Reply, error) {
	body, size, err := r.decoded()
	if err != nil {
		return mcp.Reply{}, err
	}
	data, err := mcp.ReadAll(body, size, limit)
	if err != nil {
		return mcp.Reply{}, err
	}
	return mcp.ParseReply(data)
}
