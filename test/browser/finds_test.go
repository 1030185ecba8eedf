//go:build verify

package browser_test

import (
	"context"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAFindLeadsFromTheOverviewToItsCall(t *testing.T) {
	d, files := harness.Serve(t), harness.NewUpstream(t)
	d.Clock.Freeze()
	for tool, text := range map[string]string{"read_order": "Paid with " + "4242 4242 " + "4242 4242, taken by EMP-123456.", "read_staff": "ann@example.com"} {
		files.Server.AddTool(&mcp.Tool{Name: tool, InputSchema: map[string]string{"type": "object"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
			})
	}
	agent := d.Guard("files", files.URL, `{"version": "1", "default": "allow",
		"results": {"redact": ["card", {"name": "employee", "regex": "EMP-[0-9]{6}"}], "block": ["email"]}}`)
	agent.Call("read_order", "")
	agent.Call("read_staff", "")
	settle(d)

	b := openConsole(t, d, d.Token)
	b.Await("Answers withheld")
	b.checkScreens("the overview")
	b.Click(`[href*="found=any"]`)
	b.Await("found card, employee")
	b.checkScreens("the log")
	b.Fill("[name=found]", "emails"+kb.Enter)
	b.Await(`did you mean "email"?`)
	b.Fill("[name=found]", "email"+kb.Enter)
	b.Await("found email")
	b.Click("tbody a")
	b.Await("The answer held something that the policy blocks.")
	b.checkScreens("the call")
}
