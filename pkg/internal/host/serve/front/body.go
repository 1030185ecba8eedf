package front

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// maxDiscarded is how much of a refused body is read, so that its sender gets to the answer.
const maxDiscarded = 256 << 20

// body is a request's body, which knows whether anyone has read it to its end.
type body struct {
	// ahead is what mostHeld has read, and the handler has not.
	ahead bytes.Buffer
	rest  io.Reader
	// size is the announced length, or -1.
	size int64
	read int64
	// ended is io.EOF or the error that ended rest.
	ended error
	// awaitsConsent is set while the client holds the body back for a "100 Continue".
	awaitsConsent bool
	// account, unless nil, holds room for the most that the body could be.
	account *budget.Account
}

func watchBody(r *http.Request) *body {
	return &body{rest: r.Body, size: r.ContentLength, awaitsConsent: strings.EqualFold(r.Header.Get("Expect"), "100-continue")}
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.ahead.Len() > 0 {
		return b.ahead.Read(p)
	}
	b.ahead = bytes.Buffer{}
	if b.ended != nil {
		return 0, b.ended
	}
	b.awaitsConsent = false
	n, b.ended = b.rest.Read(p)
	b.read += int64(n)
	if b.ended != nil && b.account != nil {
		b.account.KeepBody(2 * b.read) // A buffer for an unknown length grows by doubling.
	}
	return n, b.ended
}

// Close leaves the rest to discardRest.
func (*body) Close() error { return nil }

// mostHeld returns the most that a handler will hold of the body. Where no length is
// announced, it reads far enough to tell a small body.
func (b *body) mostHeld() int64 {
	if b.size >= 0 {
		return min(b.size, mcp.MaxRequestBytes)
	}
	start, _ := io.ReadAll(io.LimitReader(b, mcp.SmallRequestBytes+1)) // The handler gets the error.
	b.ahead = *bytes.NewBuffer(start)
	if len(start) > mcp.SmallRequestBytes {
		return mcp.MaxRequestBytes
	}
	return int64(len(start))
}

// unread reports whether the client is sending more than has been read.
func (b *body) unread() bool { return b.ended == nil && b.read != b.size && !b.awaitsConsent }

// discardRest sends the answer, and reads what is left of the body. Many clients read
// no answer until they have sent all, and would otherwise see only a broken connection.
func (b *body) discardRest(w http.ResponseWriter) {
	b.ahead = bytes.Buffer{}
	if http.NewResponseController(w).Flush() == nil {
		_, _ = io.CopyN(io.Discard, b, maxDiscarded)
	}
}
