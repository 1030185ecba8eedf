// Package relay carries one admitted message to an upstream server and its
// answer back.
//
// The message is sent at most once, as the very bytes that were judged. A request
// always ends in a response with its id: the upstream's, or an error that names
// the server and says whether the call may have run. No error, whether for the
// agent or the log, holds the upstream's URL or credentials.
package relay

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	defaultTimeout = 120 * time.Second
	// writeGrace is how long past the deadline a client may take to read its answer.
	writeGrace = 10 * time.Second
)

// Upstream is the server that a call goes to. Forward changes nothing in it.
type Upstream struct {
	// Name stands for the server in errors.
	Name string
	URL  *url.URL
	// Header holds the server's credentials, under canonical keys.
	Header http.Header
	// Transport must not follow redirects or decompress. Its error counts as
	// "may have arrived" unless it wraps [mcp.ErrNotSent] or httptrace shows that
	// no connection was obtained.
	Transport http.RoundTripper
}

// Call is one message to relay. All its hooks are optional.
type Call struct {
	// Message is nil for DELETE.
	Message  *mcp.Message
	Upstream Upstream
	// Deadline, on the real clock, ends the whole exchange. Zero means two minutes.
	Deadline time.Time
	// Session is the upstream's own session id, opened from the client's, or "".
	Session string
	// SealSession turns a new session id of the upstream into the client's. It
	// returns "" if it cannot, and the answer is then withheld.
	SealSession func(upstream string) string
	// Filter chooses the entries of lists; nil leaves lists untouched.
	Filter mcp.Filter
	// Filtered is called once Filter has seen the response, before that goes to
	// the client. An error withholds the response.
	Filtered func() error
	// Subscriptions allows subscriptions/listen.
	Subscriptions bool
	// RequestID goes to the client in a header and in the details of errors.
	RequestID string
	// Unauthorized is called when the upstream answers 401. What it returns tells
	// the agent what to do next. The call is not sent again.
	Unauthorized func() string
	// Finish is called exactly once, before the last bytes go to the client, so a
	// refund that it stores is there before the agent can repeat the call.
	Finish func(Outcome)
}

// Forward relays the call that arrived as r, a POST or DELETE, and writes the
// whole response. It returns what it gave to Finish.
func Forward(w http.ResponseWriter, r *http.Request, call Call) Outcome {
	if call.Deadline.IsZero() {
		call.Deadline = time.Now().Add(defaultTimeout)
	}
	x := &exchange{Call: call, w: w, in: r}
	ctx, cancel := context.WithDeadline(r.Context(), call.Deadline)
	defer cancel()
	_ = http.NewResponseController(w).SetWriteDeadline(call.Deadline.Add(writeGrace)) // not every front has one
	if call.RequestID != "" {
		w.Header()[mcp.HeaderRequestID] = []string{call.RequestID}
	}
	if f := x.run(ctx); f != nil {
		x.fail(ctx, f)
	}
	x.release(cancel)
	return x.outcome
}

// exchange is the state of one Forward.
type exchange struct {
	Call
	w  http.ResponseWriter
	in *http.Request

	// res is the upstream's latest response.
	res response
	// streaming is set once the client has been sent the header of an event stream.
	streaming bool
	outcome   Outcome
}

// run answers the client, or returns the failure to answer with.
func (x *exchange) run(ctx context.Context) *failure {
	if x.Message != nil {
		if refusal := x.Message.Unsupported(x.Subscriptions); refusal != nil {
			x.finish(Unsupported, nil)
			refusal.Write(x.w)
			return nil
		}
	}
	if f := x.sendCall(ctx); f != nil {
		return f
	}
	x.outcome.Status = x.res.status
	if f := x.passHeaders(x.res.header); f != nil {
		return f
	}
	switch {
	case x.res.status < 200 || x.res.status > 299:
		return x.unsuccessful()
	case x.Message == nil:
		x.finish(OK, nil)
		mcp.WriteEmpty(x.w, http.StatusNoContent)
	case x.Message.Kind != mcp.Request:
		x.finish(OK, nil)
		mcp.Accepted(x.w)
	case x.res.isStream():
		return x.relayEvents(ctx)
	default:
		return x.relayJSON()
	}
	return nil
}

func (x *exchange) relayJSON() *failure {
	reply, err := x.res.readReply(mcp.MaxReplyBytes)
	if err != nil {
		return unreadable(err)
	}
	if reply.Kind != mcp.Response || reply.Answers(x.Message.ID) == mcp.NoMatch {
		return &failure{class: Broken, what: "answered with a message that is not this request's response"}
	}
	return x.respond(&reply)
}

// respond gives the client the upstream's response to its request.
func (x *exchange) respond(reply *mcp.Reply) *failure {
	message, err := reply.Edit(x.Message, mcp.Edits{Filter: x.Filter, Subscriptions: x.Subscriptions})
	// Filter may have seen part of a list that cannot be read to its end.
	if x.Filtered != nil {
		if err := x.Filtered(); err != nil {
			return withheld("check its list of tools", err)
		}
	}
	if err != nil {
		return &failure{class: Broken, what: "sent a list that the gateway cannot read, and so cannot filter", cause: err}
	}
	if reply.Failed || reply.ToolFailed {
		message = mcp.Redact(message, x.Upstream.secrets())
	}
	x.finish(classOf(reply), nil)
	x.writeLast(message)
	return nil
}

func (x *exchange) writeLast(message []byte) {
	if x.streaming {
		_ = mcp.WriteEvent(x.w, message) // a client that has gone cannot be told
		return
	}
	mcp.WriteMessage(x.w, http.StatusOK, x.Message.Accept, message)
}

func (x *exchange) finish(class Class, err error) {
	x.outcome.Class, x.outcome.Err = class, err
	if x.Finish != nil {
		x.Finish(x.outcome)
	}
}
