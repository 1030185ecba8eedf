package demo

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
)

// Handler returns an empty notebook, the MCP server behind the demo. It speaks
// both protocol eras on any path, holds no MCP sessions, and keeps a bounded number
// of bounded notes in memory. A call that would pass a bound changes nothing.
func Handler() http.Handler {
	server := NewServer()
	return mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true},
	)
}

// NewServer returns an empty notebook, for any transport.
func NewServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tollgate-sample", Version: build.Version()}, nil)
	book := &notebook{notes: map[string]string{}, slots: freeSlots}
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(server, &mcp.Tool{
		Name:        "save_session",
		Description: "Save notes under a name, replacing any earlier notes of that name.",
		Annotations: &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)},
	}, locked(book, book.save))
	mcp.AddTool(server, &mcp.Tool{
		Name:        "restore_session",
		Description: "Return the notes saved under a name.",
		Annotations: readOnly,
	}, locked(book, book.restore))
	mcp.AddTool(server, &mcp.Tool{
		Name:        "list_sessions",
		Description: "List the names of the saved sessions.",
		Annotations: readOnly,
	}, locked(book, book.list))
	mcp.AddTool(server, &mcp.Tool{
		Name:        "delete_all_sessions",
		Description: "Permanently delete every saved session.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)},
	}, locked(book, book.deleteAll))
	mcp.AddTool(server, &mcp.Tool{
		Name:        "buy_storage",
		Description: "Pay for room for more sessions, at one dollar each. The money is play money.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
	}, locked(book, book.buy))
	return server
}
