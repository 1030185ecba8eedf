package mcp

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

// post builds a JSON request; headers are "Name: value" lines.
func post(body io.Reader, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/mcp/x", body)
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Add(name, value)
	}
	if r.Header["Content-Type"] == nil {
		r.Header.Set("Content-Type", TypeJSON)
	}
	return r
}

func TestHeadersAgainstBody(t *testing.T) {
	modern := call(`{"name":"héllo","_meta":{"` + metaVersion + `":"2026-07-28"}}`)
	for _, c := range []struct {
		body, headers string
		status, code  int
	}{
		{body: modern, headers: "Mcp-Method: tools/call|Mcp-Name: =?base64?aMOpbGxv?=|MCP-Protocol-Version: 2026-07-28"},
		{body: modern, headers: "Content-Type: Application/JSON; charset=UTF-8|Content-Encoding: identity"},
		{body: request("resources/read", `{"uri":"x://a"}`), headers: "Mcp-Name: x://a"},
		{body: request("tasks/get", `{"taskId":"t1"}`), headers: "Mcp-Name: t1"},
		{body: request("initialize", `{"protocolVersion":"2025-03-26"}`), headers: "MCP-Protocol-Version: 2025-11-25"},
		{modern, "Mcp-Method: tools/list", 400, CodeHeaderMismatch},
		{modern, "Mcp-Method: tools/call|Mcp-Method: ping", 400, CodeHeaderMismatch},
		{modern, "Mcp-Name: other", 400, CodeHeaderMismatch},
		{modern, "Mcp-Name: =?base64?b3RoZXI=?=", 400, CodeHeaderMismatch},
		{modern, "Mcp-Name: =?base64?aMOpbGxv!?=", 400, CodeHeaderMismatch},
		{modern, "MCP-Protocol-Version: 2025-11-25", 400, CodeHeaderMismatch},
		{request("ping", "{}"), "Mcp-Name: delete_all", 400, CodeHeaderMismatch},
		{request("ping", "{}"), "MCP-Protocol-Version: 2025-11-25|MCP-Protocol-Version: 2026-07-28", 400, CodeHeaderMismatch},
		{`{"jsonrpc":"2.0","id":1,"result":{}}`, "Mcp-Method: tools/call", 400, CodeHeaderMismatch},
		{modern, "Content-Type: text/plain", 415, CodeInvalidRequest},
		{modern, "Content-Type: text/plain; x=application/json", 415, CodeInvalidRequest},
		{modern, "Content-Type: application/json; charset=utf-7", 415, CodeInvalidRequest},
		{modern, "Content-Type: ", 415, CodeInvalidRequest},
		{modern, "Content-Encoding: gzip", 415, CodeInvalidRequest},
	} {
		_, r := readRequest(post(strings.NewReader(c.body), strings.Split(c.headers, "|")...))
		if r == nil {
			r = &Refusal{}
		}
		if r.Status != c.status || r.Code != c.code {
			t.Errorf("%s: got %+v, want %d %d", c.headers, r, c.status, c.code)
		}
	}
}

// endless never ends, and counts what is taken from it.
type endless struct{ taken int }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	e.taken += len(p)
	return len(p), nil
}

func TestRequestSize(t *testing.T) {
	body := request("ping", "{}")
	body += strings.Repeat(" ", MaxRequestBytes-len(body))
	for _, reader := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} {
		if m, r := readRequest(post(reader)); r != nil || string(m.Body) != body {
			t.Errorf("a request of exactly the limit: %+v", r)
		}
	}
	for announced, mayTake := range map[int64]int{-1: MaxRequestBytes + 1, MaxRequestBytes + 1: 0} {
		source := new(endless)
		in := post(source)
		in.ContentLength = announced
		if _, r := readRequest(in); r == nil || r.Status != http.StatusRequestEntityTooLarge || source.taken > mayTake {
			t.Errorf("length %d: got %+v after %d bytes", announced, r, source.taken)
		}
	}
}

func TestBodyThatDoesNotArrive(t *testing.T) {
	for err, want := range map[error]int{os.ErrDeadlineExceeded: 408, errors.New("reset"): 400} {
		if _, r := readRequest(post(io.MultiReader(strings.NewReader(request("ping", "{}")), iotest.ErrReader(err)))); r == nil || r.Status != want {
			t.Errorf("%v: got %+v, want %d", err, r, want)
		}
	}
}

func TestAccept(t *testing.T) {
	for header, want := range map[string]Accept{
		"application/json, text/event-stream":        AcceptBoth,
		"Text/Event-Stream;q=0.1,application/*":      AcceptBoth,
		"*/*":                                        AcceptBoth,
		"application/json":                           AcceptJSON,
		"text/html":                                  AcceptJSON,
		"*/*, text/event-stream; q=0":                AcceptJSON,
		"text/event-stream":                          AcceptSSE,
		"application/json;q=0.0, text/event-stream,": AcceptSSE,
	} {
		if got := parseAccept([]string{header}); got != want {
			t.Errorf("%s: got %d, want %d", header, got, want)
		}
	}
	if parseAccept(nil) != AcceptBoth {
		t.Error("no Accept header must mean any type")
	}
}

func readRequest(r *http.Request) (*Message, *Refusal) {
	body, refusal := ReadBody(r)
	if refusal != nil {
		return nil, refusal
	}
	return ParseRequest(r.Header, body)
}
