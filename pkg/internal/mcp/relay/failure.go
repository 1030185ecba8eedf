package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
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
	// instead is the whole answer, where the class is Blocked.
	instead mcp.Answer
}

func (f *failure) Error() string { return f.what }
func (f *failure) Unwrap() error { return f.cause }

func unreachable(err error) *failure {
	return &failure{class: Unreachable, what: "could not be reached" + explain(err), advice: "Retry later.", cause: err}
}

func unreadable(err error) *failure {
	if errors.Is(err, mcp.ErrTooLarge) {
		return &failure{class: Broken, what: fmt.Sprintf("sent a message larger than %d MiB", mcp.MaxReplyBytes>>20), advice: "Ask for less at once.", cause: err}
	}
	return &failure{class: Broken, what: "sent an answer that is cut short or is not MCP", cause: err}
}

// Withhold returns the error of a [Step] that cannot do its work. activity
// completes "the gateway could not …", and the agent reads it.
func Withhold(activity string, err error) error { return withheld(activity, err) }

// WithholdForGood is Withhold where trying again will not help. advice is a whole sentence.
func WithholdForGood(activity, advice string) error {
	f := withheld(activity, nil)
	f.advice = advice
	return f
}

// Block returns the error of an [Inspector] that keeps the answer from the agent, who gets another instead.
func Block(instead mcp.Answer) error {
	return &failure{class: Blocked, what: "sent an answer that the policy withholds", instead: instead}
}

func withheld(activity string, err error) *failure {
	return &failure{class: Withheld, what: "answered, but the gateway could not " + activity, advice: "Retry in a few seconds.", cause: err}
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

// Fail ends the exchange with an error of its own or of a [Step], and returns the
// answer that tells the agent.
func (x *Exchange) Fail(err error) mcp.Answer {
	f := x.failureOf(err)
	if f.class == Blocked {
		x.outcome.Class, x.outcome.Task, x.outcome.Why = Blocked, false, f.what
		return f.instead
	}
	x.outcome.Class, x.outcome.Err, x.outcome.Why = f.class, x.logged(f), f.what
	text := fmt.Sprintf("The server %q %s. %s", x.call.Upstream.Name, f.what, x.consequence())
	if f.advice != "" {
		text += " " + f.advice
	}
	return x.call.Message.Fail(x.statusFor(f), mcp.CodeUpstream, text, mcp.Details{ID: x.call.RequestID, RetryAfterSeconds: f.retryAfter})
}

func (x *Exchange) failureOf(err error) *failure {
	f, known := errors.AsType[*failure](err)
	switch {
	case errors.Is(err, budget.ErrNoRoom) && !errors.Is(err, context.Canceled):
		return &failure{class: Withheld, what: "answered, but the gateway had no room in memory for so large an answer",
			advice: "Read the answers to earlier calls, and make fewer such calls at once."}
	case known:
	case errors.Is(err, mcp.ErrBadList):
		f = &failure{class: Broken, what: "sent a list that the gateway cannot read, and so cannot filter", cause: err}
	case errors.Is(err, mcp.ErrTooLarge):
		f = &failure{class: Withheld, what: "sent a message with too many links to put its alias into", advice: "Ask for less at once.", cause: err}
	case errors.Is(err, mcp.ErrTooMuchToSearch):
		f = &failure{class: Withheld, what: "sent a message too large to search for its many credentials", advice: "Ask for less at once.", cause: err}
	default:
		f = withheld("check the answer", err)
	}
	switch {
	case f.cause == nil || x.ctx.Err() == nil:
		return f
	case errors.Is(x.ctx.Err(), context.DeadlineExceeded):
		return &failure{class: Timeout, what: "did not answer in time", cause: f.cause}
	}
	return gone(f.cause)
}

// consequence tells a model whether repeating the call is safe.
func (x *Exchange) consequence() string {
	ran := x.outcome.Left && !x.outcome.Declined()
	tool := x.call.Message.CallsTool()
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
func (x *Exchange) statusFor(f *failure) int {
	switch {
	case f.status != 0:
		return f.status
	case x.call.Message.IsRequest():
		return http.StatusOK
	case f.class == Timeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}

// logged flattens the cause to text, as the errors that it wraps hold the address.
func (x *Exchange) logged(f *failure) error {
	text := f.what
	if f.cause != nil {
		text += ": " + x.call.Upstream.scrub(f.cause)
	}
	return fmt.Errorf("server %q %.1000s", x.call.Upstream.Name, text)
}

// scrub returns an error's text without the secrets, and without the host, which
// some services make the secret.
func (u Upstream) scrub(err error) string {
	text := u.Secrets.Scrub(err.Error())
	if host := u.URL.Hostname(); strings.Contains(host, ".") {
		text = strings.ReplaceAll(text, host, "[host]")
	}
	return text
}
