//go:build verify

package local

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

const allowsAll = `{"version":"1","default":"allow"}`

// threeServers bundles two of the Go SDK's conformance servers, which have the same tools,
// and a server on the TypeScript SDK. It returns the one of the two that keeps sessions.
func threeServers(t *testing.T, d *harness.Deployment) (harness.Grant, *harness.ConformanceServer) {
	t.Helper()
	lines, stderr := run(t, tools.Script(t, "testdata/server.mjs"))
	if !lines.Scan() {
		t.Fatalf("the server did not start: %s", stderr)
	}
	legacy := harness.NewConformanceServer(t, false)
	d.Guard("asker", lines.Text()+"/mcp", allowsAll)
	d.Guard("legacy", legacy.URL, allowsAll)
	d.Guard("modern", harness.NewConformanceServer(t, true).URL, allowsAll)
	return d.Bundle("team", "asker", "legacy", "modern"), legacy
}

func TestTypeScriptClientsKeepWorkingWhileABundlesServerRestarts(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		team, legacy := threeServers(t, d)
		for _, sdk := range []string{"1", "2"} {
			script := tools.Script(t, "testdata/bundle.mjs", sdk, team.URL, team.Key)
			done, err := script.StdinPipe()
			if err != nil {
				t.Fatal(err)
			}
			said, stderr := run(t, script)
			for steps := map[string]func(){"kill": legacy.Kill, "start": legacy.Start}; said.Scan() && steps[said.Text()] != nil; {
				steps[said.Text()]()
				fmt.Fprintln(done)
			}
			if said.Text() != "all steps passed" {
				t.Fatalf("version %s: %.4000s", sdk, stderr)
			}
		}
	})
}

// goClient is the Go SDK's client, with checks of what it gets.
type goClient struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, grant harness.Grant, changed func()) goClient {
	t.Helper()
	return goClient{grant.Connect(t, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed() },
	}), t}
}

func says[T any](c goClient, texts ...string) func(T, error) {
	return func(result T, err error) {
		c.t.Helper()
		encoded, _ := json.Marshal(result) // It was decoded a moment ago.
		for _, text := range texts {
			if got := fmt.Sprint(string(encoded), err); !strings.Contains(got, text) {
				c.t.Errorf("got %.1000s; want %q in it", got, text)
			}
		}
	}
}

func (c goClient) calls(tool, text string) {
	c.t.Helper()
	says[*mcp.CallToolResult](c, text)(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool}))
}

func (c goClient) lists(texts ...string) {
	c.t.Helper()
	says[*mcp.ListToolsResult](c, texts...)(c.ListTools(c.t.Context(), nil))
}

func TestTheGoClientKeepsWorkingWhileABundlesServerRestarts(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		team, legacy := threeServers(t, d)
		c := connect(t, team, func() {})
		if version := c.InitializeResult().ProtocolVersion; version != "2025-11-25" {
			t.Errorf("the client speaks %s with a bundle that has legacy servers", version)
		}
		c.lists(`"asker_elicit"`, `"legacy_test_simple_text"`, `"modern_test_simple_text"`)
		c.calls("legacy_test_simple_text", "simple text")
		says[*mcp.ReadResourceResult](c, `"mcp+modern+test://template/7/data"`)(c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "mcp+modern+test://template/7/data"}))

		legacy.Kill()
		c.calls("legacy_test_simple_text", `The server "legacy"`)
		c.lists(`"modern_test_simple_text"`, `"dev.tollgate/leftOut":[{"alias":"legacy"`)
		c.calls("asker_elicit", "decline")
		if status := d.Must("bundle", "show", "team"); !strings.Contains(status, "could not be reached") {
			t.Errorf("the bundle's status does not name the failure:\n%s", status)
		}

		legacy.Start()
		c.lists(`"legacy_test_simple_text"`)
		c.calls("legacy_test_elicitation_sep1034_defaults", "decline")
		c.calls("modern_test_simple_text", "simple text")
	})
}

func TestTheGoClientUsesABundleOfModernServers(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		first, changed := harness.NewConformanceServer(t, true), make(chan struct{}, 100)
		d.Guard("first", first.URL, allowsAll, "--subscriptions")
		d.Guard("second", harness.NewConformanceServer(t, true).URL, allowsAll, "--subscriptions")
		c := connect(t, d.Bundle("team", "first", "second"), func() { changed <- struct{}{} })
		if version := c.InitializeResult().ProtocolVersion; version != "2026-07-28" {
			t.Errorf("the client speaks %s", version)
		}
		first.Kill()
		c.lists(`"second_test_simple_text"`, `"dev.tollgate/leftOut":[{"alias":"first"`)
		harness.Eventually(t, "news of the other server's list", func() bool {
			c.calls("second_test_trigger_tool_change", "text")
			return len(changed) > 0
		})
		first.Start()
		c.calls("first_test_simple_text", "simple text")
	})
}

func TestABundleOfTheReferenceServersBehindOneEntry(t *testing.T) {
	t.Parallel()
	files := harness.NewCLI(t)
	files.File("all.json", allowsAll)
	config := files.File("mcp.json", fmt.Sprintf(`{"mcpServers": {
		"one": {"command": %[1]q, "args": ["stdio"], "policy": "all.json"}, "two": {"command": %[1]q, "args": ["stdio"], "policy": "all.json"}}}`,
		tools.Program(t, "mcp-server-everything")))
	d := harness.Serve(t, harness.Env("PATH", strings.TrimPrefix(tools.Path(t), "PATH=")), harness.ServeArgs("--config", config, "--bundle", "all"))
	all := printed(t, d.Process(), "all")
	if out, err := tools.Script(t, "testdata/everything.mjs", all.URL, all.Key).CombinedOutput(); err != nil || !strings.Contains(string(out), "all steps passed") {
		t.Errorf("%v\n%.4000s", err, out)
	}
}
