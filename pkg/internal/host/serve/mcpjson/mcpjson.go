// Package mcpjson reads the file in which an MCP client lists its servers, as
// people save it: JSON or Codex's TOML, with a byte-order mark, as UTF-16, with
// comments, trailing commas and the client's own settings around it. It runs nothing.
//
// A mistake in an entry is that entry's alone. A setting that would change what
// runs, and that Tollgate cannot honour, is a mistake and never ignored. All
// mistakes come at once, each with its line and column, and quote no value that
// may be a secret.
package mcpjson

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// ErrNoList is the mistake of a well-formed file that has no list of servers.
var ErrNoList = errors.New(`the file lists no servers; it should read {"mcpServers": {"NAME": {"command": "…", "policy": "…"}}}, or in TOML have [mcp_servers.NAME]`)

// Server is one entry of the file. It has one of Command, URL and Fault.
type Server struct {
	// Name is the entry's key, made a valid server name.
	Name string
	// Entry is the key, if Name does not show it.
	Entry string
	// Fault says why the entry cannot be served, with a line for each mistake.
	Fault   string
	Command string
	// Words is Command read as a line of words, if that differs. NeedsShell is set if
	// only a shell could read it so.
	Words      []string
	NeedsShell bool
	Args       []string
	// Env has the variables of Command or of HeadersHelper.
	Env map[string]string
	// Dir is the absolute folder in which Command or HeadersHelper starts.
	Dir string
	// NoRoots withholds the client's roots from Command.
	NoRoots bool
	URL     string
	// SSE is set if URL speaks the HTTP+SSE transport of 2024-11-05.
	SSE     bool
	Headers map[string]string
	// HeadersHelper is a line for the shell, which prints more headers.
	HeadersHelper string
	// Policy is the absolute path of the entry's policy file, if it has one.
	Policy string
	// MaxProcesses bounds the processes of Command. It is zero if the entry does not say.
	MaxProcesses int
	// Timeout is the deadline of a call. It is zero if the entry does not say.
	Timeout time.Duration
}

// File is what a well-formed file says.
type File struct {
	// Servers are the enabled entries, in the file's order, each with a name of its own.
	Servers []Server
	// Warnings name what is valid, but may not do what was meant.
	Warnings []string
}

// Sources give the values that a file refers to.
type Sources struct {
	LookupEnv func(name string) (string, bool)
	ReadFile  func(path string) ([]byte, error)
	// Ask, unless nil, returns a person's answer, if there is one.
	Ask func(Input) (string, bool)
}

// Parse reads the content of the file at path.
func Parse(path string, content []byte, sources Sources) (File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return File{}, fmt.Errorf("finding %s: %w", path, err)
	}
	r := &reader{origin: &origin{Sources: sources, path: absolute}}
	var list listing
	if root := r.parse(path, content); root != nil {
		list = r.listing(root)
	}
	if len(r.notes.Errors) > 0 {
		return File{}, errors.New(r.mistakes())
	}
	if !list.found {
		return File{}, fmt.Errorf("%s: %w", path, ErrNoList)
	}
	servers := r.servers(list.entries)
	if len(servers) == 0 {
		// As an error, it would leave the last server running for one who disables it.
		r.notes.Warnf(tree.Pos{File: path, Line: 1, Column: 1}, "the file enables no server")
	}
	return File{Servers: servers, Warnings: lines(r.notes.Warnings)}, nil
}

// servers reads each entry with a reader of its own, which keeps its mistakes and
// its variables from the others.
func (r *reader) servers(entries []entry) []Server {
	var enabled []namedServer
	served := map[string]bool{}
	for _, e := range entries {
		own := &reader{origin: r.origin, client: e.client}
		server, isEnabled := own.server(e.Member)
		// One that disables an earlier entry of the same key is kept, to clash with it.
		if !isEnabled && !served[e.Key] {
			continue
		}
		served[e.Key] = true
		if len(own.notes.Errors) > 0 {
			server = Server{Fault: own.mistakes()}
		}
		r.notes.Warnings = append(r.notes.Warnings, own.notes.Warnings...)
		enabled = append(enabled, namedServer{e.Member, server})
	}
	return withNames(enabled)
}
