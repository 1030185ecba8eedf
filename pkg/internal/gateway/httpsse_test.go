package gateway

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func oldRig(t *testing.T, policy string) (*rig, *talker) {
	t.Helper()
	r := newRig(t, serve, policy)
	s := r.talker()
	s.sse = true
	return r, s
}

func (r *rig) setAddress(address account.Address) {
	r.editServer(func(s *account.Server) { r.check(s.SetAddress(r.t.Context(), r.Ring, r.tenant, address)) })
}

func (c client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+c.key)
	return http.DefaultTransport.RoundTrip(r)
}

func TestTheOfficialSSEServerIsRelayedUnderThePolicy(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, `"default":"deny","tools":{"ask":{}}`)
	server := sdk.NewServer(&sdk.Implementation{Name: "old"}, nil)
	for _, name := range []string{"ask", "wipe"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			answer, err := call.Session.Elicit(ctx, &sdk.ElicitParams{Message: "sure?"})
			if err != nil {
				return nil, err
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " " + answer.Action}}}, nil
		})
	}
	r.answerWith(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil).ServeHTTP)
	c := r.client(r.Gateway, small())
	agent := sdk.NewClient(&sdk.Implementation{Name: "agent"}, &sdk.ClientOptions{
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "decline"}, nil
		},
	})
	session, err := agent.Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: c.url, HTTPClient: &http.Client{Transport: c}}, nil)
	r.check(err)
	listed, err := session.ListTools(t.Context(), nil)
	r.check(err)
	if len(listed.Tools) != 1 || listed.Tools[0].Name != "ask" {
		t.Errorf("listed %+v", listed.Tools)
	}
	for name, want := range map[string]string{"ask": "ask decline", "wipe": "is not allowed"} {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name})
		r.check(err)
		if text, _ := json.Marshal(result); !strings.Contains(string(text), want) {
			t.Errorf("%s: got %s", name, text)
		}
	}
	r.check(session.Close())
	eventually(t, "the session's end", func() bool {
		for range server.Sessions() {
			return false
		}
		return true
	})
}

func TestEachAnswerOverSSEFindsItsCall(t *testing.T) {
	t.Parallel()
	r, s := oldRig(t, allowAll)
	c := r.client(r.Gateway, small()).shake(`{}`)
	withID := func(message, id string) string { return strings.Replace(message, `"id":1`, `"id":`+id, 1) }
	standalone := c.listen()
	first := c.post(read)
	receive(t, s.calls)
	second := c.post(withID(read, `"two"`))
	receive(t, s.calls)
	large := strings.Replace(ran, "ran", strings.Repeat("x", mcp.MaxReplyBytes-100), 1)
	s.say(t, "junk", withID(ran, "3"), withID(`{"jsonrpc":"2.0","id":1,"error":{"code":1}}`, "null"), logged(credential), withID(ran, `"two"`), large, toolsChanged)
	second.expect(logged("[redacted]"), withID(ran, `"two"`)).expectEnd()
	first.expect(large).expectEnd()
	standalone.expect(toolsChanged)
	for _, in := range s.received(http.MethodPost)[1:] {
		if in.URL.Path != "/messages" || in.Header.Get(mcp.HeaderSession) != "" || in.Header.Get("Authorization") != "Bearer "+credential {
			t.Errorf("the server got %s with %v", in.URL, in.Header)
		}
	}
}

func TestAClientThatTakesOnlyJSONIsNotAskedOverSSE(t *testing.T) {
	t.Parallel()
	r, s := oldRig(t, allowAll)
	call := r.client(r.Gateway, nil).shake(askable).post(read, "Accept: application/json")
	receive(t, s.calls) <- question
	if got := receive(t, s.answers); !strings.Contains(got, `"id":"q","error"`) {
		t.Errorf("the server was answered %s", got)
	}
	s.say(t, ran)
	call.expect(ran).expectEnd()
}

func TestASessionOverSSEEndsWithItsStream(t *testing.T) {
	t.Parallel()
	r, s := oldRig(t, `"default":"allow","tools":{"read":{"rate_limit":"2/day"}}`)
	c := r.client(r.Gateway, nil).shake(`{}`)
	standalone, call := c.listen(), c.post(read)
	receive(t, s.calls) <- ""
	call.expect("ended its stream before it answered. The tool may have run")
	standalone.expectEnd()
	c.listen().expectStatus(http.StatusNotFound)
	r.send(read, "Mcp-Session-Id: "+c.session).expect(t, want{status: 404, record: "allow rejected /tools/read", trace: "admit refund answer"})

	c = c.shake(`{}`)
	r.setAddress(account.Address{URL: r.upstream.URL + "/other", Headers: map[string]string{"X-Key": "for the new address"}})
	c.post(read).expectStatus(http.StatusNotFound)
}

func TestALoopOfSSESessionsDisplacesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	r, s := oldRig(t, allowAll)
	quiet := r.client(r.Gateway, small()).shake(`{}`)
	r.addGrant("looping")
	looping := quiet
	looping.key = r.key
	first := looping.shake(`{}`)
	for range 20 {
		looping.shake(`{}`)
	}
	eventually(t, "few streams", func() bool { return s.open() <= 5 })
	first.post(read).expectStatus(http.StatusNotFound)
	call := quiet.post(read)
	receive(t, s.calls) <- ran
	call.expect(ran)
}

func TestSSEIsTriedFirstWhereAFileSaysSo(t *testing.T) {
	t.Parallel()
	for _, speaksSSE := range []bool{true, false} {
		r, s := oldRig(t, allowAll)
		if !speaksSSE {
			s.sse, s.refusal = false, http.StatusBadRequest
		}
		r.setAddress(account.Address{URL: r.upstream.URL, SSEFirst: true})
		r.client(r.Gateway, nil).shake(`{}`)
		if gets, posts := len(s.received(http.MethodGet)), len(s.received(http.MethodPost)); gets != 1 || posts != 1 {
			t.Errorf("a server that speaks SSE (%t) got %d GETs and %d POSTs", speaksSSE, gets, posts)
		}
	}
}

func TestWhyAHandshakeOverSSEFails(t *testing.T) {
	t.Parallel()
	stream := func(events string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			mcp.StartEvents(w)
			_, _ = io.WriteString(w, events)
		}
	}
	for name, test := range map[string]struct {
		onLambda bool
		get      http.HandlerFunc
		want     want
	}{
		"on Lambda":      {true, stream("event: endpoint\ndata: /m\n\n"), want{says: "speaks only the older HTTP+SSE transport"}},
		"another origin": {false, stream("event: endpoint\ndata: //localhost:9/m\n\n"), want{says: "at another origin"}},
		"no endpoint":    {false, stream("data: {}\n\n"), want{status: 405, says: "answered HTTP 405"}},
		"a late one":     {false, stream(strings.Repeat(": wait\n\n", 4000) + "event: endpoint\ndata: /m\n\n"), want{status: 405}},
		"no stream":      {false, http.NotFound, want{status: 405, says: "answered HTTP 405"}},
		"no credentials": {false, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }, want{says: "credentials (HTTP 401)"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			platform := serve
			if test.onLambda {
				platform = lambda
			}
			r := newRig(t, platform, allowAll)
			r.answerWith(func(w http.ResponseWriter, in *http.Request) {
				if in.Method == http.MethodGet {
					test.get(w, in)
				} else {
					w.WriteHeader(http.StatusMethodNotAllowed)
				}
			})
			r.send(rpc("initialize", `{}`)).expect(t, test.want)
		})
	}
}
