package relay

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

const (
	defaultTimeout = 120 * time.Second
	// drainTime is how long the rest of a response is waited for, to keep its connection.
	drainTime = 25 * time.Millisecond
)

// Call is one message to relay.
type Call struct {
	// Message is nil for DELETE.
	Message *mcp.Message
	// Header is the agent's, of which a few go upstream.
	Header   http.Header
	Upstream Upstream
	// Deadline, on the real clock, ends the whole exchange. Zero means two minutes.
	Deadline time.Time
	// Session is the upstream's own id of the agent's session, or "".
	Session string
	// Subscriptions allows subscriptions/listen.
	Subscriptions bool
	// RequestID goes to the agent in the details of errors.
	RequestID string
}

// Head is what an agent may learn from the header of an upstream's response.
type Head struct {
	Session, RetryAfter string
	// Stream is set when messages may come before the last.
	Stream bool
}

// Message is one thing that an exchange yields for the agent. It is valid until
// the next. Its Reply has no Kind if it is a keep-alive, or an answer that the
// gateway gives in the upstream's place.
type Message struct {
	mcp.Reply
	// Status is the HTTP status of the last message, and 0 in any other.
	Status int
	// Retry is the reconnection time that the upstream has asked for.
	Retry time.Duration
}

// Last reports whether the message is the answer.
func (m *Message) Last() bool { return m.Status != 0 }

// Exchange is the conversation with an upstream about one call: Send, then Next
// until the last message or an error, then Close. It writes nothing to the agent.
type Exchange struct {
	call   Call
	ctx    context.Context //nolint:containedctx // It is the exchange's life.
	cancel context.CancelFunc

	// response is the upstream's latest.
	response client.Response
	room     room
	stream   *stream
	// unsupported is set for a request that is never sent.
	unsupported *mcp.Refusal
	outcome     Outcome
}

// NewExchange returns an exchange that ends with ctx, or at the call's deadline.
// Its messages take their room from the account in ctx, if there is one.
func NewExchange(ctx context.Context, call Call) *Exchange {
	if call.Deadline.IsZero() {
		call.Deadline = time.Now().Add(defaultTimeout)
	}
	ctx, cancel := context.WithDeadline(ctx, call.Deadline) //nolint:gosec // Close calls it.
	return &Exchange{call: call, ctx: ctx, cancel: cancel, room: room{ctx: ctx, account: budget.From(ctx)}}
}

// Send sends the agent's message, and waits for the header of the response.
func (x *Exchange) Send() (Head, error) {
	m := x.call.Message
	method, body := http.MethodDelete, []byte(nil)
	if m != nil {
		method, body = http.MethodPost, m.Body
		x.unsupported = m.Unsupported(x.call.Subscriptions)
	}
	if x.unsupported != nil {
		return Head{}, nil
	}
	err := x.request(method, x.callHeader(), body)
	if unsent, ok := errors.AsType[*client.SendError](err); ok && !unsent.Left {
		return Head{}, unreachable(err)
	}
	x.outcome.Left = true
	if err != nil {
		return Head{}, &failure{class: Broken, what: "broke off before it answered" + explain(err), cause: err}
	}
	x.outcome.Status = x.response.Status
	head := Head{
		Session: x.response.Header.Get(mcp.HeaderSession), RetryAfter: x.response.Header.Get("Retry-After"),
		Stream: m.IsRequest() && m.Accept != mcp.AcceptJSON && x.response.OK() && x.response.IsStream(),
	}
	if head.Session != "" {
		x.call.Session = head.Session
	}
	return head, nil
}

// request replaces the exchange's response.
func (x *Exchange) request(method string, header http.Header, body []byte) (err error) {
	x.response.Close()
	x.response, err = x.call.Upstream.Send(x.ctx, method, header, body)
	x.room.multiplexed = x.response.Multiplexed
	return err
}

// Next returns the next message for the agent.
func (x *Exchange) Next() (Message, error) {
	switch m := x.call.Message; {
	case x.stream != nil:
		return x.stream.next()
	case x.unsupported != nil:
		return x.ownAnswer(Unsupported, x.unsupported.Answer()), nil
	case !x.response.OK():
		return x.unsuccessful()
	case m == nil:
		return x.ownAnswer(OK, mcp.Answer{Status: http.StatusNoContent}), nil
	case !m.IsRequest():
		return x.ownAnswer(OK, mcp.Answer{Status: http.StatusAccepted}), nil
	case x.response.IsStream():
		return x.openStream()
	}
	return x.readJSON()
}

func (x *Exchange) readJSON() (Message, error) {
	reply, err := x.readReply(mcp.MaxReplyBytes)
	if err != nil {
		return Message{}, unreadable(err)
	}
	if reply.Kind != mcp.Response || reply.Answers(x.call.Message.ID) == mcp.NoMatch {
		return Message{}, &failure{class: Broken, what: "answered with a message that is not this request's response"}
	}
	return x.answer(reply)
}

// answer ends the exchange with the upstream's response, under the request's id.
func (x *Exchange) answer(reply mcp.Reply) (_ Message, err error) {
	if id := x.call.Message.ID; reply.Answers(id) == mcp.NearMatch {
		if reply, err = mcp.ParseReply(reply.WithID(id)); err != nil {
			return Message{}, unreadable(err)
		}
	}
	x.outcome.Class = classOf(&reply)
	return Message{Reply: reply, Status: http.StatusOK}, nil
}

// ownAnswer ends the exchange with an answer that quotes nothing of the upstream's.
func (x *Exchange) ownAnswer(class Class, answer mcp.Answer) Message {
	x.outcome.Class = class
	return Message{Reply: mcp.Reply{Data: answer.Body}, Status: answer.Status}
}

// Outcome says what became of the call, after the last message or Fail.
func (x *Exchange) Outcome() Outcome { return x.outcome }

// Close lets go of the upstream once the agent has been answered. Before it waits
// for the end of a response, it calls flush, so that the agent does not wait too.
func (x *Exchange) Close(flush func() error) {
	if x.response.Unread() && x.outcome.Class != Broken && flush() == nil {
		timer := time.AfterFunc(drainTime, x.cancel)
		x.response.Drain()
		timer.Stop()
	}
	x.response.Close()
	x.cancel()
}
