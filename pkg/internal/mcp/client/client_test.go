package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	done     = `{"jsonrpc":"2.0","id":1,"result":{}}`
	progress = `{"jsonrpc":"2.0","method":"notifications/progress"}`
)

func serving(t *testing.T, h http.HandlerFunc) *Conn {
	t.Helper()
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	u, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	return &Conn{Endpoint: Endpoint{URL: u, Transport: s.Client().Transport}}
}

func events(messages ...string) string {
	return "data: " + strings.Join(messages, "\n\ndata: ") + "\n\n"
}

func TestAStreamYieldsOnlyItsOwnResponse(t *testing.T) {
	other, nameless := strings.Replace(done, "1", "2", 1), `{"error":{"code":1}}`
	for stream, want := range map[string][]string{
		events(progress, other, done):          {progress, done, "EOF"},
		events(nameless):                       {nameless, "EOF"},
		": ping\n" + events("junk", done):      {"", "not a JSON-RPC message", done, "EOF"},
		events(progress) + "data: " + progress: {progress, "EOF"},
		"data: " + done:                        {done, "EOF"},
	} {
		s := NewStream(strings.NewReader(stream), []byte("1"))
		var got []string
		for range want {
			reply, err := s.Next()
			if err != nil {
				reply.Data = []byte(err.Error())
			}
			got = append(got, string(reply.Data))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %q; want %q", stream, got, want)
		}
	}
}

func TestAwaitDeliversMessagesAndPassesOverJunk(t *testing.T) {
	var delivered []string
	response, err := NewStream(strings.NewReader(": ping\n"+events("junk", progress, done)), nil).Await(func(m []byte) { delivered = append(delivered, string(m)) })
	if err != nil || string(response) != done || !slices.Equal(delivered, []string{progress}) {
		t.Errorf("got %s, %v after %q", response, err, delivered)
	}
}

func TestAPeerListsInEitherEraAndLeavesNoSession(t *testing.T) {
	for want, options := range map[string]*sdk.StreamableHTTPOptions{LegacyVersion: nil, ModernVersion: {Stateless: true}} {
		server := sdk.NewServer(&sdk.Implementation{Name: "notes"}, nil)
		sdk.AddTool(server, &sdk.Tool{Name: "save"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
			return nil, struct{}{}, nil
		})
		handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
		conn := serving(t, func(w http.ResponseWriter, r *http.Request) {
			if want == ModernVersion && r.Header.Get(mcp.HeaderMethod) == "" {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			handler.ServeHTTP(w, r)
		})
		peer := Peer{Send: conn.Send}
		version, greeting, err := peer.Open(t.Context())
		if err != nil || version != want || !strings.Contains(string(greeting.Result), `"notes"`) {
			t.Fatalf("got %s, %s, %v; want %s", version, greeting.Result, err, want)
		}
		if page, err := peer.List(t.Context(), "tools/list", ""); err != nil || !strings.Contains(string(page), `"save"`) {
			t.Errorf("%s: got %s, %v", want, page, err)
		}
		conn.Close(t.Context())
		if want == LegacyVersion && len(slices.Collect(server.Sessions())) > 0 {
			t.Error("a session was left open")
		}
	}
}

func TestOpenBlamesTheRightHandshake(t *testing.T) {
	const unknown = `200 {"id":1,"error":{"code":-32601,"message":"unknown"}}`
	for _, c := range []struct{ legacy, modern, want string }{
		{"401 ", "unasked", "HTTP 401"},
		{"400 ", "403 ", "HTTP 403"},
		{"404 ", "500 ", "HTTP 404"},
		{"202 ", unknown, "HTTP 202"},
		{unknown, `200 {"id":2,"result":{"supportedVersions":["2099-01-01"]}}`, "the server refused the handshake of MCP 2025-11-25, and does not speak 2026-07-28"},
	} {
		conn := serving(t, func(w http.ResponseWriter, r *http.Request) {
			answer, status := c.legacy, 0
			if r.Header.Get(mcp.HeaderMethod) == mcp.MethodDiscover {
				answer = c.modern
			}
			if _, err := fmt.Sscan(answer, &status); err != nil {
				t.Errorf("%+v: the modern handshake was tried", c)
				return
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, answer[len("200 "):])
		})
		peer := Peer{Send: conn.Send}
		if _, _, err := peer.Open(t.Context()); fmt.Sprint(err) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestABudgetSpansAnswers(t *testing.T) {
	conn := serving(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, done) })
	conn.Budget = &io.LimitedReader{N: int64(2*len(done) - 1)}
	peer := Peer{Send: conn.Send}
	for _, want := range []error{nil, ErrOverBudget} {
		if _, err := peer.List(t.Context(), "tools/list", ""); !errors.Is(err, want) {
			t.Errorf("got %v; want %v", err, want)
		}
	}
}

func TestRedirectsAreFollowedOnlyWhereAllowed(t *testing.T) {
	var arrived atomic.Int32
	conn := serving(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/moved" {
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			return
		}
		arrived.Add(1)
	})
	for refuse, want := range map[bool]int{false: http.StatusOK, true: http.StatusTemporaryRedirect} {
		conn.NoRedirects = refuse
		if answer, err := conn.Send(t.Context(), Initialized()); err != nil || answer.Status != want {
			t.Errorf("got %d, %v; want %d", answer.Status, err, want)
		}
	}
	if arrived.Load() != 1 {
		t.Errorf("the redirect was followed %d times", arrived.Load())
	}
}
