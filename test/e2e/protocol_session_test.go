package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestProtocolSessions(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstreamWith(t, mcp.StreamableHTTPOptions{}, "save")
		g := d.Guard("notes", up.URL, wirePolicy)
		t.Run("sealed", func(t *testing.T) { checkSealedSession(t, d, g, up) })
		t.Run("questions in mid-call", func(t *testing.T) { checkMidCall(t, d, g, up) })
		t.Run("cancellation", func(t *testing.T) { checkCancellation(t, g, up) })
		t.Run("lost", func(t *testing.T) {
			session := g.Connect(t, nil)
			for s := range up.Server.Sessions() {
				s.Close()
			}
			if err := session.Ping(t.Context(), nil); !errors.Is(err, mcp.ErrSessionMissing) {
				t.Errorf("the SDK's client got %v, and would not open a new session", err)
			}
		})
	})
}

func checkSealedSession(t *testing.T, d *harness.Deployment, g harness.Grant, up *harness.Upstream) {
	const header = "Mcp-Session-Id"
	sealed := g.Post(rpcRequest("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`)).Header.Get(header)
	save := rpcCall(`{"name":"save"}`)
	d.Restart()
	if r := g.Post(save, header, sealed); !r.OK() {
		t.Fatalf("on a new instance: got %s", r)
	}
	own := up.Calls()[0].Header.Get(header)
	if own == "" || own == sealed {
		t.Fatalf("the upstream's session %q was given out as %q", own, sealed)
	}
	for name, r := range map[string]harness.Reply{
		"another grant":     d.Grant("notes", "other").Post(save, header, sealed),
		"another server":    d.Guard("twin", up.URL, wirePolicy).Post(save, header, sealed),
		"the upstream's id": g.Post(save, header, own),
		"a shortened seal":  g.Post(save, header, sealed[:len(sealed)-2]),
	} {
		if r.Status != http.StatusNotFound || up.Count() != 1 {
			t.Errorf("%s: got %s", name, r)
		}
	}
	if r := bodyless(t, http.MethodDelete, g.URL, "Authorization", "Bearer "+g.Key, header, sealed); r.Status != http.StatusNoContent {
		t.Errorf("DELETE: got %s", r)
	}
	if r := g.Post(save, header, sealed); r.Status != http.StatusNotFound {
		t.Errorf("after DELETE: got %s", r)
	}
}

// checkMidCall has a tool that goes on only when the client has seen each step,
// so a gateway that buffered would never finish.
//
//nolint:staticcheck // Sampling is deprecated, and legacy servers still use it.
func checkMidCall(t *testing.T, d *harness.Deployment, g harness.Grant, up *harness.Upstream) {
	progressed := make(chan struct{})
	mcp.AddTool(up.Server, &mcp.Tool{Name: "interview"}, func(ctx context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		if err := call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: "p", Progress: 1}); err != nil {
			return nil, nil, err
		}
		select {
		case <-progressed:
		case <-t.Context().Done():
		}
		sample, err := call.Session.CreateMessage(ctx, &mcp.CreateMessageParams{MaxTokens: 1})
		if err != nil {
			return nil, nil, err
		}
		answer, err := call.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Go on?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)})
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: sample.Model + " " + answer.Action}}}, nil, nil
	})
	session := g.Connect(t, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { close(progressed) },
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Model: "sampled", Role: "assistant", Content: &mcp.TextContent{Text: "hi"}}, nil
		},
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "interview"})
	if got, _ := json.Marshal(result); err != nil || !strings.Contains(string(got), "sampled decline") {
		t.Fatalf("got %s, %v", got, err)
	}
	if d.Stack != nil && len(d.Stack.Instances("gateway")) < 2 {
		t.Error("the client's answers did not land on another instance")
	}
}

func checkCancellation(t *testing.T, g harness.Grant, up *harness.Upstream) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopped := make(chan struct{})
	up.Handle("wait", func(ctx context.Context, _ json.RawMessage) string {
		cancel()
		<-ctx.Done()
		close(stopped)
		return "stopped"
	})
	if _, err := g.Connect(t, nil).CallTool(ctx, &mcp.CallToolParams{Name: "wait"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	harness.Eventually(t, "the tool to be cancelled", func() bool {
		select {
		case <-stopped:
			return true
		default:
			return false
		}
	})
}

func TestProtocolEachRoundIsCounted(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		up := harness.NewUpstream(t)
		mcp.AddTool(up.Server, &mcp.Tool{Name: "confirm"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			if call.Params.InputResponses == nil {
				question := &mcp.ElicitParams{Message: "Sure?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": question}}, nil, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "confirmed"}}}, nil, nil
		})
		g := d.Guard("notes", up.URL, `{"version":"1","default":"deny","tools":{"confirm":{"limits":[{"counter":"rounds","window":"total","max":3}]}}}`)
		session := g.Connect(t, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept"}, nil
		}})
		for _, want := range []string{"confirmed", `"decision":"limited"`} {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "confirm"})
			if got, _ := json.Marshal(result); err != nil || !strings.Contains(string(got), want) {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		}
		if calls := up.Calls(); len(calls) != 3 || calls[0].Header.Get("Mcp-Name") != "confirm" {
			t.Errorf("the upstream saw %d rounds, want three of the modern protocol", len(calls))
		}
	})
}
