package relay

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

func TestOnlyListedHeadersCross(t *testing.T) {
	const body = `{"jsonrpc":"2.0", "id":7,"method":"tools/call","params":{"name":"save","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`
	up := serving(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		if string(sent) != body || r.RequestURI != upstreamPath {
			t.Errorf("the upstream got %s at %s", sent, r.RequestURI)
		}
		if diff := cmp.Diff(http.Header{
			"Accept": {"application/json, text/event-stream"}, "Accept-Encoding": {"gzip"}, "Authorization": {"Bearer TOKEN-SECRET"},
			"Content-Length": {fmt.Sprint(len(body))}, "Content-Type": {"application/json"}, "User-Agent": {"tollgate"},
			"Mcp-Method": {"tools/call"}, "Mcp-Name": {"save"}, "Mcp-Param-Region": {"eu"}, "Mcp-Protocol-Version": {"2026-07-28"},
			"Traceparent": {"00-a-b-01"}, "Tracestate": {"k=v"},
		}, r.Header); diff != "" {
			t.Error(diff)
		}
		answering(200, done, "Set-Cookie: a=b", "Www-Authenticate: Bearer", "Cache-Control: public", "Retry-After: 3", "Access-Control-Allow-Origin: *")(w, r)
	})
	got := forwarded(t, incoming(body, "Accept: application/json", "Authorization: Bearer tg_key", "X-Api-Key: tg_key", "Cookie: c=d", "Last-Event-ID: 4",
		"X-Forwarded-For: 10.0.0.1", "Mcp-Session-Id: unopened", "Mcp-Method: tools/call", "Mcp-Name: save", "Mcp-Param-Region: eu",
		"MCP-Protocol-Version: 2026-07-28", "traceparent: 00-a-b-01", "tracestate: k=v"), Call{Upstream: up})
	if diff := cmp.Diff(http.Header{
		"Cache-Control": {"no-store"}, "Content-Length": {fmt.Sprint(len(done))}, "Content-Type": {"application/json"},
		"Retry-After": {"3"}, "X-Content-Type-Options": {"nosniff"},
	}, got.Header()); diff != "" {
		t.Error(diff)
	}
}

func TestLegacyRequestsLoseParamHeaders(t *testing.T) {
	up := serving(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Param-Region") != "" {
			t.Error("a header that nobody checks against the body went upstream")
		}
		answering(200, done)(w, r)
	})
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		forwarded(t, incoming(toolCall, "MCP-Protocol-Version: "+version, "Mcp-Param-Region: eu"), Call{Upstream: up})
	}
}

func TestSessionsPassTheChain(t *testing.T) {
	var sent string
	chain := Chain{Session: func(s Session) (string, error) { return "sealed(" + s.ID + ")", nil }}
	call := Call{Session: Session{ID: "s0"}, Upstream: serving(t, func(w http.ResponseWriter, r *http.Request) {
		sent = r.Header.Get(mcp.HeaderSession)
		answering(200, done, "Mcp-Session-Id: s1")(w, r)
	})}
	if got := forwardedThrough(t, incoming(toolCall, "Mcp-Session-Id: sealed(s0)"), call, chain).Header().Get(mcp.HeaderSession); got != "sealed(s1)" || sent != "s0" {
		t.Errorf("the session went up as %q and came back as %q", sent, got)
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestAnswers(t *testing.T) {
	const (
		failed    = `{"jsonrpc":"2.0","id":7,"result":{"isError":true}}`
		more      = `{"jsonrpc":"2.0","id":7,"result":{"resultType":"input_required"}}`
		wrongEra  = `{"jsonrpc":"2.0","id":7,"error":{"code":-32022,"message":"Unsupported","data":{"supported":["2025-11-25"]}}}`
		noSession = `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`
	)
	for name, c := range map[string]struct {
		in       *http.Request
		upstream http.HandlerFunc
		status   int
		body     string
		class    Class
	}{
		"JSON":                {incoming(toolCall), answering(200, done+"\n"), 200, done + "\n", OK},
		"gzip":                {incoming(toolCall), answering(200, gzipped(done), "Content-Encoding: gzip"), 200, done, OK},
		"gzip stream":         {incoming(toolCall), answering(200, gzipped(event(done)), "Content-Encoding: gzip", "Content-Type: text/event-stream"), 200, event(done), OK},
		"JSON as an event":    {incoming(toolCall, "Accept: text/event-stream"), answering(200, done+"\r\n"), 200, event(done), OK},
		"stream as JSON":      {incoming(toolCall, "Accept: application/json"), streaming(event(progress) + event(done)), 200, done, OK},
		"tool error":          {incoming(toolCall), answering(200, failed), 200, failed, ToolError},
		"another round":       {incoming(toolCall), streaming(event(more)), 200, event(more), InputRequired},
		"JSON-RPC error":      {incoming(toolCall), answering(200, wrongEra), 200, wrongEra, RPCError},
		"4xx shows the era":   {incoming(toolCall), answering(400, wrongEra), 400, wrongEra, Rejected},
		"lost session":        {incoming(toolCall), answering(404, noSession), 404, noSession, Rejected},
		"notification, 200":   {incoming(notification), answering(200, "{}"), 202, "", OK},
		"client's reply, 204": {incoming(done), answering(204, ""), 202, "", OK},
		"DELETE":              {incoming(""), answering(200, "bye"), 204, "", OK},
	} {
		got := forwarded(t, c.in, Call{Upstream: serving(t, c.upstream)})
		if got.Code != c.status || got.Body.String() != c.body || got.Class != c.class || !got.Left || got.Declined() != (c.class == InputRequired) {
			t.Errorf("%s: got %s", name, got)
		}
		if c.status == http.StatusAccepted && got.Header().Get("Content-Length") != "0" {
			t.Errorf("%s: headers %v", name, got.Header())
		}
	}
}

func TestListsAreFilteredInBothTypes(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":7,"result":{"tools":[{"name":"a"},{"name":"SECRET"}]}}`
	ask := `{"jsonrpc":"2.0","id":7,"method":"tools/list"}`
	request, _ := readRequest(incoming(ask))
	chain := Chain{Steps: []Step{func(reply *mcp.Reply) ([]byte, error) {
		return reply.FilterLists(request, func(_ mcp.TargetKind, name string, _ []byte) bool { return name == "a" })
	}}}
	for _, h := range []http.HandlerFunc{answering(200, list), streaming(event(strings.Replace(list, "7", "8", 1)) + event(list))} {
		if got := forwardedThrough(t, incoming(ask), Call{Upstream: serving(t, h)}, chain); !strings.Contains(got.Body.String(), `"tools":[{"name":"a"}]`) {
			t.Errorf("got %s", got)
		}
	}
	broken := serving(t, streaming(event(`{"jsonrpc":"2.0","id":7,"result":{"tools":["SECRET"]}}`)))
	wantError(t, forwardedThrough(t, incoming(ask), Call{Upstream: broken}, chain), Broken, "cannot filter")
}

func TestEveryMessagePassesEveryStepInOrder(t *testing.T) {
	const (
		question = `{"jsonrpc":"2.0","id":"q","method":"roots/list"}`
		refused  = `{"jsonrpc":"2.0","id":null,"error":{"code":1}}`
	)
	signing := func(name string) Step {
		return func(reply *mcp.Reply) ([]byte, error) {
			return slices.Concat(reply.Data[:len(reply.Data)-1], []byte(`,"`+name+`":1}`)), nil
		}
	}
	signed := func(message string) string { return message[:len(message)-1] + `,"a":1,"b":1}` }
	for want, upstream := range map[string]http.HandlerFunc{
		signed(done):    answering(200, done),
		signed(refused): answering(400, refused),
		event(signed(progress)) + ": keep-alive\n\n" + event(signed(question)) + event(signed(done)): streaming(event(progress) + ": ping\n" + event(question) + event(done)),
	} {
		if got := forwardedThrough(t, incoming(toolCall), Call{Upstream: serving(t, upstream)}, Chain{Steps: []Step{signing("a"), signing("b")}}); got.Body.String() != want {
			t.Errorf("got %s; want %q", got, want)
		}
	}
}

func TestAnExchangeNeedsNoAgent(t *testing.T) {
	request, _ := readRequest(incoming(toolCall))
	x := NewExchange(t.Context(), Call{Message: request, Upstream: serving(t, streaming(event(progress)+event(done)))})
	defer x.Close(func() error { return nil })
	if head, err := x.Send(); err != nil || !head.Stream {
		t.Fatalf("got %+v, %v", head, err)
	}
	for _, want := range []string{progress, done} {
		if m, err := x.Next(); err != nil || string(m.Data) != want || m.Last() != (want == done) {
			t.Fatalf("got %s, %v; want %s", m.Data, err, want)
		}
	}
	if got := x.Outcome(); got != (Outcome{Left: true, Status: http.StatusOK, Class: OK}) {
		t.Errorf("got %+v", got)
	}
}

func TestUnsupportedMethodsStayHere(t *testing.T) {
	up := serving(t, func(http.ResponseWriter, *http.Request) { t.Error("the request went upstream") })
	for _, method := range []string{"tasks/list", "subscriptions/listen"} {
		got := forwarded(t, incoming(`{"jsonrpc":"2.0","id":7,"method":"`+method+`"}`), Call{Upstream: up})
		if got.Code != http.StatusOK || got.Left || got.Class != Unsupported || !strings.Contains(got.Body.String(), `"id":7,"error":{"code":-32601`) {
			t.Errorf("%s: got %s", method, got)
		}
	}
}

// BenchmarkForward measures the gateway's own work, with no network.
func BenchmarkForward(b *testing.B) {
	for contentType, body := range map[string]string{mcp.TypeJSON: done, mcp.TypeSSE: event(done)} {
		header := http.Header{"Content-Type": {contentType}}
		up := upstreamAt(b, "https://notes.example", roundTripper(func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Header: header, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body))}, nil
		}))
		r := incoming(toolCall)
		m, _ := readRequest(r)
		chain := Chain{Secrets: up.Secrets}
		b.Run(contentType, func(b *testing.B) {
			b.ReportAllocs()
			w := httptest.NewRecorder()
			for b.Loop() {
				w.Body.Reset()
				if o := relayTo(w, r, Call{Message: m, Upstream: up, RequestID: "r"}, chain); o.Class != OK {
					b.Fatal(o)
				}
			}
		})
	}
}
