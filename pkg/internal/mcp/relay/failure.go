package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// failure is why the gateway answers in the upstream's place.
type failure struct {
	class Class
	// what completes "The server X …", and advice is whole sentences. The agent
	// reads both, so neither quotes the upstream.
	what, advice string
	// cause is for the log only. It is nil when the upstream's own answer is the
	// failure, which a deadline passing meanwhile does not change.
	cause error
	// status, if not 0, is the upstream's 4xx, which the client gets too.
	status     int
	retryAfter int
}

func unreachable(err error) *failure {
	return &failure{class: Unreachable, what: "could not be reached" + explain(err), advice: "Retry later.", cause: err}
}

func unreadable(err error) *failure {
	if errors.Is(err, mcp.ErrTooLarge) {
		return &failure{class: Broken, what: fmt.Sprintf("sent a message larger than %d MiB", mcp.MaxReplyBytes>>20), advice: "Ask for less at once.", cause: err}
	}
	return &failure{class: Broken, what: "sent an answer that is cut short or is not MCP", cause: err}
}

func withheld(step string, err error) *failure {
	return &failure{class: Withheld, what: "answered, but the gateway could not " + step, advice: "Retry in a few seconds.", cause: err}
}

func gone(err error) *failure {
	return &failure{class: Cancelled, what: "had not answered when the request was cancelled", cause: err}
}

// explain gives a transport's error in words that hold no address.
func explain(err error) string {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return " (" + p.Message + ")"
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return " (its host name does not resolve)"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return " (its TLS certificate is not trusted)"
	}
	return ""
}

// fail ends the exchange with an error that carries the request's id.
func (x *exchange) fail(ctx context.Context, f *failure) {
	switch {
	case f.cause == nil || ctx.Err() == nil:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		f = &failure{class: Timeout, what: "did not answer in time", cause: f.cause}
	default:
		f = gone(f.cause)
	}
	x.finish(f.class, x.logged(f))
	text := fmt.Sprintf("The server %q %s. %s", x.Upstream.Name, f.what, x.consequence())
	if f.advice != "" {
		text += " " + f.advice
	}
	details := mcp.Details{ID: x.RequestID, RetryAfterSeconds: f.retryAfter}
	if x.streaming {
		x.writeLast(mcp.ErrorMessage(x.Message.ID, mcp.CodeUpstream, text, details))
		return
	}
	x.Message.Fail(x.w, x.statusFor(f), mcp.CodeUpstream, text, details)
}

// consequence tells a model whether repeating the call is safe.
func (x *exchange) consequence() string {
	ran := x.outcome.Left && !x.outcome.Declined()
	tool := x.Message != nil && x.Message.Method == mcp.MethodCallTool
	switch {
	case tool && ran:
		return "The tool may have run; check its effect before calling it again."
	case tool:
		return "The tool did not run."
	case ran:
		return "The request may have been carried out."
	}
	return "The request was not carried out."
}

// statusFor is 200 for a request, whose error clients then hand to the caller.
// Other messages have no id, so only the status can tell of their failure.
func (x *exchange) statusFor(f *failure) int {
	switch {
	case f.status != 0:
		return f.status
	case x.Message != nil && x.Message.Kind == mcp.Request:
		return http.StatusOK
	case f.class == Timeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}

// logged flattens the cause to text, as the errors that it wraps hold the address.
func (x *exchange) logged(f *failure) error {
	text := f.what
	if f.cause != nil {
		text += ": " + x.Upstream.scrub(f.cause)
	}
	return fmt.Errorf("server %q %.1000s", x.Upstream.Name, text)
}
