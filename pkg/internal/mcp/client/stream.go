package client

import (
	"bytes"
	"errors"
	"io"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// Stream reads the events with which a server answers one request.
type Stream struct {
	*mcp.EventReader
	request []byte
}

// NewStream reads the answer to the request with this id token. A nil id takes
// any response for the answer.
func NewStream(events io.Reader, request []byte) Stream {
	return Stream{mcp.NewEventReader(events, mcp.MaxReplyBytes), request}
}

// Next returns the next message, which is valid until the next call, or the zero
// Reply for a keep-alive. It passes over the responses to other requests. After
// an error that wraps [mcp.ErrNotMessage] the stream can be read on; any other
// error, io.EOF among them, is its end.
func (s Stream) Next() (mcp.Reply, error) {
	for {
		event, err := s.EventReader.Next()
		if err != nil {
			return mcp.Reply{}, err
		}
		var reply mcp.Reply
		if len(bytes.TrimSpace(event.Data)) > 0 {
			reply, err = mcp.ParseReply(event.Data)
		}
		switch {
		case event.Cut && reply.Kind != mcp.Response: // Resuming would bring it again.
		case reply.Kind != mcp.Response || s.request == nil || reply.Answers(s.request) != mcp.NoMatch:
			return reply, err
		}
	}
}

// Await returns the response, and gives deliver, unless that is nil, each request
// and notification before it. It passes over events that are not MCP.
func (s Stream) Await(deliver func([]byte)) ([]byte, error) {
	for {
		reply, err := s.Next()
		switch {
		case errors.Is(err, mcp.ErrNotMessage):
		case err != nil:
			return nil, err
		case reply.Kind == mcp.Response:
			return reply.Data, nil
		case reply.Data != nil && deliver != nil:
			deliver(reply.Data)
		}
	}
}
