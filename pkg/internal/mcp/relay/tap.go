package relay

import (
	"bytes"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// role says what a tap takes of the server's requests and notifications.
type role int

const (
	// deaf takes none.
	deaf role = iota
	// inCall puts them into the stream of a request's response.
	inCall
	// standalone is the agent's own GET.
	standalone
)

// tap is an open request's hold on its session's feed.
type tap struct {
	x    *Exchange
	feed *feed
	role role
	// opening is closed when the request need not wait for the stream any longer.
	opening <-chan struct{}
	// awaits is the request's id until the feed has put its response into answer. It is under
	// the lock of the feeds, as is role.
	awaits []byte
	answer chan mcp.Reply
	// closed is under the lock of the exchange's delivery.
	closed bool
}

func newTap(x *Exchange, role role) *tap {
	t := &tap{x: x, role: role}
	if x.call.Session.Stream == Whole && x.call.Message.IsRequest() {
		t.awaits, t.answer = x.id, make(chan mcp.Reply, 1)
	}
	return t
}

// backlog is what came while no request could take it. It fits into the feed's place.
type backlog []mcp.Reply

const mostWaiting = 32

func (b *backlog) add(reply mcp.Reply) bool {
	size := len(reply.Data)
	for _, waiting := range *b {
		size += len(waiting.Data)
	}
	if size > budget.SmallAnswer/2 || len(*b) == mostWaiting {
		return false
	}
	*b = append(*b, kept(reply))
	return true
}

// kept returns a message that stays valid when its stream is read on.
func kept(reply mcp.Reply) mcp.Reply {
	reply.Data, reply.ID = bytes.Clone(reply.Data), bytes.Clone(reply.ID)
	return reply
}

// addLocked returns what the new tap has to deliver first. A second GET replaces the first,
// whose connection has most often died unnoticed.
func (f *feed) addLocked(t *tap) (waiting backlog) {
	for _, other := range f.taps {
		if t.role == standalone && other.role == standalone {
			other.role = deaf
			other.x.cancel()
		}
	}
	t.feed, f.taps, f.way = f, append(f.taps, t), t.x.way()
	if t.role != deaf && f.tryNow != nil {
		f.beginOpeningLocked(t.x.call.Session.Stream)
		f.tryNow()
		f.tryNow = nil
	}
	t.opening = f.opening
	if t.role != deaf {
		waiting, f.waiting = f.waiting, nil
	}
	return waiting
}

// route takes one of the server's messages where it belongs.
func (f *feed) route(reply mcp.Reply) {
	switch reply.Kind {
	case mcp.Response:
		f.routeResponse(reply)
	case mcp.Request, mcp.Notification:
		if f.offer(reply) || reply.Kind == mcp.Notification {
			return
		}
		if reply.Method() == mcp.MethodPing {
			f.tell(mcp.Pong(reply.ID))
		} else {
			f.tell(declined(reply.ID))
		}
	}
}

// routeResponse drops a response that no request of the HTTP+SSE transport waits for.
func (f *feed) routeResponse(reply mcp.Reply) {
	t := f.takeAwaiting(&reply)
	switch {
	case t == nil:
	case len(reply.Data) <= budget.SmallAnswer:
		t.answer <- kept(reply)
	default:
		// The feed has the room for it, until the agent has read it.
		t.answer <- reply
		select {
		case <-t.x.ctx.Done():
		case <-f.ctx.Done():
		}
	}
}

// takeAwaiting takes a near match only if there is no other.
func (f *feed) takeAwaiting(reply *mcp.Reply) *tap {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	var matches []*tap
	for _, t := range f.taps {
		if t.awaits == nil {
			continue
		}
		match := reply.Answers(t.awaits)
		if match == mcp.ExactMatch {
			matches = []*tap{t}
			break
		}
		if match == mcp.NearMatch {
			matches = append(matches, t)
		}
	}
	if len(matches) != 1 {
		return nil
	}
	matches[0].awaits, matches[0].role = nil, deaf
	return matches[0]
}

// offer reports whether a request or notification has reached the agent, or may yet.
func (f *feed) offer(reply mcp.Reply) bool {
	for {
		t, waits := f.taker(reply)
		if t == nil {
			return waits
		}
		if taken, open := t.deliver(reply); open {
			return taken
		}
		f.feeds.mu.Lock()
		t.role = deaf
		f.feeds.mu.Unlock()
	}
}

// taker returns the tap for a message, or else reports whether the message waits for one.
//
// The agent's GET comes first. But over HTTP+SSE the stream also has what belongs to calls,
// such as their progress, which has to arrive before their answers.
func (f *feed) taker(reply mcp.Reply) (_ *tap, waits bool) {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	order := []role{standalone, inCall}
	if f.post != nil {
		slices.Reverse(order)
	}
	for _, role := range order {
		for _, t := range slices.Backward(f.taps) {
			if t.role == role {
				return t, false
			}
		}
	}
	// A ping has to be answered soon, and a call whose client takes no stream would wait for ever.
	urgent := reply.Method() == mcp.MethodPing || slices.ContainsFunc(f.taps, (*tap).isDeafCall)
	return nil, (reply.Kind == mcp.Notification || !urgent) && f.waiting.add(reply)
}

func (t *tap) isDeafCall() bool {
	return t.awaits != nil && !t.x.call.Message.IsHandshake()
}

func (t *tap) deliver(reply mcp.Reply) (taken, open bool) {
	t.x.to.mu.Lock()
	defer t.x.to.mu.Unlock()
	return t.deliverLocked(&t.feed.room, reply)
}

// deliverLocked passes a message through the request's chain, and writes it. One that the
// chain withholds is dropped, since the request's own answer does not depend on it.
func (t *tap) deliverLocked(room *room, reply mcp.Reply) (taken, open bool) {
	x := t.x
	if t.closed {
		return false, false
	}
	chain := x.chain
	chain.Secrets, chain.ofFeed = chain.Secrets.With(t.feed.secrets()), true
	data, err := room.pass(chain, reply)
	if err != nil || data == nil {
		return false, true
	}
	t.closed = x.to.begin(Head{Stream: true}) != nil || x.to.send(data) != nil
	if t.closed {
		x.cancel()
	}
	return !t.closed, !t.closed
}
