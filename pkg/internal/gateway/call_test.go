package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
)

const notes = `"default":"deny","resources":{"allow":["file:///docs/*"]},"prompts":{"allow":["greet"]},"tools":{
	"read":{},
	"save":{"rate_limit":"1/minute"},
	"pay":{"limits":[{"counter":"spend","window":"day","max":10,"increment_from":"args.amount"}]},
	"drop":{"action":"deny","reason":"Ask the database team"}}`

var (
	read = toolCall("read", `{}`)
	save = toolCall("save", `{}`)
	pay  = toolCall("pay", `{"amount":10}`)

	allowed = want{says: `"ran"`, record: "allow ok /tools/read"}
)

func sending(body string) func(*rig) { return func(r *rig) { r.send(body) } }

func breaking(operations ...string) func(*rig) {
	return func(r *rig) { r.trace.breaks(operations...) }
}

func answering(status int, body string) func(*rig) { return func(r *rig) { r.answers(status, body) } }

func withStanding(standing account.Standing) func(*rig) {
	return func(r *rig) { r.editTenant(func(t *account.Tenant) { t.Standing = standing }) }
}

func inShadow(r *rig) { r.setPolicy(`"mode":"shadow",` + notes) }

func all(steps ...func(*rig)) func(*rig) {
	return func(r *rig) {
		for _, step := range steps {
			step(r)
		}
	}
}

// The traces are those of Lambda, where a write after the answer costs no wait.
const malformedRecord = "deny refused (malformed)"

func TestOneRequest(t *testing.T) {
	const unavailable = "could not use its store while "
	tests := []struct {
		name    string
		before  func(*rig)
		body    string
		headers []string
		want    want
	}{
		{name: "an allowed call", body: read, want: want{says: `"ran"`, record: "allow ok /tools/read", trace: "record relay answer settle"}},
		{name: "a counted call", body: save, want: want{says: `"ran"`, record: "allow ok /tools/save", trace: "admit relay answer settle"}},
		{name: "a request that no policy governs", body: rpc("ping", `{}`), want: want{says: `"ran"`, trace: "relay answer"}},
		{name: "a notification", body: `{"jsonrpc":"2.0","method":"notifications/initialized"}`, want: want{status: 202, trace: "relay answer"}},
		{name: "the end of a session", want: want{status: 204, trace: "relay answer"}},

		{name: "a body that is not JSON", body: `{`, want: want{status: 400, says: "-32700", record: malformedRecord, trace: "settle answer"}},
		{name: "a header that disagrees", body: read, headers: []string{"Mcp-Name: drop"}, want: want{status: 400, says: `"id":1,"error":{"code":-32020`, record: malformedRecord, trace: "settle answer"}},
		{name: "another media type", body: read, headers: []string{"Content-Type: text/plain"}, want: want{status: 415, record: malformedRecord, trace: "settle answer"}},
		{name: "a batch", body: "[" + read + "]", want: want{status: 400, says: "a batch", record: malformedRecord, trace: "settle answer"}},
		{name: "a batch with no key", body: "[" + read + "]", headers: []string{"Authorization: "}, want: want{status: 400, says: "a batch", trace: "answer"}},
		{name: "no key", body: read, headers: []string{"Authorization: "}, want: want{status: 401, says: `"id":1,"error":{"code":-31002,"message":"No API key`, trace: "answer"}},
		{name: "a revoked key", body: read, want: want{status: 401, says: "revoked", trace: "answer"},
			before: func(r *rig) { r.editGrant(func(g *account.Grant) { g.Revoked = r.Now() }) }},
		{name: "a suspended tenant", body: read, want: want{status: 403, says: "suspended", trace: "answer"},
			before: func(r *rig) { r.editTenant(func(t *account.Tenant) { t.Suspended = true }) }},
		{name: "a forged session", body: read, headers: []string{"Mcp-Session-Id: forged"},
			want: want{status: 404, says: `"id":null,"error":{"code":-31005`, record: "deny refused (unknown session)", trace: "settle answer"}},

		{name: "a tool that is not named", body: toolCall("other", `{}`), want: want{says: `"isError":true`, record: "deny refused (default deny)", trace: "settle answer"}},
		{name: "a denied tool", body: toolCall("drop", `{}`), want: want{says: "Ask the database team", record: "deny refused /tools/drop/action", trace: "settle answer"}},
		{name: "a denied resource", body: rpc("resources/read", `{"uri":"file:///etc/passwd"}`), want: want{says: "-31001", record: "deny refused (default deny)", trace: "settle answer"}},
		{name: "an allowed prompt", body: rpc("prompts/get", `{"name":"greet"}`), want: want{says: `"ran"`, record: "allow ok /prompts/allow/greet"}},
		{name: "a denied template", body: rpc("completion/complete", `{"ref":{"type":"ref/resource","uri":"file:///{path}"}}`), want: want{says: "-31001", record: "deny refused (default deny)"}},
		{name: "an unknown method", body: rpc("acme/wipe", `{}`), want: want{says: "-31001", record: "deny refused (default deny)"}},
		{name: "no policy", body: read, want: want{says: `"isError":true`, record: "deny refused (no policy)", trace: "settle answer"},
			before: func(r *rig) { r.editGrant(func(g *account.Grant) { g.Policy = "" }) }},
		{name: "a disabled server", body: read, want: want{says: "switched off", record: "deny refused (server disabled)", trace: "settle answer"},
			before: func(r *rig) { r.editServer(func(s *account.Server) { s.Disabled = true }) }},
		{name: "a disabled server's session", want: want{status: 403, says: "switched off", trace: "answer"},
			before: func(r *rig) { r.editServer(func(s *account.Server) { s.Disabled = true }) }},
		{name: "no credit", before: withStanding(account.Standing{Exhausted: true}), body: read, want: want{says: "no credit left", record: "deny refused (no credit)", trace: "settle answer"}},
		{name: "a tool that is not pinned", before: func(r *rig) { r.pinTools("save") }, body: read, want: want{says: "server diff notes", record: "deny refused (pinned)", trace: "settle answer"}},
		{name: "a pinned tool", before: func(r *rig) { r.pinTools("read") }, body: read, want: allowed},
		{name: "the list of all tasks", body: rpc("tasks/list", `{}`), want: want{says: "-32601", trace: "answer"}},
		{name: "listening where it is off", body: rpc("subscriptions/listen", `{"notifications":{"resourceSubscriptions":["file:///docs/a"]}}`),
			want: want{says: "Subscriptions are turned off", record: "allow unsupported /resources/allow/file:///docs/*"}},

		{name: "a full limit", before: sending(save), body: save,
			want: want{says: `retry in 50 s."}],"isError":true,"resultType":"complete","_meta":{"dev.tollgate/decision":{"decision":"limited","id":"`, record: "limited refused /tools/save/rate_limit", trace: "admit settle answer"}},
		{name: "a limit in its next window", before: all(sending(save), func(r *rig) { r.advance(time.Minute) }), body: save, want: want{says: `"ran"`, record: "allow ok /tools/save"}},
		{name: "a full limit of a day", before: sending(pay), body: pay, want: want{says: "at 2030-01-02 00:00:00 UTC.", record: "limited refused /tools/pay/limits/spend"}},
		{name: "more than the whole limit", body: toolCall("pay", `{"amount":11}`), want: want{says: "it needs 11, and the whole limit is 10", record: "limited refused /tools/pay/limits/spend", trace: "settle answer"}},
		{name: "under a plan's cap", before: withStanding(account.Standing{RequestsPerMinute: 1}), body: read, want: want{says: `"ran"`, record: "allow ok /tools/read", trace: "count record relay answer settle"}},
		{name: "over a plan's cap", before: all(withStanding(account.Standing{RequestsPerMinute: 1}), sending(read)), body: read, want: want{says: "allows 1 requests a minute", trace: "count answer"}},

		{name: "a denial in shadow", before: inShadow, body: toolCall("drop", `{}`), want: want{says: `"ran"`, record: "deny ok /tools/drop/action", trace: "record relay answer settle"}},
		{name: "a full limit in shadow", before: all(inShadow, sending(save)), body: save, want: want{says: `"ran"`, record: "limited ok /tools/save/rate_limit", trace: "record count relay answer settle"}},
		{name: "a limit after shadow", before: all(inShadow, sending(save), func(r *rig) { r.setPolicy(notes) }), body: save, want: want{says: `"ran"`, record: "allow ok /tools/save"}},

		{name: "an upstream's 500", before: answering(500, ""), body: pay, want: want{says: "may have run", record: "allow server_error /tools/pay", trace: "admit relay answer settle"}},
		{name: "an upstream's 429", before: answering(429, ""), body: pay, want: want{says: "did not run", record: "allow rejected /tools/pay", trace: "admit relay refund answer"}},
		{name: "an upstream's 429 under a count of calls", before: answering(429, ""), body: save, want: want{says: "did not run", record: "allow rejected /tools/save", trace: "admit relay answer settle"}},
		{name: "an upstream that is down", before: func(r *rig) { r.upstream.Close() }, body: save, want: want{says: "could not be reached", record: "allow unreachable /tools/save", trace: "admit refund answer"}},
		{name: "a command that is not given", body: save, want: want{says: "The call was not run: server", record: "allow unreachable /tools/save", trace: "admit refund answer"},
			before: func(r *rig) { r.editServer(func(s *account.Server) { s.Command = true }) }},
		{name: "a command's session", want: want{status: 502, says: "-31003", trace: "answer"},
			before: func(r *rig) { r.editServer(func(s *account.Server) { s.Command = true }) }},
		{name: "an address that cannot be opened", body: save, want: want{status: 503, says: "met an internal error while preparing the call", record: "deny gateway_error (gateway error)", trace: "admit refund answer"},
			before: func(r *rig) { r.editServer(func(s *account.Server) { s.Address = "damaged" }) }},

		{name: "a key that cannot be read", before: breaking("get"), body: read, want: want{status: 503, says: unavailable + "reading the key", trace: "answer"}},
		{name: "a policy that cannot be read", before: breaking("open"), body: read, want: want{status: 503, says: unavailable + "reading the policy", record: "deny gateway_error (gateway error)", trace: "answer settle"}},
		{name: "a pin that cannot be read", before: all(func(r *rig) { r.pinTools("read") }, breaking("open pins")), body: read,
			want: want{status: 503, says: unavailable + "reading the server's pin", record: "deny gateway_error (gateway error)", trace: "answer settle"}},
		{name: "a pin that cannot be read for a list", before: all(func(r *rig) { r.pinTools("read") }, breaking("open pins")), body: rpc("tools/list", `{}`),
			want: want{status: 503, says: unavailable + "preparing the call", trace: "answer"}},
		{name: "values that cannot be kept", before: all(func(r *rig) { r.setPolicy(`"record":["args"],` + notes) }, breaking("put")), body: pay,
			want: want{status: 503, says: unavailable + "recording the call", record: "deny gateway_error (gateway error)", trace: "admit refund answer"}},
		{name: "a cap that cannot be counted", before: all(withStanding(account.Standing{RequestsPerMinute: 1}), breaking("count")), body: read,
			want: want{status: 503, says: unavailable + "counting the request", record: "deny gateway_error (gateway error)", trace: "count answer settle"}},
		{name: "a failed admission", before: breaking("admit"), body: save, want: want{status: 503, says: unavailable + "admitting the call", record: "deny gateway_error (gateway error)", trace: "admit answer settle"}},
		{name: "a failed count in shadow", before: all(inShadow, breaking("count")), body: save, want: want{status: 503, says: unavailable + "admitting the call", record: "deny gateway_error (gateway error)", trace: "record count answer settle"}},
		{name: "a failed record in shadow", before: all(inShadow, breaking("record")), body: save, want: want{status: 503, says: unavailable + "admitting the call", record: "deny gateway_error (gateway error)", trace: "record answer settle"}},
		{name: "a failed settlement", before: breaking("settle"), body: read, want: want{says: `"ran"`, record: "pending unknown /tools/read", trace: "record relay answer settle"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, notes)
			if tt.before != nil {
				tt.before(r)
			}
			r.send(tt.body, tt.headers...).expect(t, tt.want)
		})
	}
}

func TestUnderServeARecordIsWholeBeforeItsAnswer(t *testing.T) {
	t.Parallel()
	newRig(t, serve, notes).send(save).expect(t, want{says: `"ran"`, record: "allow ok /tools/save", trace: "admit relay settle answer"})
}

func TestARefusalNamesOnlyARecordThatIsStored(t *testing.T) {
	disabled := func(r *rig) { r.editServer(func(s *account.Server) { s.Disabled = true }) }
	tests := []struct {
		name   string
		before func(*rig)
		body   string
		stored bool
	}{
		{"denied", all(), toolCall("drop", `{}`), true},
		{"at a disabled server", disabled, read, true},
		{"not governed, at a disabled server", disabled, rpc("ping", `{}`), false},
		{"over a plan's cap", all(withStanding(account.Standing{RequestsPerMinute: 1}), sending(read)), read, false},
		{"with a store that fails", breaking("settle"), toolCall("drop", `{}`), false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, notes)
			tt.before(r)
			got := r.send(tt.body)
			body, id := got.Body.String(), got.Header().Get(mcp.HeaderRequestID)
			if !strings.Contains(body, `"decision":`) || id == "" || strings.Contains(body, id) != tt.stored || (got.record.ID == id) != tt.stored {
				t.Errorf("request %s got %s, and its record is %+v", id, body, got.record)
			}
		})
	}
}

func TestOnlyPostAndDeleteOfAServerAreCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, notes)
	for target, status := range map[string]int{
		"GET /mcp/notes": 405, "POST /mcp/": 404, "POST /mcp/notes/a/b": 404, "POST /mcp/notes/.well-known": 404, "POST /other": 404, "POST /mcp/_probe": 202, "DELETE /mcp/notes/": 401,
	} {
		method, path, _ := strings.Cut(target, " ")
		if got := r.do(httptest.NewRequest(method, path, nil)); got.Code != status || got.trace != "answer" {
			t.Errorf("%s: %d after %q; want %d", target, got.Code, got.trace, status)
		}
	}
}

func TestTheUpstreamGetsTheJudgedBytesAndItsOwnCredential(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, `"record":["args.n"],`+notes)
	body := `{ "jsonrpc":"2.0", "id":1, "method":"tools/call", "params":{"name":"read","arguments":{"n":1.10,"text":"\u0061"}} }`
	r.answerWith(func(w http.ResponseWriter, in *http.Request) {
		if got, _ := io.ReadAll(in.Body); string(got) != body || in.Header.Get("Authorization") != "Bearer "+credential || in.Header.Get("X-Api-Key") != "" {
			t.Errorf("the upstream got %s with %v", got, in.Header)
		}
		_, _ = io.WriteString(w, ran)
	})
	got := r.send(body, "Authorization: Bearer of-a-proxy", "X-Api-Key: "+r.key)
	got.expect(t, allowed)
	if record := got.record; record.Label != "agent" || record.Server != "notes" || record.Policy != "main" || strings.Join(record.Args, " ") != "n text" || !record.Relayed || !record.Values {
		t.Errorf("the record is %+v", record)
	}
}

func TestARefundMakesRoomForTheRepeat(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, notes)
	r.answers(http.StatusTooManyRequests, "")
	r.send(pay)
	r.answers(http.StatusOK, ran)
	r.send(pay).expect(t, want{says: `"ran"`, record: "allow ok /tools/pay"})
	r.send(pay).expect(t, want{says: "retry in", record: "limited refused /tools/pay/limits/spend"})
}

func TestConcurrentCallsPassExactlyTheLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, `"default":"deny","tools":{"save":{"rate_limit":"7/minute"}}`)
	var relayed atomic.Int64
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		relayed.Add(1)
		_, _ = io.WriteString(w, ran)
	})
	var calls sync.WaitGroup
	for range 40 {
		calls.Go(func() { r.Handler().ServeHTTP(httptest.NewRecorder(), r.incoming(save)) })
	}
	calls.Wait()
	if relayed.Load() != 7 {
		t.Errorf("%d calls were relayed; want 7", relayed.Load())
	}
}

func TestASessionIsSealedToItsGrant(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, notes)
	r.answers(http.StatusOK, ran, "Mcp-Session-Id: the-upstreams-own")
	sealed := r.send(rpc("initialize", `{}`)).Header().Get(mcp.HeaderSession)
	if sealed == "" || strings.Contains(sealed, "the-upstreams-own") {
		t.Fatalf("the agent got the session %q", sealed)
	}
	r.answerWith(func(w http.ResponseWriter, in *http.Request) {
		if session := in.Header.Get(mcp.HeaderSession); session != "the-upstreams-own" {
			t.Errorf("the upstream got the session %q", session)
		}
		w.Header().Set(mcp.HeaderSession, "the-upstreams-own")
		_, _ = io.WriteString(w, ran)
	})
	if got := r.send(read, "Mcp-Session-Id: "+sealed); len(got.record.Session) != 16 || got.Header().Get(mcp.HeaderSession) != sealed {
		t.Errorf("the agent got %v, and the record is %+v", got.Header(), got.record)
	}

	r.addGrant("other")
	r.send(read, "Mcp-Session-Id: "+sealed).expect(t, want{status: 404, record: "deny refused (unknown session)"})
}

func TestEveryRequestIsReportedOnce(t *testing.T) {
	named := func(request metrics.Request) metrics.Request {
		request.Tenant, request.Server, request.Grant = "default", "notes", "GRANT"
		return request
	}
	tests := []struct {
		name   string
		before func(*rig)
		body   string
		want   metrics.Request
	}{
		{"allowed", all(), read, named(metrics.Request{Verdict: metrics.Allowed, Outcome: "ok"})},
		{"not governed", all(), rpc("ping", `{}`), named(metrics.Request{Outcome: "ok"})},
		{"denied", all(), toolCall("drop", `{}`), named(metrics.Request{Verdict: metrics.Denied, Outcome: "refused"})},
		{"denied in shadow", inShadow, toolCall("drop", `{}`), named(metrics.Request{Verdict: metrics.Allowed, Outcome: "ok"})},
		{"limited", sending(save), save, named(metrics.Request{Verdict: metrics.Limited, Outcome: "refused"})},
		{"held", func(r *rig) { r.setPolicy(deploys) }, deploy, named(metrics.Request{Verdict: metrics.Approval, Outcome: "refused"})},
		{"the upstream's fault", answering(500, ""), read, named(metrics.Request{Verdict: metrics.Allowed, Outcome: "server_error", UpstreamError: true})},
		{"the gateway's fault", breaking("admit"), save, named(metrics.Request{Verdict: metrics.Failed, Outcome: "gateway_error", GatewayError: true})},
		{"a stranger", func(r *rig) { r.key = "" }, read, metrics.Request{Verdict: metrics.Denied, Outcome: "refused"}},
		{"no message", all(), `{`, named(metrics.Request{Outcome: "refused"})},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, lambda, notes)
			tt.before(r)
			r.reported = nil
			r.send(tt.body)
			if len(r.reported) != 1 {
				t.Fatalf("reported %+v", r.reported)
			}
			got := r.reported[0]
			got.Overhead, got.Grant = 0, strings.Replace(got.Grant, r.grant, "GRANT", 1)
			if got != tt.want {
				t.Errorf("reported %+v; want %+v", got, tt.want)
			}
		})
	}
}
