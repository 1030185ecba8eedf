package relay

import (
	"cmp"
	"context"
	"crypto/rand"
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

// ErrEnded, as the cause of its context's end, ends a subscription gracefully.
var ErrEnded = errors.New("the stream was ended by the gateway")

// Call is one message to relay.
type Call struct {
	// Message is nil for DELETE, and where Standalone is set.
	Message *mcp.Message
	// Standalone is set for a GET of the session's stream, which has no deadline.
	Standalone bool
	// Header is the agent's, of which a few go upstream.
	Header   http.Header
	Upstream Upstream
	// Deadline, on the real clock, ends the whole exchange. Zero means two minutes.
	Deadline time.Time
	// Session is zero outside one.
	Session Session
	Feed    FeedOptions
	// Subscriptions allows subscriptions/listen.
	Subscriptions bool
	// OwnID sends a request in a session under an id that the agent cannot guess. A session
	// finds a request by its id, so an agent that uses one twice can swap two answers.
	// It needs OwnIDs, and so does the cancellation of such a request.
	OwnID  bool
	OwnIDs *OwnIDs
	// RequestID goes to the agent in the details of errors.
	RequestID string
	// Count, unless nil, is told of all that is read of the response, unpacked. Its error
	// ends the exchange.
	Count func(bytes int) error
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

// Exchange is the conversation with an upstream about one call. [Forward] runs it,
// by Send and then Next until the last message or an error. It must then be closed.
type Exchange struct {
	call   Call
	ctx    context.Context //nolint:containedctx // It is the exchange's life.
	cancel context.CancelFunc

	// id is the one under which the message is sent.
	id []byte

	chain Chain
	to    *Delivery

	// response is the upstream's latest.
	response client.Response
	room     room
	stream   *stream
	// tap is set while the exchange takes messages from its session's feed.
	tap *tap
	// instead is the answer to a message that is not sent.
	instead *Message
	outcome Outcome
}

// NewExchange returns an exchange that ends with ctx, or at the call's deadline.
// Its messages take their room from the account in ctx, if there is one.
func NewExchange(ctx context.Context, call Call) *Exchange {
	x := &Exchange{call: call}
	if call.Standalone {
		x.call.Deadline = time.Time{}
		x.ctx, x.cancel = context.WithCancel(ctx) //nolint:gosec // Close calls it.
	} else {
		x.call.Deadline = cmp.Or(call.Deadline, time.Now().Add(defaultTimeout))
		x.ctx, x.cancel = context.WithDeadline(ctx, x.call.Deadline) //nolint:gosec // Close calls it.
	}
	if call.Message != nil {
		x.id = call.Message.ID
	}
	if x.hasOwnID() {
		x.id = mcp.Quote("tollgate-" + rand.Text())
	}
	x.room = room{ctx: x.ctx, account: budget.From(ctx)}
	return x
}

// Send sends the agent's message, and waits for the header of the response.
func (x *Exchange) Send() (Head, error) {
	m := x.call.Message
	if m != nil {
		if unsupported := m.Unsupported(x.call.Subscriptions); unsupported != nil {
			return x.answerInstead(Unsupported, unsupported.Answer())
		}
	}
	switch {
	case x.call.Standalone:
		return x.openStandalone()
	case x.call.Session.Stream == Whole:
		return x.sendOverSSE()
	case m.IsHandshake():
		return x.handshake()
	}
	x.listenDuringCall()
	head, err := x.send()
	if m == nil && x.response.OK() {
		x.endFeed()
	}
	return head, err
}

func (x *Exchange) answerInstead(class Class, answer mcp.Answer) (Head, error) {
	instead := x.ownAnswer(class, answer)
	x.instead = &instead
	return Head{}, nil
}

// send makes the HTTP request that carries the message.
func (x *Exchange) send() (Head, error) {
	m := x.call.Message
	method, body := http.MethodDelete, []byte(nil)
	if m != nil {
		method, body = http.MethodPost, x.body()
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
	head := Head{RetryAfter: x.response.Header.Get("Retry-After")}
	if x.call.Session.Stream == Whole {
		return head, nil
	}
	head.Stream = m.IsRequest() && m.Accept != mcp.AcceptJSON && x.response.OK() && x.response.IsStream()
	if head.Session = x.response.Header.Get(mcp.HeaderSession); head.Session != "" && head.Session != x.call.Session.ID {
		x.adopt(head.Session, x.response.Head)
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
	case x.instead != nil:
		return *x.instead, nil
	case x.call.Standalone:
		return x.awaitEnd(), nil
	case !x.response.OK():
		return x.unsuccessful()
	case m == nil:
		return x.ownAnswer(OK, mcp.Answer{Status: http.StatusNoContent}), nil
	case !m.IsRequest():
		return x.ownAnswer(OK, mcp.Answer{Status: http.StatusAccepted}), nil
	case x.call.Session.Stream == Whole:
		return x.awaitAnswer()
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
	if reply.Kind != mcp.Response || reply.Answers(x.id) == mcp.NoMatch {
		return Message{}, &failure{class: Broken, what: "answered with a message that is not this request's response"}
	}
	return x.answer(reply)
}

// answer ends the exchange with the upstream's response, under the request's id.
func (x *Exchange) answer(reply mcp.Reply) (_ Message, err error) {
	if id := x.call.Message.ID; reply.Answers(id) != mcp.ExactMatch {
		if reply, err = mcp.ParseReply(reply.WithID(id)); err != nil {
			return Message{}, unreadable(err)
		}
	}
	x.outcome.Class, x.outcome.Task = classOf(&reply), reply.BeginsTask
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
	x.endOwnID()
}
