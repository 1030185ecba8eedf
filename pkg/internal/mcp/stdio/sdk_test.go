package stdio

import (
	"context"
	"net/http"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func playSDK() {
	server := sdk.NewServer(&sdk.Implementation{Name: "sdk"}, nil)
	done := func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	}
	sdk.AddTool(server, &sdk.Tool{Name: "work"}, func(ctx context.Context, r *sdk.CallToolRequest, in struct{}) (*sdk.CallToolResult, struct{}, error) {
		sdk.AddTool(server, &sdk.Tool{Name: "new"}, done)
		return nil, in, r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Message: "half"})
	})
	sdk.AddTool(server, &sdk.Tool{Name: "ask"}, func(ctx context.Context, r *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, *sdk.ElicitResult, error) {
		answer, err := r.Session.Elicit(ctx, &sdk.ElicitParams{Message: "sure?"})
		if err != nil {
			return nil, nil, err
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: answer.Action}}}, answer, nil
	})
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
}

func TestOfficialClientAndServer(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			progress, changed := make(chan *sdk.ProgressNotificationParams, 1), make(chan bool, 8)
			client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { progress <- r.Params },
				ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { changed <- true },
				ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					return &sdk.ElicitResult{Action: "decline"}, nil
				},
			})
			transport := &sdk.StreamableClientTransport{Endpoint: "stdio://test", HTTPClient: &http.Client{Transport: start(t, "sdk", Options{})}}
			session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
			if err != nil || session.InitializeResult().ProtocolVersion != version {
				t.Fatalf("connecting: %v", err)
			}
			defer func() { _ = session.Close() }()
			eventually(t, "news of the added tool", func() bool {
				if _, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "work", Meta: sdk.Meta{"progressToken": "mine"}}); err != nil {
					t.Fatal(err)
				}
				if got := <-progress; got.ProgressToken != "mine" || got.Message != "half" {
					t.Fatalf("progress: %+v", got)
				}
				// The server announces changes once they have paused.
				return closedWithin(nil, 30*time.Millisecond) || len(changed) > 0
			})
			if version == "2026-07-28" {
				return
			}
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "ask"})
			if err != nil {
				t.Fatal(err)
			}
			if text, ok := result.Content[0].(*sdk.TextContent); !ok || text.Text != "decline" {
				t.Errorf("the tool heard %+v", result.Content[0])
			}
		})
	}
}
