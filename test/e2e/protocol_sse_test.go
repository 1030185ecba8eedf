package e2e_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAServerThatSpeaksOnlySSEWorksUnderServeAndIsExplainedOnTheStack(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "old"}, nil)
	for _, name := range []string{"look", "wipe"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}
	up := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(up.Close)
	const only = "speaks only the older HTTP+SSE transport"
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		onStack := d.Stack != nil
		for _, step := range []struct {
			args  []string
			warns bool
		}{
			{[]string{"add", "old", up.URL + "/sse"}, onStack},
			{[]string{"update", "old", "--url", up.URL + "/assets"}, false},
			{[]string{"update", "old", "--url", up.URL + "/v1/SSE/"}, onStack},
		} {
			if got := d.Run(append([]string{"server"}, step.args...)...); got.Code != 0 || strings.Contains(got.Stderr, only) != step.warns {
				t.Errorf("%q: got %+v", step.args, got)
			}
		}
		if onStack {
			d.Fails(1, only, "scan", "--server", "old")
			d.Fails(1, only, "doctor", "old")
			return
		}
		if scanned := d.Must("scan", "--server", "old"); !strings.Contains(scanned, "wipe") {
			t.Errorf("the scan found %s", scanned)
		}
		d.Push("old", `{"version":"1","default":"deny","tools":{"look":{}}}`)
		listed, err := d.Grant("old", "agent").Connect(t, nil).ListTools(t.Context(), nil)
		if err != nil || len(listed.Tools) != 1 {
			t.Errorf("the agent was shown %+v, %v", listed, err)
		}
	})
}
