package e2e_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	wireDone     = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"done"}]}}`
	wireProgress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}`
)

// puppet is an upstream that does whatever the test last told it to.
type puppet struct {
	url     string
	handler atomic.Pointer[http.HandlerFunc]
}

func newPuppet(t *testing.T) *puppet {
	p := &puppet{}
	p.does(wireReply(http.StatusNotFound, ""))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a closed connection.
		(*p.handler.Load())(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.url = server.URL + "/mcp?token=URL-SECRET"
	return p
}

func (p *puppet) does(h http.HandlerFunc) { p.handler.Store(&h) }

// wireReply answers with a body; headers are names and values in turn.
func wireReply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func wireStream(body string) http.HandlerFunc {
	return wireReply(http.StatusOK, body, "Content-Type", "text/event-stream")
}

// heldOpen sends the start of a stream and never its end.
func heldOpen(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		wireStream(body)(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

func TestProtocolUpstreams(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := newPuppet(t)
		g := d.Guard("notes", up.url, wirePolicy, "--header", "Authorization: Bearer TOKEN-SECRET")
		t.Run("failures", func(t *testing.T) { checkUpstreamFailures(t, g, up) })
		t.Run("statuses", func(t *testing.T) { checkUpstreamStatuses(t, g, up) })
		t.Run("streams", func(t *testing.T) { checkStreams(t, g, up) })
		t.Run("lists", func(t *testing.T) { checkLists(t, g, up) })
		if strings.Contains(d.Log(), "-SECRET") {
			t.Error("the log holds the upstream's URL or credentials")
		}
	})
}

func checkUpstreamFailures(t *testing.T, g harness.Grant, up *puppet) {
	const page = "Cannot POST /mcp?token=URL-SECRET as Bearer TOKEN-SECRET"
	endless := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; err = packed.Flush() {
			_, _ = packed.Write(chunk)
		}
	}
	for name, c := range map[string]struct {
		upstream http.HandlerFunc
		words    string
	}{
		"401":            {wireReply(401, page, "WWW-Authenticate", "Bearer"), "did not run"},
		"403":            {wireReply(403, page), "did not run"},
		"429":            {wireReply(429, page, "Retry-After", "7"), "7 s"},
		"502":            {wireReply(502, page), "may have run"},
		"not JSON":       {wireReply(200, page), "may have run"},
		"early end":      {wireStream("data: " + wireProgress + "\n\n"), "may have run"},
		"dropped":        {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "may have run"},
		"endless gzip":   {endless, "16 MiB"},
		"redirect loop":  {wireReply(307, "", "Location", "/again"), "redirects"},
		"another origin": {wireReply(307, "", "Location", strings.Replace(up.url, "127.0.0.1", "localhost", 1)), "one origin"},
	} {
		up.does(c.upstream)
		r := g.Call("save", "")
		if r.Status != http.StatusOK || rpcCode(r) != -31003 || string(r.Message().ID) != "1" || !strings.Contains(r.Text(), c.words) ||
			!strings.Contains(r.Text(), `"notes"`) || strings.Contains(fmt.Sprint(r.Header, r), "SECRET") || strings.Contains(fmt.Sprint(r.Header), "Authenticate") {
			t.Errorf("%s: got %v %s", name, r.Header, r)
		}
	}
}

func checkUpstreamStatuses(t *testing.T, g harness.Grant, up *puppet) {
	up.does(wireReply(400, `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"not for TOKEN-SECRET"}}`))
	if r := g.Call("save", ""); r.Status != http.StatusBadRequest || rpcCode(r) != -32022 || r.Text() != "not for [redacted]" {
		t.Errorf("a 400: got %s", r)
	}
	up.does(wireStream(`data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"TOKEN-SECRET"}}` + "\n\n" +
		`data: {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"TOKEN-SECRET at URL-SECRET"}]}}` + "\n\n"))
	if r := g.Call("save", ""); r.Text() != "[redacted] at [redacted]" || !strings.Contains(r.Body, `{"data":"[redacted]"}`) {
		t.Errorf("credentials outside an error: got %s", r)
	}
	up.does(wireReply(200, "{}", "Set-Cookie", "a=b"))
	for _, body := range []string{`{"jsonrpc":"2.0","method":"notifications/initialized"}`, `{"jsonrpc":"2.0","id":4,"result":{}}`} {
		if r := g.Post(body); r.Status != http.StatusAccepted || r.Body != "" || r.Header.Get("Set-Cookie") != "" {
			t.Errorf("%s: got %v %s", body, r.Header, r)
		}
	}
	up.does(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI == "/mcp?token=URL-SECRET" {
			http.Redirect(w, r, "/mcp/", http.StatusPermanentRedirect)
		} else if r.RequestURI == "/mcp/" && r.Header.Get("Authorization") == "Bearer TOKEN-SECRET" {
			wireReply(200, wireDone)(w, r)
		}
	})
	if r := g.Call("save", ""); r.Body != wireDone {
		t.Errorf("after a redirect: got %s", r)
	}
}

func checkStreams(t *testing.T, g harness.Grant, up *puppet) {
	foreign := strings.Replace(wireDone, `"id":1`, `"id":2`, 1)
	up.does(heldOpen("\uFEFFid: 1\r\ndata: " + wireProgress + "\r\n\r\ndata: " + foreign + "\n\nid: 2\rdata: " + wireDone[:17] + "\rdata: " + wireDone[17:] + "\r\r"))
	if r := g.Call("save", ""); r.Err != nil || r.Body != "event: message\ndata: "+wireProgress+"\n\nevent: message\ndata: "+wireDone+"\n\n" {
		t.Errorf("got %q", r)
	}
	if r := g.Post(rpcCall(`{"name":"save"}`), "Accept", "application/json"); r.Text() != "done" || r.Header.Get("Content-Type") != "application/json" {
		t.Errorf("a client that takes only JSON: got %s", r)
	}
	var posts atomic.Int32
	up.does(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
			wireStream("id: primed\nretry: 10\ndata:\n\n")(w, r)
		} else if r.Header.Get("Last-Event-ID") == "primed" {
			wireStream("id: next\ndata: "+wireDone+"\n\n")(w, r)
		}
	})
	if r := g.Call("save", ""); r.Text() != "done" || posts.Load() != 1 || strings.Contains(r.Body, "id: ") {
		t.Errorf("resuming: got %s after %d POSTs", r, posts.Load())
	}
}

func checkLists(t *testing.T, g harness.Grant, up *puppet) {
	for _, c := range []struct{ method, sent, want string }{
		{"tools/list", `{"tools":[{"name":"secret"},{"name":"a", "x":1.0}],"ttlMs":9000000,"cacheScope":"public"}`, `{"tools":[{"name":"a", "x":1.0}],"ttlMs":60000,"cacheScope":"private"}`},
		{"tools/list", `{"tools":[{"name":"secret"}],"nextCursor":"2"}`, `{"tools":[],"nextCursor":"2"}`},
		{"ping", `{"tools":[{"name":"secret"}]}`, `{"tools":[]}`},
		{"prompts/list", `{"prompts":[{"name":"secret"},{"name":"p"}]}`, `{"prompts":[{"name":"p"}]}`},
		{"resources/list", `{"resources":[{"uri":"note://a"},{"uri":"note://secret"}]}`, `{"resources":[{"uri":"note://a"}]}`},
		{"resources/templates/list", `{"resourceTemplates":[{"uriTemplate":"note://secret/{id}"}]}`, `{"resourceTemplates":[]}`},
		{"initialize", `{"capabilities":{"tasks":{"list":{},"cancel":{}}}}`, `{"capabilities":{"tasks":{"cancel":{}}}}`},
		{"tools/list", `{"tools":["secret"]}`, ""},
	} {
		message := `{"jsonrpc":"2.0","id":1,"result":` + c.sent + `}`
		for _, h := range []http.HandlerFunc{wireReply(200, message), wireStream("data: " + message + "\n\n")} {
			up.does(h)
			if r := g.Post(rpcRequest(c.method, "{}")); string(r.Message().Result) != c.want || c.want == "" && rpcCode(r) != -31003 {
				t.Errorf("%s %s: got %s", c.method, c.sent, r)
			}
		}
	}
}

func TestProtocolDeadlinesAndSubscriptions(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := newPuppet(t)
		g := d.Guard("notes", up.url, wirePolicy, "--timeout", "2s", "--subscriptions")
		listen := func(g harness.Grant, uri string) harness.Reply {
			return g.Post(rpcRequest("subscriptions/listen", `{"notifications":{"resourceSubscriptions":["note://a","`+uri+`"]}}`))
		}
		up.does(heldOpen("data: " + wireProgress + "\n\n"))
		replies := harness.Together(2, func(i int) harness.Reply {
			if i == 0 {
				return g.Call("save", "")
			}
			return listen(g, "note://b")
		})
		if r := replies[0]; r.Err != nil || rpcCode(r) != -31003 || !strings.Contains(r.Text(), "in time") {
			t.Errorf("a call past its deadline: got %s", r)
		}
		if r := replies[1]; !r.OK() || !strings.Contains(r.Body, wireProgress) || !strings.Contains(r.Body, `"io.modelcontextprotocol/subscriptionId":1`) {
			t.Errorf("a subscription past its deadline: got %s", r)
		}
		if r := listen(g, "note://secret"); rpcCode(r) != -31001 {
			t.Errorf("a subscription to a denied resource: got %s", r)
		}

		// Unless a server's settings say otherwise, only `serve` holds such streams.
		byDefault := d.Guard("plain", up.url, wirePolicy)
		up.does(wireReply(200, `{"jsonrpc":"2.0","id":1,"result":{"capabilities":{"tools":{"listChanged":true}}}}`))
		discovered, listened := byDefault.Post(rpcRequest("server/discover", "{}")), listen(byDefault, "note://b")
		if on := d.Stack == nil; strings.Contains(discovered.Body, "listChanged") != on || listened.OK() != on {
			t.Errorf("by default: discovery gave %s and listening %s", discovered, listened)
		}
	})
}
