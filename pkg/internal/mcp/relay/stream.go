package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// The pause before resuming a stream doubles between these while nothing new
// comes, unless the upstream asks for more.
const (
	firstPause = 50 * time.Millisecond
	lastPause  = 2 * time.Second
)

// stream relays the upstream's events for one request, over one response and
// any that resume it.
type stream struct {
	*exchange
	events *mcp.EventReader
	// near is a response that is taken only if no exact one comes.
	near  *mcp.Reply
	pause time.Duration
	// retry is the reconnection time that the client has been told.
	retry time.Duration
	// resumedAt is the event id of the latest resumption.
	resumedAt string
}

func (x *exchange) relayEvents(ctx context.Context) *failure {
	if x.Message.Accept != mcp.AcceptJSON {
		mcp.StartEvents(x.w)
		x.streaming = true
		if err := x.flush(); err != nil {
			return gone(err)
		}
	}
	r, _, err := x.res.decoded()
	if err != nil {
		return unreadable(err)
	}
	s := stream{exchange: x, events: mcp.NewEventReader(r, mcp.MaxReplyBytes)}
	reply, f := s.awaitResponse(ctx)
	switch {
	case f == nil:
		return x.respond(&reply)
	case s.near != nil:
		return x.respond(s.near)
	case x.Message.Method == mcp.MethodListen && errors.Is(ctx.Err(), context.DeadlineExceeded):
		x.finish(OK, nil)
		x.writeLast(x.Message.ListenEnd())
		return nil
	}
	return f
}

// awaitResponse passes events on until the request's response comes.
func (s *stream) awaitResponse(ctx context.Context) (mcp.Reply, *failure) {
	for {
		event, err := s.events.Next()
		if err != nil {
			if f := s.resume(ctx, err); f != nil {
				return mcp.Reply{}, f
			}
			continue
		}
		s.passRetry()
		var reply mcp.Reply
		if len(bytes.TrimSpace(event.Data)) > 0 {
			reply, err = mcp.ParseReply(event.Data)
		}
		switch {
		case event.Cut && reply.Kind != mcp.Response: // resuming will bring it again
		case err != nil:
			return mcp.Reply{}, unreadable(err)
		case reply.Kind != mcp.Response:
			if f := s.pass(ctx, &reply); f != nil {
				return mcp.Reply{}, f
			}
		case reply.Answers(s.Message.ID) == mcp.ExactMatch:
			return reply, nil
		case reply.Answers(s.Message.ID) == mcp.NearMatch:
			near := reply
			near.Data, near.ID = bytes.Clone(reply.Data), bytes.Clone(reply.ID)
			s.near = &near
		}
	}
}

// pass gives the client a request, a notification or, for the zero Reply, a keep-alive.
func (s *stream) pass(ctx context.Context, reply *mcp.Reply) *failure {
	if !s.streaming {
		if reply.Kind == mcp.Request {
			return s.decline(ctx, reply.ID)
		}
		return nil
	}
	if err := mcp.WriteEvent(s.w, reply.Data); err != nil {
		return gone(err)
	}
	if err := s.flush(); err != nil {
		return gone(err)
	}
	return nil
}

// passRetry repeats the upstream's retry field. With no event id it makes no
// client reconnect, but the conformance suite looks for it.
func (s *stream) passRetry() {
	if s.streaming && s.retry != s.events.Retry {
		s.retry = s.events.Retry
		_, _ = fmt.Fprintf(s.w, "retry: %d\n", s.retry.Milliseconds()) // the next write fails too
	}
}

// decline answers the upstream's request for a client that takes no stream and
// so cannot be asked. The tool would otherwise wait until the deadline.
func (s *stream) decline(ctx context.Context, id []byte) *failure {
	side := exchange{Call: s.Call, in: s.in}
	defer side.res.close()
	answer := mcp.ErrorMessage(id, mcp.CodeMethodNotFound, "The client does not accept an event stream, so it cannot be asked.", mcp.Details{})
	if err := side.send(ctx, http.MethodPost, side.sessionHeader(), answer); err != nil {
		return &failure{class: Broken, what: "asked a question that this client cannot receive without accepting text/event-stream", cause: err}
	}
	return nil
}

// resume reopens a stream that ended with the given error, if the upstream has
// offered that by numbering its events. Resuming does not repeat the call.
func (s *stream) resume(ctx context.Context, ended error) *failure {
	early := &failure{class: Broken, what: "ended its stream before it answered", cause: ended}
	switch {
	case errors.Is(ended, mcp.ErrTooLarge):
		return unreadable(ended)
	case s.events.LastID == "" || s.near != nil || !s.wait(ctx):
		return early
	}
	header := s.sessionHeader()
	header.Del("Content-Type")
	header.Set("Last-Event-ID", s.events.LastID)
	err := s.send(ctx, http.MethodGet, header, nil)
	if err == nil {
		err = s.readResumed()
	}
	if err != nil {
		early.cause = fmt.Errorf("resuming: %w", err)
		return early
	}
	return nil
}

func (s *stream) readResumed() error {
	if s.res.status != http.StatusOK || !s.res.isStream() {
		return fmt.Errorf("HTTP %d and no event stream", s.res.status)
	}
	r, _, err := s.res.decoded()
	if err == nil {
		s.events.Resume(r)
	}
	return err
}

// wait reports whether the exchange outlived the pause before resuming.
func (s *stream) wait(ctx context.Context) bool {
	if s.pause = min(2*s.pause, lastPause); s.events.LastID != s.resumedAt {
		s.pause, s.resumedAt = firstPause, s.events.LastID
	}
	timer := time.NewTimer(max(s.pause, s.events.Retry))
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
