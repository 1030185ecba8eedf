package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// The newest revision of each era.
const (
	LegacyVersion = mcp.LegacyVersion
	ModernVersion = mcp.ModernVersion
)

// Sender carries one message to a server, and waits for the answer to a request.
type Sender func(context.Context, *mcp.Message) (Answer, error)

// Peer makes Tollgate's own requests of one server, one at a time. It offers no
// capability, and calls no tool.
type Peer struct {
	// Name is the client's, as the server is told it.
	Name string
	Send Sender

	modern   bool
	requests int
}

// Greeting is a server's answer to a handshake.
type Greeting struct {
	// Versions are the protocol versions that it names.
	Versions []string
	Result   jsontext.Value
}

// ResponseError is an answer that is not a result.
type ResponseError struct {
	Head
	// RPC is nil if the answer was not a JSON-RPC error.
	RPC *RPCError
}

// RPCError is the error in a JSON-RPC response. Its Message is the server's text.
type RPCError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *ResponseError) Error() string { return fmt.Sprintf("HTTP %d", e.Status) }

// WantsCredentials reports whether the server has turned the caller away.
func (e *ResponseError) WantsCredentials() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// Open makes the handshake of whichever era the server speaks, and returns the
// version agreed on. It tries the legacy one first: a modern server refuses that
// cleanly, while some legacy servers hang or exit on any other first request.
func (p *Peer) Open(ctx context.Context) (version string, g Greeting, err error) {
	g, err = p.Initialize(ctx)
	if err == nil {
		return append(g.Versions, LegacyVersion)[0], g, nil
	}
	if refused, ok := errors.AsType[*ResponseError](err); !ok || refused.WantsCredentials() {
		return "", Greeting{}, err
	}
	g, modernErr := p.Discover(ctx)
	refused, ok := errors.AsType[*ResponseError](modernErr)
	switch {
	case ok && refused.WantsCredentials():
		return "", Greeting{}, modernErr
	case modernErr != nil:
		return "", Greeting{}, err
	case !slices.Contains(g.Versions, ModernVersion):
		return "", Greeting{}, problem.Upstream.Errorf("the server refused the handshake of MCP %s, and does not speak %s", LegacyVersion, ModernVersion)
	}
	return ModernVersion, g, nil
}

// Initialize makes the legacy handshake. Where only its closing notification
// fails, the error comes with the greeting.
func (p *Peer) Initialize(ctx context.Context) (Greeting, error) {
	p.modern = false
	g, err := p.greet(ctx, mcp.MethodInitialize, params{Version: LegacyVersion, Client: p.self(), Capabilities: &struct{}{}})
	if err != nil {
		return g, err
	}
	p.modern = slices.Equal(g.Versions, []string{ModernVersion})
	// If the server minds the notification, the next request will say so.
	_, err = p.Send(ctx, Initialized())
	return g, err
}

// Initialized returns the notification that ends a legacy handshake.
func Initialized() *mcp.Message {
	const method = "notifications/initialized"
	return &mcp.Message{Kind: mcp.Notification, Method: method, Body: []byte(`{"jsonrpc":"2.0","method":"` + method + `"}`)}
}

// Discover makes the modern handshake.
func (p *Peer) Discover(ctx context.Context) (Greeting, error) {
	p.modern = true
	return p.greet(ctx, mcp.MethodDiscover, params{})
}

func (p *Peer) greet(ctx context.Context, method string, with params) (Greeting, error) {
	result, err := p.request(ctx, method, with)
	if err != nil {
		return Greeting{}, err
	}
	var named struct {
		Version  string   `json:"protocolVersion"`
		Versions []string `json:"supportedVersions"`
	}
	_ = Decode(result, &named) // What cannot be read names no version.
	if named.Version != "" && (!p.modern || named.Versions == nil) {
		named.Versions = []string{named.Version}
	}
	return Greeting{Versions: named.Versions, Result: result}, nil
}

// List returns one page of a list, such as tools/list, in the era of the latest handshake.
func (p *Peer) List(ctx context.Context, method, cursor string) (jsontext.Value, error) {
	return p.request(ctx, method, params{Cursor: cursor})
}

// request returns a result. Any other answer is a [*ResponseError].
func (p *Peer) request(ctx context.Context, method string, with params) (jsontext.Value, error) {
	p.requests++
	if p.modern {
		with.Meta = &modernMeta{Version: ModernVersion, Client: p.self()}
	}
	body, err := json.Marshal(request{JSONRPC: "2.0", ID: p.requests, Method: method, Params: with})
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", method, err)
	}
	m, refusal := mcp.Parse(body)
	if refusal != nil {
		return nil, fmt.Errorf("encoding %s: %s", method, refusal.Message)
	}
	answer, err := p.Send(ctx, m)
	if err != nil {
		return nil, err
	}
	var response struct {
		Result jsontext.Value `json:"result"`
		Error  *RPCError      `json:"error"`
	}
	err = Decode(bytes.TrimPrefix(answer.Data, []byte("\uFEFF")), &response)
	if err != nil || !answer.OK() || response.Error != nil || response.Result == nil {
		return nil, &ResponseError{Head: answer.Head, RPC: response.Error}
	}
	return response.Result, nil
}

// Answered returns the answer of a transport that has no statuses or headers.
func Answered(response []byte) Answer {
	return Answer{Head: Head{Status: http.StatusOK}, Data: response}
}

func (p *Peer) self() *implementation {
	return &implementation{Name: cmp.Or(p.Name, "tollgate"), Version: build.Version()}
}

type request struct {
	JSONRPC string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  params `json:"params"`
}

type params struct {
	Cursor       string          `json:"cursor,omitempty"`
	Version      string          `json:"protocolVersion,omitempty"`
	Capabilities *struct{}       `json:"capabilities,omitzero"`
	Client       *implementation `json:"clientInfo,omitzero"`
	Meta         *modernMeta     `json:"_meta,omitzero"`
}

// modernMeta stands in for the handshake on every modern request.
type modernMeta struct {
	Version      string          `json:"io.modelcontextprotocol/protocolVersion"`
	Client       *implementation `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities struct{}        `json:"io.modelcontextprotocol/clientCapabilities"`
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}
