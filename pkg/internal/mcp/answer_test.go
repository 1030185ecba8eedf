package mcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func mustRead(t testing.TB, body string, headers ...string) *Message {
	t.Helper()
	m, r := readRequest(post(strings.NewReader(body), headers...))
	if r != nil {
		t.Fatalf("%s: %+v", body, r)
	}
	return m
}

func TestOwnAnswers(t *testing.T) {
	tool, prompt := mustRead(t, call(`{"name":"t"}`)), mustRead(t, request("prompts/get", `{"name":"p"}`), "Accept: text/event-stream")
	response := mustRead(t, `{"jsonrpc":"2.0","id":5,"result":{}}`)
	for want, answer := range map[string]Answer{
		`200 application/json {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Wait \"23\" s\n` + "\uFFFD" + `"}],"isError":true,` +
			`"resultType":"complete","_meta":{"dev.tollgate/decision":{"decision":"limited","id":"r1","retryAfterSeconds":23}}}}`: tool.Refuse(
			"Wait \"23\" s\n\xff", Details{Decision: "limited", ID: "r1", RetryAfterSeconds: 23}),
		"200 text/event-stream event: message\ndata: " + `{"jsonrpc":"2.0","id":1,"error":{"code":-31001,"message":"Ask.",` +
			`"data":{"decision":"approval","approvalId":"a1","approvalStatus":"pending"}}}` + "\n\n": prompt.Refuse(
			"Ask.", Details{Decision: "approval", ApprovalID: "a1", ApprovalStatus: "pending"}),

		`503 application/json {"jsonrpc":"2.0","id":1,"error":{"code":-31004,"message":"Down."}}`:      prompt.Fail(503, CodeUnavailable, "Down.", Details{}),
		`401 application/json {"jsonrpc":"2.0","id":null,"error":{"code":-31002,"message":"No key."}}`: (*Message)(nil).Fail(401, CodeUnauthenticated, "No key.", Details{}),
		`403 application/json {"jsonrpc":"2.0","id":null,"error":{"code":-31001,"message":"No."}}`:     response.Refuse("No.", Details{}),
		`502 application/json {"jsonrpc":"2.0","id":null,"error":{"code":-31003,"message":"Gone."}}`:   response.Fail(200, CodeUpstream, "Gone.", Details{}),
		"202  ": {Status: http.StatusAccepted},
	} {
		w := httptest.NewRecorder()
		answer.Write(w)
		if got := fmt.Sprintf("%d %s %s", w.Code, w.Header().Get("Content-Type"), w.Body); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if w.Header().Get("Cache-Control") != "no-store" || w.Header().Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: headers %v", want, w.Header())
		}
	}
}

func TestIDsAreEchoedAsTheSameToken(t *testing.T) {
	for _, id := range []string{`"1"`, `0`, `""`, `9007199254740993`, `2.0`, `-1e2`, `"\u0041"`} {
		w := httptest.NewRecorder()
		mustRead(t, `{"jsonrpc":"2.0","id": `+id+` ,"method":"tools/call","params":{"name":"t"}}`).Refuse("No.", Details{}).Write(w)
		if !strings.HasPrefix(w.Body.String(), `{"jsonrpc":"2.0","id":`+id+`,`) {
			t.Errorf("%s: got %s", id, w.Body)
		}
	}
}

func TestACallForATaskIsRefusedByAnError(t *testing.T) {
	const modern = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
	for params, want := range map[string]string{
		`"task":{"ttl":1}`:   `"error":{"code":-31001,"message":"Ask the data team.","data":{"decision":"deny"}}`,
		`"task":null`:        `"isError":true`,
		`"task":{}` + modern: `"isError":true`,
	} {
		got := mustRead(t, request("tools/call", `{"name":"a",`+params+`}`)).Refuse("Ask the data team.", Details{Decision: "deny"})
		if got.Status != http.StatusOK || !strings.Contains(string(got.Body), want) {
			t.Errorf("%s: got %d %s", params, got.Status, got.Body)
		}
	}
}
