package relay

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

const (
	toolCall     = `{"jsonrpc":"2.0", "id":7,"method":"tools/call","params":{"name":"save","arguments":{"n":1.10}}}`
	notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	done         = `{"jsonrpc":"2.0","id":7,"result":{"content":[]}}`
	progress     = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}`

	upstreamPath = "/s/PATH-SECRET-0123/mcp?key=QUERY%2FSECRET"
)

func event(message string) string { return "event: message\ndata: " + message + "\n\n" }

func upstreamAt(t testing.TB, base string, transport http.RoundTripper) Upstream {
	t.Helper()
	u, err := url.Parse(base + upstreamPath)
	if err != nil {
		t.Fatal(err)
	}
	header := http.Header{"Authorization": {"Bearer TOKEN-SECRET"}}
	return Upstream{Name: "notes", Endpoint: client.Endpoint{URL: u, Header: header, Transport: transport}, Secrets: mask.InAddress(u, header)}
}

// serving runs h on loopback, behind the real guarded transport.
func serving(t testing.TB, h http.HandlerFunc) Upstream {
	t.Helper()
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return upstreamAt(t, s.URL, egress.New(egress.Rules{Private: true}).Transport())
}

// answering replies to every request alike; headers are "Name: value" lines.
func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		addHeaders(w.Header(), headers)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func streaming(body string) http.HandlerFunc {
	return answering(http.StatusOK, body, "Content-Type: Text/Event-Stream; charset=utf-8")
}

func addHeaders(h http.Header, lines []string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		h.Add(name, value)
	}
}

// incoming is a POST of body, or a DELETE if body is empty.
func incoming(body string, headers ...string) *http.Request {
	if body == "" {
		return httptest.NewRequest(http.MethodDelete, "/mcp/notes", nil)
	}
	r := httptest.NewRequest(http.MethodPost, "/mcp/notes", strings.NewReader(body))
	addHeaders(r.Header, append(headers, "Content-Type: application/json"))
	return r
}

// relayed is what the client and the caller of Forward saw.
type relayed struct {
	*httptest.ResponseRecorder
	Outcome
}

func (r relayed) String() string {
	return fmt.Sprintf("%d %.600q %+v", r.Code, r.Body, r.Outcome)
}

// relayTo answers r in full, as the gateway does.
func relayTo(w http.ResponseWriter, r *http.Request, call Call, chain Chain) Outcome {
	call.Header = r.Header
	x, to := NewExchange(r.Context(), call), NewDelivery(w)
	defer x.Close(to.Flush)
	answer, outcome := Forward(x, chain, to)
	to.End(answer)
	return outcome
}

func forwarded(t *testing.T, r *http.Request, call Call) relayed {
	t.Helper()
	return forwardedThrough(t, r, call, Chain{})
}

// forwardedThrough ends the chain with masking, and checks what must hold of every
// call: no secret reaches the client or the log.
func forwardedThrough(t *testing.T, r *http.Request, call Call, chain Chain) relayed {
	t.Helper()
	if r.Method == http.MethodPost {
		var refusal *mcp.Refusal
		if call.Message, refusal = readRequest(r); refusal != nil {
			t.Fatalf("%+v", refusal)
		}
	}
	w := httptest.NewRecorder()
	call.RequestID = "req-1"
	chain.Secrets = call.Upstream.Secrets
	got := relayed{w, relayTo(w, r, call, chain)}
	if seen := fmt.Sprint(w.Header(), w.Body, got.Err); strings.Contains(seen, "SECRET") || strings.Contains(seen, call.Upstream.URL.Host) {
		t.Errorf("a secret or the address got out: %.600s", seen)
	}
	return got
}

// wantError checks that the client's last message is the gateway's error for id 7.
func wantError(t *testing.T, got relayed, class Class, words ...string) {
	t.Helper()
	body := strings.TrimSpace(got.Body.String())
	last := strings.TrimPrefix(body[strings.LastIndexByte(body, '\n')+1:], "data: ")
	ok := got.Code == http.StatusOK && got.Class == class && got.Err != nil &&
		strings.HasPrefix(last, `{"jsonrpc":"2.0","id":7,"error":{"code":-31003,"message":"The server \"notes\" `)
	for _, w := range words {
		ok = ok && strings.Contains(last, w)
	}
	if !ok {
		t.Errorf("got %s; want a %s error with %q", got, class, words)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func readRequest(r *http.Request) (*mcp.Message, *mcp.Refusal) {
	body, refusal := mcp.ReadBody(r)
	if refusal != nil {
		return nil, refusal
	}
	return mcp.ParseRequest(r.Header, body)
}
