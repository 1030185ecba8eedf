package serve

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/pkg/internal/gateway"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// smallBody is what any request may hold without asking.
	smallBody = mcp.SmallRequestBytes
	// The larger bodies of requests in flight total at most these. Senders
	// without a valid key or token have a room of their own, so that they cannot
	// keep the others waiting.
	knownRoom    = 16 * mcp.MaxRequestBytes
	strangerRoom = 2 * mcp.MaxRequestBytes
	// roomTime is how long a request waits for room, out of its bodyTime.
	roomTime = 15 * time.Second
)

// bodies bounds the memory that requests' bodies take together. A body is held
// until its request ends, so that is how long it keeps its room.
type bodies struct {
	next             http.Handler
	isKnown          func(*http.Request) bool
	known, strangers *semaphore.Weighted
}

func boundBodies(next http.Handler, isKnown func(*http.Request) bool) http.Handler {
	return bodies{next, isKnown, semaphore.NewWeighted(knownRoom), semaphore.NewWeighted(strangerRoom)}
}

func (b bodies) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r, size := sized(r)
	if size <= smallBody {
		b.next.ServeHTTP(w, r)
		return
	}
	room := b.strangers
	if b.isKnown(r) {
		room = b.known
	}
	waiting, cancel := context.WithTimeout(r.Context(), roomTime)
	defer cancel()
	if room.Acquire(waiting, size) != nil {
		noRoom(w, r)
		return
	}
	defer room.Release(size)
	b.next.ServeHTTP(w, r)
}

// sized returns the most that a handler will hold of r's body. Where no length
// is announced, it reads far enough to tell a small body.
func sized(r *http.Request) (*http.Request, int64) {
	if r.ContentLength >= 0 {
		return r, min(r.ContentLength, mcp.MaxRequestBytes)
	}
	var rest io.Reader = r.Body
	start, err := io.ReadAll(io.LimitReader(rest, smallBody+1))
	if err != nil {
		rest = failedReader{err}
	}
	r = r.WithContext(r.Context())
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), rest))
	if len(start) <= smallBody {
		return r, int64(len(start))
	}
	return r, mcp.MaxRequestBytes
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

func noRoom(w http.ResponseWriter, r *http.Request) {
	const text = "The gateway is busy with other large requests, so nothing was run. Retry in a few seconds."
	// A client that is still sending would see a broken connection, not the answer.
	_, _ = io.CopyN(io.Discard, r.Body, mcp.MaxRequestBytes+1)
	w.Header().Set("Retry-After", "5")
	if !strings.HasPrefix(r.URL.Path, gateway.Prefix) {
		http.Error(w, text, http.StatusServiceUnavailable)
		return
	}
	(&mcp.Refusal{Status: http.StatusServiceUnavailable, Code: mcp.CodeUnavailable, Message: text}).Write(w)
}
