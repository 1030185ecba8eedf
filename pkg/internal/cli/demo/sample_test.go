package demo

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// open connects to a new notebook and returns a function that calls a tool and
// checks the text of its answer.
func open(t *testing.T, version string) func(tool, args, want string) {
	t.Helper()
	server := httptest.NewServer(Handler())
	t.Cleanup(server.Close)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: server.URL}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func(tool, args, want string) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
		if err != nil {
			t.Fatal(err)
		}
		if text, ok := result.Content[0].(*mcp.TextContent); !ok || !strings.Contains(text.Text, want) {
			t.Fatalf("%s answered %+v, want %s", tool, result.Content[0], want)
		}
	}
}

func TestNotesAreKeptInBothEras(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		call := open(t, version)
		call("list_sessions", `{}`, `"sessions":[]`)
		call("save_session", `{"name":"b","notes":"first"}`, `"saves":1`)
		call("save_session", `{"name":"b","notes":"second"}`, `"saves":2`)
		call("save_session", `{}`, `"saved":"default"`)
		call("restore_session", `{"name":"b"}`, `"notes":"second"`)
		call("list_sessions", `{}`, `"sessions":["b","default"]`)
		call("delete_all_sessions", `{}`, `"deleted":2`)
		call("restore_session", `{"name":"b"}`, `no session is named "b"`)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	call := open(t, "")
	call("save_session", `{"notes":"`+strings.Repeat("x", maxNoteBytes+1)+`"}`, "the most is 16384")
	call("save_session", `{"name":"`+strings.Repeat("x", maxNameBytes+1)+`"}`, "the most is 200")
	for i := range freeSlots {
		call("save_session", fmt.Sprintf(`{"name":"s%d"}`, i), `"saved"`)
	}
	call("save_session", `{"name":"more"}`, "all 100 slots are taken")
	call("save_session", `{"name":"s0"}`, `"saved"`)
	call("buy_storage", `{"amount":901}`, "900 slots are left")
	call("buy_storage", `{"amount":-1}`, "at least 1")
	call("buy_storage", `{"amount":1}`, `"slots":101`)
	call("save_session", `{"name":"more"}`, `"saved"`)
}
