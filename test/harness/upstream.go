package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Upstream is an MCP server, built on the official SDK, that notes what reaches it.
type Upstream struct {
	URL string
	// Server takes further tools, prompts and resources.
	Server *mcp.Server

	mu       sync.Mutex
	requests []Request
}

// Request is what an upstream received.
type Request struct {
	Header http.Header
	Body   []byte
	// Method is the JSON-RPC method. Tool and Arguments are set for a tools/call.
	Method, Tool string
	Arguments    json.RawMessage
}

// NewUpstream starts a server that needs no session and answers in JSON. Each of
// its tools returns its arguments as text.
func NewUpstream(t testing.TB, tools ...string) *Upstream {
	return NewUpstreamWith(t, mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}, tools...)
}

// NewUpstreamWith is NewUpstream with a chosen transport. The zero options give
// sessions and event streams.
func NewUpstreamWith(t testing.TB, options mcp.StreamableHTTPOptions, tools ...string) *Upstream {
	u := &Upstream{Server: mcp.NewServer(&mcp.Implementation{Name: "upstream", Version: "1.0.0"}, nil)}
	for _, tool := range tools {
		u.Handle(tool, func(_ context.Context, arguments json.RawMessage) string { return string(arguments) })
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return u.Server }, &options)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u.note(r) == nil {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	u.URL = server.URL + "/mcp"
	return u
}

// Handle adds or replaces a tool that takes any arguments and returns text.
func (u *Upstream) Handle(tool string, run func(ctx context.Context, arguments json.RawMessage) string) {
	u.Server.AddTool(&mcp.Tool{Name: tool, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run(ctx, call.Params.Arguments)}}}, nil
		})
}

func (u *Upstream) note(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	var message struct {
		Method string
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	_ = json.Unmarshal(body, &message) // A request that is no message is noted all the same.
	request := Request{Header: r.Header.Clone(), Body: body, Method: message.Method}
	if message.Method == "tools/call" {
		request.Tool, request.Arguments = message.Params.Name, message.Params.Arguments
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.requests = append(u.requests, request)
	return nil
}

// Requests returns every HTTP request so far.
func (u *Upstream) Requests() []Request {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.requests)
}

// Calls returns the calls of the named tools, or of all, that have arrived.
func (u *Upstream) Calls(tools ...string) []Request {
	return slices.DeleteFunc(u.Requests(), func(r Request) bool {
		return r.Method != "tools/call" || len(tools) > 0 && !slices.Contains(tools, r.Tool)
	})
}

// Count returns the number of Calls.
func (u *Upstream) Count(tools ...string) int { return len(u.Calls(tools...)) }
