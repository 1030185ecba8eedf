package connect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// requestTimeout is beyond the gateway's longest deadline, so it ends only
	// requests whose connection has gone silent.
	requestTimeout = 6 * time.Minute
	notifyTimeout  = 30 * time.Second
	closeTimeout   = 2 * time.Second
)

var errSessionLost = errors.New("the session has ended, and the request did not run")

// session is what a legacy handshake has settled. It is zero without one.
type session struct {
	id, version string
	handshake   *mcp.Message
}

// Gateway is one client's connection to one server on the gateway.
type Gateway struct {
	options Options
	client  *http.Client
	params  paramHeaders
	// renewing lets one request replace a lost session for all.
	renewing sync.Mutex

	mu      sync.Mutex
	session session
}

// New returns a connection, which must be closed. It sends nothing.
func New(options Options) *Gateway {
	return &Gateway{options: options, client: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (g *Gateway) current() session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.session
}

// Send sends one message, and returns the answer if it is a request.
func (g *Gateway) Send(ctx context.Context, message string) ([]byte, error) {
	m, refusal := mcp.Parse([]byte(message))
	switch {
	case refusal != nil:
		return nil, errors.New(refusal.Message)
	case m.Kind != mcp.Request:
		return nil, g.notify(ctx, m)
	}
	return g.request(ctx, m, func([]byte) {})
}

// request returns the answer to m, and gives deliver all that comes before it.
func (g *Gateway) request(ctx context.Context, m *mcp.Message, deliver func([]byte)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if m.Method == mcp.MethodInitialize {
		answer, s, err := g.initialize(ctx, m, deliver)
		g.adopt(s)
		return answer, err
	}
	s := g.current()
	answer, _, err := g.exchange(ctx, s, m, deliver)
	if errors.Is(err, errSessionLost) {
		if err := g.renew(ctx, s); err != nil {
			return nil, fmt.Errorf("%w; opening another: %w", errSessionLost, err)
		}
		answer, _, err = g.exchange(ctx, g.current(), m, deliver)
	}
	if err == nil && m.Modern && m.Method == "tools/list" {
		g.params.learn(answer)
	}
	return answer, err
}

// initialize returns the answer, and the session if it opened one.
func (g *Gateway) initialize(ctx context.Context, m *mcp.Message, deliver func([]byte)) ([]byte, session, error) {
	answer, id, err := g.exchange(ctx, session{}, m, deliver)
	var opened struct {
		Result struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
	}
	if _ = json.Unmarshal(answer, &opened); opened.Result.Version == "" {
		return answer, session{}, err
	}
	return answer, session{id: id, version: opened.Result.Version, handshake: m}, nil
}

func (g *Gateway) adopt(s session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.session = s
}

// renew repeats the client's handshake, unless another request already has.
func (g *Gateway) renew(ctx context.Context, lost session) error {
	g.renewing.Lock()
	defer g.renewing.Unlock()
	if g.current() != lost {
		return nil
	}
	answer, s, err := g.initialize(ctx, lost.handshake, func([]byte) {})
	if err != nil {
		return err
	}
	if s.version != lost.version {
		return fmt.Errorf("the server now answers the handshake with %.300s", answer)
	}
	initialized, _ := mcp.Parse([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	if _, _, err := g.exchange(ctx, s, initialized, nil); err != nil {
		return err
	}
	g.adopt(s)
	return nil
}

// notify sends a notification, or the client's answer to the server.
func (g *Gateway) notify(ctx context.Context, m *mcp.Message) error {
	s := g.current()
	if s.handshake == nil && m.Method == "notifications/cancelled" {
		return nil // In the modern protocol, closing the request's stream says it.
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	_, _, err := g.exchange(ctx, s, m, nil)
	return err
}

// exchange posts m once, and returns the answer and the session id beside it.
func (g *Gateway) exchange(ctx context.Context, s session, m *mcp.Message, deliver func([]byte)) (answer []byte, id string, err error) {
	response, err := g.send(ctx, http.MethodPost, s, m)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound && s.id != "" {
		return nil, "", errSessionLost
	}
	answer, err = readAnswer(response, m, deliver)
	return answer, response.Header.Get(mcp.HeaderSession), err
}

func (g *Gateway) send(ctx context.Context, method string, s session, m *mcp.Message) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, g.options.URL, bytes.NewReader(m.Body))
	if err != nil {
		return nil, fmt.Errorf("the gateway's address is not a URL: %w", err)
	}
	r.GetBody = nil // With it, the transport may send a call twice.
	r.Header.Set("Authorization", "Bearer "+g.options.Key)
	r.Header.Set("User-Agent", "tollgate-connect/"+build.Version())
	g.setProtocolHeaders(r.Header, s, m)
	response, err := g.client.Do(r)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return nil, fmt.Errorf("the gateway cannot be reached, so nothing ran; check that it is running: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the connection to the gateway failed, and the request may have run: %w", err)
	}
	return response, nil
}

// Close ends the session, which frees a command server's process.
func (g *Gateway) Close(ctx context.Context) {
	s := g.current()
	if s.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if response, err := g.send(ctx, http.MethodDelete, s, &mcp.Message{}); err == nil {
		_ = response.Body.Close()
	}
}
