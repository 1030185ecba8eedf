// Package merge makes many servers look like one: it puts a server's alias into the names
// and ids that go to the agent, takes it out of those that come back, and joins the servers'
// handshakes and lists.
//
// Whatever a server sends gets that server's alias and no other, so none can pose as another.
// A message of the agent's that names no one server is never rewritten.
package merge

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// role is what a value is to the gateway.
type role int

const (
	name role = iota + 1
	uri
	task
	// relatedTask says which task a message belongs to, and does not route it.
	relatedTask
	// question is the id, or the progress token, of a server's request.
	question
	// label is a text that tells a server's things apart, and never comes back.
	label
	// progress is the agent's own token.
	progress
	// includeContext asks the client for what it has from servers.
	includeContext
)

const (
	// uriMark and the alias go before a URI's scheme. That leaves it a URI of the same
	// shape, and no client's way of normalizing it can reach the alias.
	uriMark     = "mcp+"
	relatedPath = " _meta io.modelcontextprotocol/related-task taskId"
)

// prefix returns what the agent sees before a server's own text.
func (r role) prefix(of string) string {
	switch r {
	case name:
		return alias.Join(of, "")
	case uri:
		return uriMark + of + "+"
	default:
		return of + ":"
	}
}

// split undoes prefix. The alias is empty if the text has none.
func (r role) split(text string) (of, own string) {
	var ok bool
	switch r {
	case name:
		of, own, ok = alias.Split(text)
	case uri:
		if text, ok = strings.CutPrefix(text, uriMark); ok {
			of, own, ok = strings.Cut(text, "+")
		}
	default:
		of, own, ok = strings.Cut(text, ":")
	}
	if !ok {
		return "", ""
	}
	return of, own
}

// prefixed returns a JSON string behind the role's prefix, and nil for any other value.
func (r role) prefixed(of string, value []byte) []byte {
	if value[0] != '"' {
		return nil
	}
	return append([]byte(`"`+r.prefix(of)), value[1:]...)
}

// Name returns a server's target as the agent names it.
func Name(of string, target mcp.Target) string {
	if target.Kind == mcp.Tool || target.Kind == mcp.Prompt {
		return name.prefix(of) + target.Name
	}
	return uri.prefix(of) + target.Name
}

// AliasOf returns the alias in a target as the agent names it, or "".
func AliasOf(target mcp.Target) string {
	r := uri
	if target.Kind == mcp.Tool || target.Kind == mcp.Prompt {
		r = name
	}
	of, own := r.split(target.Name)
	if r == uri && isView(own) {
		return ""
	}
	return of
}

// isView reports whether a URI is that of an MCP App's view. A view calls tools by their
// servers' own names, which here could be another server's merged ones.
func isView(uri string) bool {
	const scheme = "ui:"
	return len(uri) >= len(scheme) && strings.EqualFold(uri[:len(scheme)], scheme)
}

// Server is one of the servers, in one exchange with it. It belongs to one goroutine at a time.
type Server struct {
	Alias string
	// Alone is set at the server's own URL, where only the ids of its tasks are changed. There,
	// Bare lets the agent use ids that were never sealed too.
	Alone, Bare bool
	// Session returns a short text without a colon, which differs for each server and each
	// of its sessions. It keeps an answer from reaching any but the one that asked.
	Session func() string
	// SealTask, unless nil, makes the agent's id of a task that a response may begin.
	SealTask func(id string) (string, error)
	// OpenTask undoes SealTask.
	OpenTask func(sealed string) (id string, err error)
	// Reports says whether the server may report progress under a token.
	Reports func(token []byte) bool

	// tasks has the agent's id of each task that the exchange knows, by the server's.
	tasks map[string]string
}

func (s *Server) knowTask(own, agents string) {
	if s.tasks == nil {
		s.tasks = map[string]string{}
	}
	s.tasks[own] = agents
}
