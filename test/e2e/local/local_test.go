// Package local tests what runs on a user's own machine: serve with servers of
// its own, the demo, connect, client configuration and doctor.
package local

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	asServer = "run-as-mcp-server"
	allowAll = `{"version":"1","default":"allow"}`
	twoSaves = `{"version":"1","default":"deny","tools":{"save":{"limits":[{"counter":"saves","window":"total","max":2}]}}}`
)

// TestMain lets the test binary be the command that serve guards.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != asServer {
		os.Exit(m.Run())
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "command"}, nil)
	for name, run := range map[string]func() string{
		"save": func() string { return "saved" },
		"pid":  func() string { return fmt.Sprint(os.Getpid()) },
		"env":  func() string { return strings.Join(append(os.Environ(), os.Args[2:]...), "\n") },
		"crash": func() string {
			fmt.Fprintln(os.Stderr, "out of cheese")
			os.Exit(3)
			return ""
		},
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: run()}}}, struct{}{}, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// printed returns the address and key that a process has printed for a server.
func printed(t *testing.T, p *harness.Process, server string) harness.Grant {
	t.Helper()
	pattern := regexp.MustCompile(`(http://\S+/mcp/` + server + `)\n\s*Key\s+(tg_\w+)\n`)
	var match []string
	harness.Eventually(t, "the key of "+server, func() bool {
		exited := p.Exited()
		match = pattern.FindStringSubmatch(p.Output.String())
		return match != nil || exited
	})
	if match == nil {
		t.Fatalf("no key for %s in:\n%s", server, p.Output)
	}
	return harness.Grant{URL: match[1], Key: match[2]}
}

func expect(t *testing.T, reply harness.Reply, ok bool, text string) {
	t.Helper()
	if reply.OK() != ok || !strings.Contains(reply.Text(), text) {
		t.Errorf("got %s; want success %t and %q", reply, ok, text)
	}
}

func call(t *testing.T, session *mcp.ClientSession, tool string) (text string, refused bool) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool})
	if err != nil {
		t.Fatalf("calling %s: %v", tool, err)
	}
	if content, ok := result.Content[0].(*mcp.TextContent); ok {
		text = content.Text
	}
	return text, result.IsError
}
