package relay

import (
	"crypto/rand"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

// beginOverSSE makes a session of the HTTP+SSE transport a feed, and sends initialize in it.
func (x *Exchange) beginOverSSE(sse *client.SSE) (Head, error) {
	x.outcome = Outcome{}
	feeds := x.call.Feed.Feeds
	if feeds == nil || !feeds.Lasting {
		sse.Close()
		return Head{}, &failure{class: Unreachable, what: client.OnlySSE, advice: "Retrying will not help; the gateway's administrator has to act. " + client.InsteadOfSSE}
	}
	x.call.Session = Session{Stream: Whole}
	x.adopt(rand.Text(), sse.Head)
	if feeds.hold(x, sse) != nil {
		sse.Close()
		return Head{}, &failure{class: Unreachable, what: "needs a stream for each session, and the gateway holds as many as it may",
			advice: "End a session, or retry later."}
	}
	head, err := x.postOverSSE()
	head.Session = x.call.Session.ID
	return head, err
}

// sendOverSSE sends a message in such a session.
func (x *Exchange) sendOverSSE() (Head, error) {
	m, role := x.call.Message, deaf
	if m.IsRequest() && m.Accept != mcp.AcceptJSON {
		role = inCall
	}
	switch {
	case x.joinFeed(role) != nil:
		return x.answerInstead(Rejected, mcp.SessionLost())
	case m == nil:
		x.endFeed()
		return x.answerInstead(OK, mcp.Answer{Status: http.StatusNoContent})
	}
	return x.postOverSSE()
}

func (x *Exchange) postOverSSE() (Head, error) {
	x.call.Upstream.URL = x.tap.feed.post
	x.hide(x.tap.feed.secrets())
	return x.send()
}

// awaitAnswer waits for the response, which the feed finds.
func (x *Exchange) awaitAnswer() (Message, error) {
	feed := x.tap.feed
	select {
	case reply := <-x.tap.answer:
		return x.answerFromFeed(reply)
	case <-x.ctx.Done():
		return Message{}, gone(x.ctx.Err())
	case <-feed.done:
	}
	select {
	case reply := <-x.tap.answer:
		return x.answerFromFeed(reply)
	default:
		return Message{}, feed.broken
	}
}

func (x *Exchange) answerFromFeed(reply mcp.Reply) (Message, error) {
	if x.call.Count != nil {
		if _, err := counter(x.call.Count).Write(reply.Data); err != nil {
			return Message{}, unreadable(err)
		}
	}
	return x.answer(reply)
}
