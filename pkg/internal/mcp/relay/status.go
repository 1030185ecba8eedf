package relay

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// maxErrorBytes bounds the body of an HTTP error that is passed on.
const maxErrorBytes = 1 << 20

// unsuccessful handles a status outside 2xx. Only a JSON-RPC error is ever taken
// from such a body: error pages repeat URLs and credentials.
func (x *Exchange) unsuccessful() (Message, error) {
	status := x.response.Status
	if status/100 != 4 || declines(status) {
		return Message{}, x.statusFailure()
	}
	// Clients tell the upstream's era from such an error.
	if reply, err := x.readReply(maxErrorBytes); err == nil && reply.Failed {
		m := Message{Reply: reply}
		if x.hasOwnID() {
			m, err = x.answer(reply)
		}
		x.outcome.Class, m.Status = Rejected, status
		return m, err
	}
	if status == http.StatusNotFound && x.call.Session.ID != "" {
		return x.ownAnswer(Rejected, mcp.SessionLost()), nil
	}
	return Message{}, x.statusFailure()
}

func (x *Exchange) statusFailure() *failure {
	status := x.response.Status
	f := &failure{class: Rejected, what: fmt.Sprintf("answered HTTP %d", status), retryAfter: retryAfter(x.response.Header)}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		// Relayed, these would start the client's OAuth against the wrong party.
		f.what = fmt.Sprintf("did not accept the gateway's credentials (HTTP %d)", status)
		f.advice = cmp.Or(x.call.Upstream.refused(status, x.response.Header), "Retrying will not help; the gateway's administrator must check the server's credentials.")
	case status == http.StatusTooManyRequests:
		f.what, f.advice = "is limiting requests (HTTP 429)", "Retry later."
	case status >= 500:
		f.class, f.what = ServerError, fmt.Sprintf("failed with HTTP %d", status)
	case status < 400:
		f.class, f.advice = Broken, "The gateway follows only a few 307 or 308 redirects on one origin; its administrator must set the server's final URL."
	default:
		f.status = status
	}
	if f.retryAfter > 0 && (status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable) {
		f.advice = fmt.Sprintf("It asks for %d s before a retry.", f.retryAfter)
	}
	return f
}

// retryAfter returns the header's seconds, or 0. A date is measured against the
// upstream's own clock.
func retryAfter(h http.Header) int {
	value := h.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil {
		return max(seconds, 0)
	}
	at, errAt := http.ParseTime(value)
	now, errNow := http.ParseTime(h.Get("Date"))
	if errAt != nil || errNow != nil {
		return 0
	}
	return max(int(at.Sub(now)/time.Second), 0)
}
