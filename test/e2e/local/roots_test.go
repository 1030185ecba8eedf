//go:build verify

package local

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

func TestWithheldRootsKeepTheFilesystemServerInItsFolder(t *testing.T) {
	t.Parallel()
	files, program, own := harness.NewCLI(t), tools.Program(t, "mcp-server-filesystem"), t.TempDir()
	elsewhere := t.TempDir()
	note := filepath.Join(elsewhere, "note.txt")
	if err := os.WriteFile(note, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	serve := func(args ...string) *harness.Process {
		return harness.Serve(t, harness.Env("PATH", strings.TrimPrefix(tools.Path(t), "PATH=")),
			harness.ServeArgs(append([]string{"--policy", files.File("policy.json", allowAll)}, args...)...)).Process()
	}
	byFile := serve("--config", files.File("mcp.json", fmt.Sprintf(`{"mcpServers": {
		"moved": {"command": %q, "args": [%q]}, "kept": {"command": %[1]q, "args": [%[2]q], "roots": false}}}`, program, own)))
	byFlag := serve("--no-roots", "--", program, own)

	// offerRoots returns what tells whether the session can read the note.
	offerRoots := func(g harness.Grant) func() bool {
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
		client.AddRoots(&mcp.Root{URI: "file://" + elsewhere}) //nolint:staticcheck // Clients still offer roots.
		session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: g.URL, HTTPClient: &http.Client{Transport: g}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = session.Close() })
		client.AddRoots(&mcp.Root{URI: "file://" + filepath.Dir(elsewhere)}) //nolint:staticcheck // This one comes as a change.
		return func() bool {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_text_file", Arguments: map[string]string{"path": note}})
			if err != nil {
				t.Fatal(err)
			}
			return !result.IsError
		}
	}
	withKey, withFlag := offerRoots(printed(t, byFile, "kept")), offerRoots(printed(t, byFlag, "default"))
	harness.Eventually(t, "roots to move the server that gets them", offerRoots(printed(t, byFile, "moved")))
	if key, flag := withKey(), withFlag(); key || flag {
		t.Errorf(`the note was read with "roots": false: %t, and with --no-roots: %t`, key, flag)
	}
}
