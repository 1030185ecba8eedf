package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// endpointTime is how long a server has to say where its messages go.
	endpointTime = 5 * time.Second
	// endpointBytes is how much it may send until then.
	endpointBytes = 16 << 10
)

// Why a platform that holds no streams cannot use a server, to follow "the server", and what to do.
const (
	OnlySSE      = "speaks only the older HTTP+SSE transport, whose sessions need an open stream, which Lambda cannot hold"
	InsteadOfSSE = "Give its Streamable HTTP address, which often ends in /mcp, or guard it with a gateway that runs on a machine of your own."
)

var errNotSSE = errors.New("the server does not speak HTTP+SSE")

// SSE is a session of the HTTP+SSE transport of 2024-11-05. All that the server says comes
// on one stream, and the session lasts as long as that does.
type SSE struct {
	Head
	Multiplexed bool
	// Post is where messages go. It is on the server's own origin.
	Post *url.URL

	events *mcp.EventReader
	// source is what events reads, and body the stream without its encoding.
	source struct{ io.Reader }
	body   io.Reader
	close  context.CancelFunc
}

// Choose finds the server's transport. post sends initialize over Streamable HTTP, and
// returns the status or 0. If the result is nil, post has been called once and its answer
// stands. Otherwise initialize has to be sent in the session, which outlasts ctx and must be
// closed. The error is a problem, or a [*ResponseError] if the server asks for credentials.
func (e Endpoint) Choose(ctx context.Context, post func() (status int)) (*SSE, error) {
	if e.SSEFirst {
		if s, err := e.openSSE(ctx); !errors.Is(err, errNotSSE) {
			return s, err
		}
	}
	switch post() {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed:
		if s, err := e.openSSE(ctx); !errors.Is(err, errNotSSE) {
			return s, err
		}
	}
	return nil, nil //nolint:nilnil // Streamable HTTP has no stream to hold.
}

func (e Endpoint) openSSE(ctx context.Context) (*SSE, error) {
	life, end := context.WithCancel(context.Background())
	opening, opened := context.WithTimeout(ctx, endpointTime)
	defer opened()
	defer context.AfterFunc(opening, end)()
	s := &SSE{close: end}
	if err := s.open(life, e); err != nil { //nolint:contextcheck // The session outlasts ctx.
		end()
		return nil, err
	}
	return s, nil
}

func (s *SSE) open(life context.Context, e Endpoint) error {
	response, err := e.Listen(life, e.NewHeader(Session{}))
	if err != nil {
		return errNotSSE
	}
	s.Head, s.Multiplexed = response.Head, response.Multiplexed
	stream := response.body.ReadCloser
	context.AfterFunc(life, func() { _ = stream.Close() })
	if s.Status == http.StatusUnauthorized {
		return &ResponseError{Head: s.Head}
	}
	if s.body, err = response.Events(); err != nil {
		return errNotSSE
	}
	s.source.Reader = io.LimitReader(s.body, endpointBytes)
	s.events = mcp.NewEventReader(&s.source, mcp.MaxReplyBytes)
	return s.readEndpoint(e.URL)
}

func (s *SSE) readEndpoint(base *url.URL) error {
	for {
		event, err := s.events.Next()
		if err != nil {
			return errNotSSE
		}
		if event.Endpoint == "" {
			continue
		}
		if s.Post, err = base.Parse(event.Endpoint); err != nil || s.Post.User != nil || web.Origin(s.Post) != web.Origin(base) {
			return problem.Upstream.Errorf("the server speaks HTTP+SSE, and wants its messages at another origin, which must not get its credentials")
		}
		return nil
	}
}

// Stream returns the server's messages, read through a meter. request is as in [NewStream].
func (s *SSE) Stream(meter func(io.Reader) io.Reader, request []byte) Stream {
	s.source.Reader = meter(s.body)
	return Stream{s.events, request}
}

// Close ends the session.
func (s *SSE) Close() { s.close() }
