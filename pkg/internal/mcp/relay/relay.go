// Package relay carries one admitted message to an upstream server and its
// answer back.
//
// It has two halves. An [Exchange] talks to the upstream and yields its messages,
// and a [Delivery] writes to the agent. [Forward] joins them through a [Chain],
// which every one of those messages passes.
//
// A legacy server also speaks outside any call's response, on a stream that belongs to the
// session. [Feeds] holds that stream, and gives each message to one of the session's open
// requests, through that request's chain.
//
// The message is sent at most once, as the very bytes that were judged but for [Call.OwnID].
// A request always ends in a response with its id: the upstream's, or an error that names
// the server and says whether the call may have run. No error, whether for the
// agent or the log, holds the upstream's URL or credentials.
package relay

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// Forward runs an exchange, and delivers all that comes before the answer. It
// returns the answer unwritten, so that the caller can first store what the
// agent's next call must find.
func Forward(x *Exchange, chain Chain, to *Delivery) (mcp.Answer, Outcome) {
	x.chain, x.to = chain, to
	x.hideCookie()
	to.endBy(x.call.Deadline)
	answer, err := x.forward()
	x.leaveFeed()
	switch {
	case err != nil && x.endsSubscription():
		answer, x.outcome.Class = x.call.Message.ListenEnd(), OK
	case err != nil:
		answer = x.Fail(err)
	case answer.Status != http.StatusOK && to.isStreaming():
		// The feed has begun a stream, in which only the request's id can tell of a failure.
		answer = x.Fail(&failure{class: Rejected, what: fmt.Sprintf("answered HTTP %d", answer.Status)})
	}
	return answer, x.Outcome()
}

// endsSubscription reports whether the exchange is one whose time is up.
func (x *Exchange) endsSubscription() bool {
	cause := context.Cause(x.ctx)
	return x.stream != nil && x.call.Message.Method == mcp.MethodListen && (errors.Is(cause, context.DeadlineExceeded) || errors.Is(cause, ErrEnded))
}

func (x *Exchange) forward() (mcp.Answer, error) {
	head, err := x.Send()
	if err == nil {
		err = x.deliverHead(head)
	}
	for err == nil {
		var m Message
		if m, err = x.Next(); err == nil {
			err = x.deliver(&m)
		}
		if err == nil && m.Last() {
			return x.call.Message.Answer(m.Status, m.Data), nil
		}
	}
	return mcp.Answer{}, err
}

func (x *Exchange) deliverHead(head Head) error {
	x.to.mu.Lock()
	defer x.to.mu.Unlock()
	head, err := x.chain.passHead(head, x.call.Session)
	if err != nil {
		return err
	}
	if err := x.to.begin(head); err != nil {
		return gone(err)
	}
	return nil
}

// deliver replaces m's data by what the chain makes of it, and sends that unless m is the last.
func (x *Exchange) deliver(m *Message) error {
	x.to.mu.Lock()
	defer x.to.mu.Unlock()
	data, err := x.pass(m.Reply)
	if err != nil {
		return err
	}
	if data == nil && m.Kind == mcp.Request {
		if err := x.decline(m.ID); err != nil {
			return Withhold("pass on its question", err)
		}
	}
	m.Reply = mcp.Reply{Data: data} // What the chain replaced has no room any more.
	x.to.announceRetry(m.Retry)
	if m.Last() {
		return nil
	}
	if err := x.to.send(data); err != nil {
		return gone(err)
	}
	return nil
}
