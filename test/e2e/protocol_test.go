package e2e_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// wirePolicy lets through all that does not have "secret" in its name.
const wirePolicy = `{"version":"1","default":"allow","hide":["secret*"],
	"resources":{"deny":["note://secret*"]},"prompts":{"deny":["secret*"]},"methods":{"deny":["secret/*"]}}`

func rpcRequest(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func rpcCall(params string) string { return rpcRequest("tools/call", params) }

// rpcCode returns the code of the reply's JSON-RPC error, or 0.
func rpcCode(r harness.Reply) int {
	if failure := r.Message().Error; failure != nil {
		return failure.Code
	}
	return 0
}

// bodyless sends a request without a body and follows no redirect; headers are
// names and values in turn.
func bodyless(t *testing.T, method, url string, headers ...string) harness.Reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return harness.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body), Err: err}
}

func TestProtocolRequests(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t, "save", "secret")
		g := d.Guard("notes", up.URL, wirePolicy)
		t.Run("bad input", func(t *testing.T) { checkBadInput(t, g) })
		t.Run("own answers", func(t *testing.T) { checkOwnAnswers(t, g) })
		t.Run("routes and origins", func(t *testing.T) { checkRoutesAndOrigins(t, d, g) })
		if sent := up.Requests(); len(sent) > 0 {
			t.Fatalf("%d refused requests went upstream, the first being %.200s", len(sent), sent[0].Body)
		}
		t.Run("accepted", func(t *testing.T) { checkAccepted(t, g, up) })
	}, harness.Env("TOLLGATE_ORIGINS", "https://app.example"))
}

func checkBadInput(t *testing.T, g harness.Grant) {
	save := rpcCall(`{"name":"save"}`)
	for name, c := range map[string]struct {
		body         string
		status, code int
		headers      []string
	}{
		"batch":              {"[" + save + "]", 400, -32600, nil},
		"repeated key":       {rpcCall(`{"name":"secret","name":"save"}`), 400, -32600, nil},
		"key by case":        {rpcCall(`{"name":"save","Name":"secret"}`), 400, -32600, nil},
		"key by folding":     {`{"jsonrpc":"2.0","id":1,"method":"ping","paramſ":{}}`, 400, -32600, nil},
		"method by case":     {rpcRequest("Tools/Call", `{"name":"secret"}`), 400, -32600, nil},
		"method and result":  {`{"jsonrpc":"2.0","id":1,"method":"ping","result":{}}`, 400, -32600, nil},
		"null id":            {`{"jsonrpc":"2.0","id":null,"method":"ping"}`, 400, -32600, nil},
		"call with no id":    {`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"secret"}}`, 400, -32600, nil},
		"notification's id":  {rpcRequest("notifications/initialized", "{}"), 400, -32600, nil},
		"name not a string":  {rpcCall(`{"name":["secret"]}`), 400, -32600, nil},
		"arguments a string": {rpcCall(`{"name":"save","arguments":"{}"}`), 400, -32600, nil},
		"too deep":           {rpcCall(`{"name":"save","arguments":{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}}`), 400, -32600, nil},
		"invalid UTF-8":      {rpcCall("{\"name\":\"save\xff\"}"), 400, -32700, nil},
		"trailing data":      {save + "\n" + rpcCall(`{"name":"secret"}`), 400, -32700, nil},
		"empty":              {"", 400, -32700, nil},
		"method header":      {save, 400, -32020, []string{"Mcp-Method", "ping"}},
		"name header":        {save, 400, -32020, []string{"Mcp-Name", "=?base64?c2VjcmV0?="}},
		"version header": {rpcCall(`{"name":"save","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`),
			400, -32020, []string{"MCP-Protocol-Version", "2025-11-25"}},
		"media type":     {save, 415, -32600, []string{"Content-Type", "text/plain"}},
		"compressed":     {save, 415, -32600, []string{"Content-Encoding", "gzip"}},
		"foreign origin": {save, 403, -32600, []string{"Origin", "https://evil.example"}},
		"no key":         {save, 401, -31002, []string{"Authorization", ""}},
		"forged session": {save, 404, -31005, []string{"Mcp-Session-Id", "forged"}},
	} {
		if r := g.Post(c.body, c.headers...); r.Status != c.status || rpcCode(r) != c.code {
			t.Errorf("%s: got %s, want %d and %d", name, r, c.status, c.code)
		}
	}
	if r := g.Post(save+strings.Repeat(" ", 4<<20), "Expect", "100-continue"); r.Status != http.StatusRequestEntityTooLarge {
		t.Errorf("over 4 MiB: got %s", r)
	}
}

func checkOwnAnswers(t *testing.T, g harness.Grant) {
	for _, id := range []string{`"1"`, `0`, `""`, `9007199254740993`} {
		r := g.Post(`{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"secret"}}`)
		if !r.Refused() || string(r.Message().ID) != id || strings.Contains(r.Body, "structuredContent") ||
			!strings.Contains(r.Body, `"resultType":"complete","_meta":{"dev.tollgate/decision":{"decision":"deny","id":"`) {
			t.Errorf("id %s: got %s", id, r)
		}
	}
	for accept, want := range map[string]string{"text/event-stream": "text/event-stream", "application/json": "application/json", "": "application/json"} {
		if r := g.Post(rpcCall(`{"name":"secret"}`), "Accept", accept); !r.Refused() || r.Header.Get("Content-Type") != want ||
			r.Header.Get("Cache-Control") != "no-store" || r.Header.Get("X-Request-Id") == "" {
			t.Errorf("Accept %q: got %v %s", accept, r.Header, r)
		}
	}
	for _, body := range []string{
		rpcRequest("resources/read", `{"uri":"note://secret"}`),
		rpcRequest("resources/subscribe", `{"uri":"note://secret"}`),
		rpcRequest("prompts/get", `{"name":"secret"}`),
		rpcRequest("completion/complete", `{"ref":{"type":"ref/prompt","name":"secret"}}`),
		rpcRequest("completion/complete", `{"ref":{"type":"ref/resource","uri":"note://secret/{id}"}}`),
		rpcRequest("secret/reboot", `{}`),
	} {
		if r := g.Post(body); r.Status != http.StatusOK || rpcCode(r) != -31001 || !strings.Contains(string(r.Message().Error.Data), `"decision":"deny"`) {
			t.Errorf("%s: got %s", body, r)
		}
	}
	if r := g.Post(rpcRequest("tasks/list", `{}`)); r.Status != http.StatusOK || rpcCode(r) != -32601 {
		t.Errorf("tasks/list: got %s", r)
	}
}

func checkRoutesAndOrigins(t *testing.T, d *harness.Deployment, g harness.Grant) {
	for _, method := range []string{http.MethodGet, http.MethodPut} {
		for _, url := range []string{g.URL, g.URL + "/"} {
			if r := bodyless(t, method, url); r.Status != http.StatusMethodNotAllowed || r.Header.Get("Allow") != "POST, DELETE" {
				t.Errorf("%s %s: got %v %s", method, url, r.Header, r)
			}
		}
	}
	for _, path := range []string{"/.well-known/oauth-protected-resource", "/.well-known/oauth-protected-resource/mcp/notes", "/mcp/notes/.well-known/openid-configuration", "/register"} {
		if r := bodyless(t, http.MethodGet, d.URL+path); r.Status != http.StatusNotFound {
			t.Errorf("%s: got %s", path, r)
		}
	}
	preflight := bodyless(t, http.MethodOptions, g.URL, "Origin", "https://app.example", "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
	if h := preflight.Header; preflight.Status != http.StatusNoContent || h.Get("Access-Control-Allow-Origin") != "https://app.example" || h.Get("Access-Control-Allow-Headers") != "authorization" {
		t.Errorf("preflight: got %v %s", h, preflight)
	}
	if d.Stack == nil {
		if r := bodyless(t, http.MethodDelete, g.URL, "Host", "rebound.example"); r.Status != http.StatusForbidden {
			t.Errorf("another Host: got %s", r)
		}
		return
	}
	recording := d.Stack.Record()
	bodyless(t, http.MethodGet, g.URL, "Authorization", "Bearer "+g.Key)
	if calls := recording.Calls(); len(calls) > 0 {
		t.Errorf("a GET cost the calls %v", calls)
	}
}

func checkAccepted(t *testing.T, g harness.Grant, up *harness.Upstream) {
	odd := "{ \"params\":{\"arguments\":{\"n\":1.10,\"big\":9007199254740993,\"http_proxy\":\"é<\",\"HTTP_PROXY\":\"\\u00e9\"},\r\n" +
		`"name":"save"},"x":[],"method":"tools/call","id":2.0,"jsonrpc":"2.0"} `
	slash := g
	slash.URL += "/"
	r := slash.Post(odd, "Content-Type", "Application/JSON; charset=UTF-8", "Accept", "application/json", "Origin", "https://app.example",
		"Authorization", "", "X-Api-Key", g.Key, "Cookie", "a=b", "traceparent", "00-a-b-01", "Mcp-Param-Region", "eu")
	if !r.OK() || r.Header.Get("Access-Control-Allow-Origin") != "https://app.example" {
		t.Fatalf("got %v %s", r.Header, r)
	}
	sent := up.Calls()[0]
	if h := sent.Header; string(sent.Body) != odd || h.Get("Traceparent") != "00-a-b-01" || h.Get("Accept") != "application/json, text/event-stream" ||
		h.Get("Authorization")+h.Get("X-Api-Key")+h.Get("Cookie")+h.Get("Origin")+h.Get("Mcp-Param-Region") != "" {
		t.Errorf("the upstream got %v %s", h, sent.Body)
	}
	if r := g.Call("save", `{"text":"`+strings.Repeat("x", 3<<20)+`"}`); !r.OK() || len(r.Text()) < 3<<20 {
		t.Errorf("a call of 3 MiB: got %.200s", r)
	}
	if r := g.Post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`); r.Status != http.StatusAccepted || r.Body != "" {
		t.Errorf("a notification: got %s", r)
	}
}
