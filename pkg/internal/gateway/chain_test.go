package gateway

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestListsShowWhatThePolicyAndThePinAllow(t *testing.T) {
	const list = `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"read"},{"name":"save","description":"changed"},{"name":"other"}]}}`
	pinned := func(r *rig) { r.pinTools("read", "save", "other") }
	tests := []struct {
		name   string
		before func(*rig)
		says   string
	}{
		{"the policy", all(), `[{"name":"read"},{"name":"save","description":"changed"}]`},
		{"a policy in shadow", inShadow, list},
		{"a pin", pinned, `[{"name":"read"}]`},
		{"a pin in shadow", all(inShadow, pinned), `[{"name":"read"},{"name":"other"}]`},
		{"a difference that cannot be stored", all(pinned, breaking("put server/")), "could not check its list of tools"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, serve, notes)
			r.answers(http.StatusOK, list)
			tt.before(r)
			r.send(rpc("tools/list", `{}`)).expect(t, want{says: tt.says})
		})
	}
}

func TestTheCredentialIsMaskedInEveryMessage(t *testing.T) {
	const (
		said   = `"signed in with ` + credential + ` to production"`
		stream = "Content-Type: text/event-stream"
		result = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":` + said + `}]}}`
		failed = `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":` + said + `}}`

		plainly  = "signed in with [redacted] to production"
		inErrors = "signed in with [redacted] to [redacted]"
	)
	before := func(message string) string { return "data: " + message + "\n\ndata: " + ran + "\n\n" }
	tests := []struct {
		name               string
		status             int
		body, header, want string
	}{
		{"a result", 200, result, "", plainly},
		{"a streamed result", 200, "data: " + result + "\n\n", stream, plainly},
		{"an escaped result", 200, strings.Replace(result, "upstream", `\u0075pstream`, 1), "", plainly},
		{"structured content", 200, `{"jsonrpc":"2.0","id":1,"result":{"structuredContent":{"sent":[` + said + `]}}}`, "", plainly},
		{"a list", 200, `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"other"},{"name":"read","description":` + said + `}]}}`, "", plainly},
		{"a log message", 200, before(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":` + said + `}}`), stream, plainly},
		{"progress", 200, before(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"message":` + said + `}}`), stream, plainly},
		{"a question", 200, before(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":` + said + `}}`), stream, plainly},
		{"a failed result", 200, strings.Replace(result, `"content"`, `"isError":true,"content"`, 1), "", inErrors},
		{"an error", 200, failed, "", inErrors},
		{"an error under 400", 400, failed, "", inErrors},
	}
	r := newRig(t, serve, notes)
	for _, mode := range []func(*rig){all(), inShadow} {
		mode(r)
		for _, tt := range tests {
			r.answers(tt.status, tt.body, cmp.Or(tt.header, "Content-Type: application/json"))
			if got := r.send(read); got.Code != tt.status || !strings.Contains(got.Body.String(), tt.want) || strings.Contains(got.Body.String(), credential[1:]) {
				t.Errorf("%s: got %d %s; want %q", tt.name, got.Code, got.Body, tt.want)
			}
		}
	}
}

func TestAMessageWithNothingToHideKeepsItsBytes(t *testing.T) {
	t.Parallel()
	const file = `{ "jsonrpc":"2.0", "id":1, "result":{"content":[{"type":"text","text":"ENV=production\nURL=http:\/\/127.0.0.1 Bearer \u00e9"}]} }`
	r := newRig(t, serve, notes)
	r.answers(http.StatusOK, file)
	if got := r.send(read).Body.String(); got != file {
		t.Errorf("got %s", got)
	}
}

func TestListeningIsOfferedOnlyWhereItIsAllowed(t *testing.T) {
	t.Parallel()
	optIn := func(r *rig) { r.editServer(func(s *account.Server) { s.Subscriptions = true }) }
	for _, tt := range []struct {
		platform deployment.Capabilities
		before   func(*rig)
		says     string
	}{
		{deployment.Capabilities{HoldStreams: true}, all(), `"tools":{"listChanged":true}`},
		{lambda, all(), `"tools":{}`},
		{lambda, optIn, `"tools":{"listChanged":true}`},
	} {
		r := newRig(t, tt.platform, notes)
		tt.before(r)
		r.answers(http.StatusOK, `{"jsonrpc":"2.0","id":1,"result":{"capabilities":{"tools":{"listChanged":true}}}}`)
		r.send(rpc("server/discover", `{}`)).expect(t, want{says: tt.says})
	}
}
