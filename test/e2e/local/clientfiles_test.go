package local

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestClientsFilesHandOverTheRightSecret(t *testing.T) {
	t.Parallel()
	line := fmt.Sprintf("%q", `"`+self(t)+`" `+asServer)
	for name, text := range map[string]string{
		"own.json":              `{"mcpServers": {"a": {"command": ` + line + `, "env": {"GOT": "${API_KEY}", "API_KEY": "${RIGHT}"}}}}`,
		".vscode/mcp.json":      `{"servers": {"a": {"command": ` + line + `, "env": {"GOT": "${input:right}"}}}}`,
		".cursor/mcp.json":      `{"mcpServers": {"a": {"command": ` + line + `, "envFile": "${workspaceFolder}/.env"}}}`,
		".gemini/settings.json": `{"mcpServers": {"a": {"command": ` + line + `, "env": {"GOT": "$RIGHT"}}}}`,
		"opencode.json":         fmt.Sprintf(`{"mcp": {"a": {"command": [%q, %q], "environment": {"GOT": "{env:RIGHT}"}}}}`, self(t), asServer),
		".codex/config.toml":    "[mcp_servers.a]\ncommand = " + line + "\nenv.GOT = 'blue'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := harness.NewCLI(t)
			files.File(".env", "GOT=blue\n")
			if err := os.MkdirAll(filepath.Join(files.Home, filepath.Dir(name)), 0o700); err != nil {
				t.Fatal(err)
			}
			d := harness.Serve(t, harness.Env("RIGHT", "blue"), harness.Env("API_KEY", "red"),
				harness.ServeArgs("--config", files.File(name, text), "--policy", files.File("policy.json", allowAll)))
			expect(t, printed(t, d.Process(), "a").Call("env", ""), true, "GOT=blue")
		})
	}
}

func TestBrokenEntryIsReportedAndKeepsItsCounts(t *testing.T) {
	t.Parallel()
	up, files := harness.NewUpstream(t, "save"), harness.NewCLI(t)
	write := func(url string) string {
		return files.File("mcp.json", fmt.Sprintf(`{"mcpServers": {"absent": {"command": "no-such-program"}, "a": {"url": %q}}}`, url))
	}
	args := []string{"--config", write(up.URL), "--policy", files.File("two.json", twoSaves)}
	var announced struct {
		Grants []harness.Grant
		Failed []struct{ Server, Error string }
	}
	asJSON := files.Start(append([]string{"serve", "--json", "--log-level", "error+4", "--data", "data", "--listen", "127.0.0.1:0"}, args...)...)
	err := json.Unmarshal([]byte(asJSON.Await("\n}")), &announced)
	if err != nil || len(announced.Grants) != 1 || len(announced.Failed) != 1 || announced.Failed[0].Server != "absent" {
		t.Fatalf("got %+v, %v", announced, err)
	}

	d := harness.Serve(t, harness.ServeArgs(args...))
	d.Process().Await("absent\n  Not served: the program \"no-such-program\"")
	a := printed(t, d.Process(), "a")
	expect(t, a.Call("save", ""), true, "")
	write("${UNSET}")
	asJSON.Await(`"error": "` + strings.ReplaceAll(args[1], `\`, `\\`))
	d.Process().Await("a\n  Not served: ")
	expect(t, a.Call("save", ""), false, "switched off")
	write(up.URL)
	harness.Eventually(t, "the mended server", func() bool { return a.Call("save", "").OK() })
	expect(t, a.Call("save", ""), false, "limit")
}

func TestNoRootsGoesOnlyWithACommand(t *testing.T) {
	t.Parallel()
	harness.NewCLI(t).Fails(2, `give the entry "roots": false`, "serve", "--no-roots", "--config", "mcp.json")
}

func TestTypeSSEOpensTheStreamFirst(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "old"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "save"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "saved"}}}, struct{}{}, nil
	})
	sse := mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)
	up := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.RawQuery == "" {
			w.WriteHeader(http.StatusInternalServerError) // No fallback follows this status.
			return
		}
		sse.ServeHTTP(w, r)
	}))
	t.Cleanup(up.Close)
	files := harness.NewCLI(t)
	config := files.File("mcp.json", `{"mcpServers": {"a": {"type": "sse", "url": "`+up.URL+`"}}}`)
	d := harness.Serve(t, harness.ServeArgs("--config", config, "--policy", files.File("policy.json", allowAll)))
	if text, _ := call(t, printed(t, d.Process(), "a").Connect(t, nil), "save"); text != "saved" {
		t.Errorf("got %q", text)
	}
}

func TestHeadersHelperOutlastsItsTokens(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the helper is a line for /bin/sh")
	}
	var valid atomic.Value
	var ran, refusal atomic.Int64
	up := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct{ ID json.RawMessage }
		if r.Header.Get("Authorization") != valid.Load() || r.Header.Get("X-Team") != "blue" || json.Unmarshal(body, &request) != nil {
			w.WriteHeader(int(refusal.Load()))
			return
		}
		ran.Add(int64(strings.Count(string(body), "tools/call")))
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"got %s"}]}}`, request.ID, valid.Load())
	}))
	t.Cleanup(up.Close)
	files := harness.NewCLI(t)
	renew := func(token string, status int) {
		files.File("headers", `{"Authorization": "Bearer `+token+`"}`)
		valid.Store("Bearer " + token)
		refusal.Store(int64(status))
	}
	renew("sw0rdfish-1", http.StatusUnauthorized)
	config := files.File("mcp.json", `{"mcpServers": {"a": {"url": "`+up.URL+`", "headersHelper": "cat headers",
		"headers": {"Authorization": "Bearer written", "X-Team": "blue"}}}}`)
	d := harness.Serve(t, harness.ServeArgs("--config", config, "--policy", files.File("policy.json", allowAll)))
	a := printed(t, d.Process(), "a")
	expect(t, a.Call("save", ""), true, "[redacted]")
	renew("sw0rdfish-2", http.StatusUnauthorized)
	expect(t, a.Call("save", ""), false, "repeat the request once")
	expect(t, a.Call("save", ""), true, "[redacted]")
	renew("sw0rdfish-3", http.StatusForbidden)
	expect(t, a.Call("save", ""), false, "HTTP 403")
	expect(t, a.Call("save", ""), true, "[redacted]")
	if ran.Load() != 3 || strings.Contains(d.Log(), "sw0rdfish") {
		t.Errorf("the tool ran %d times, and the log has:\n%s", ran.Load(), d.Log())
	}
}
