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
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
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
	return Upstream{Name: "notes", URL: u, Header: http.Header{"Authorization": {"Bearer TOKEN-SECRET"}}, Transport: transport}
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

// forward also checks what must hold of every call: Finish comes once and before
// the last bytes, and no secret reaches the client or the log.
func forward(t *testing.T, r *http.Request, call Call) relayed {
	t.Helper()
	if r.Method == http.MethodPost {
		var refusal *mcp.Refusal
		if call.Message, refusal = readRequest(r); refusal != nil {
			t.Fatalf("%+v", refusal)
		}
	}
	w := httptest.NewRecorder()
	var finished []Outcome
	var sentBefore int
	call.RequestID = "req-1"
	call.Finish = func(o Outcome) { finished, sentBefore = append(finished, o), w.Body.Len() }
	got := relayed{w, Forward(w, r, call)}
	if len(finished) != 1 || finished[0] != got.Outcome || w.Body.Len() > 0 && sentBefore == w.Body.Len() {
		t.Errorf("Finish got %+v after %d bytes of %s", finished, sentBefore, got)
	}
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
