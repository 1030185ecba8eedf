// Package mcpjson reads the file in which an MCP client lists its servers,
// as people save it: with a byte-order mark, as UTF-16, with comments, trailing
// commas and the client's own settings around it. A setting that would change
// what runs, and that Tollgate cannot honour, is an error and never ignored.
// All errors come at once, each with its line and column, and quote no value
// that may be a secret.
package mcpjson

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Server is one entry of the file. It has either Command or URL.
type Server struct {
	// Name is the entry's key, made a valid server name.
	Name    string
	Command string
	Args    []string
	Env     map[string]string
	// Dir is the absolute folder in which Command starts.
	Dir string
	// NoRoots withholds the client's roots from Command.
	NoRoots bool
	URL     string
	// SSE is set if URL speaks the HTTP+SSE transport of 2024-11-05.
	SSE     bool
	Headers map[string]string
	// Policy is the absolute path of the entry's policy file, if it has one.
	Policy string
	// MaxProcesses bounds the processes of Command. It is zero if the entry does not say.
	MaxProcesses int
}

// File is what a valid file says.
type File struct {
	// Servers are the enabled entries, in the file's order.
	Servers []Server
	// Warnings name what is valid, but may not do what was meant.
	Warnings []string
}

// Parse reads the content of the file at path. Variables in it are looked up
// with lookupEnv.
func Parse(path string, content []byte, lookupEnv func(string) (string, bool)) (File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return File{}, fmt.Errorf("finding %s: %w", path, err)
	}
	r := &reader{folder: filepath.Dir(absolute), lookupEnv: lookupEnv}
	var servers []Server
	if root := r.parse(path, content); root != nil {
		servers = r.servers(root)
	}
	if len(r.notes.Errors) > 0 {
		return File{}, errors.New(strings.Join(lines(r.notes.Errors), "\n"))
	}
	return File{Servers: servers, Warnings: lines(r.notes.Warnings)}, nil
}

func (r *reader) servers(root *tree.Node) []Server {
	var servers []Server
	taken := map[string]string{}
	entries, listed := r.entries(root)
	for _, m := range entries {
		server, enabled := r.server(m)
		if !enabled {
			continue
		}
		if server.Name == "" {
			r.notes.Errorf(m.Pos, "the name %q needs a letter from a to z or a digit, to become part of an address", m.Key)
		} else if other, ok := taken[server.Name]; ok {
			r.notes.Errorf(m.Pos, "%q and %q would both be served as %q; rename one", other, m.Key, server.Name)
		}
		taken[server.Name] = m.Key
		servers = append(servers, server)
	}
	if !listed && len(r.notes.Errors) == 0 {
		r.notes.Errorf(root.Pos, `the file lists no servers; it should read {"mcpServers": {"NAME": {"command": "…", "policy": "…"}}}`)
	} else if len(servers) == 0 {
		// As an error, it would leave the last server running for one who disables it.
		r.notes.Warnf(root.Pos, "the file enables no server")
	}
	return servers
}

// entries finds the servers under "mcpServers", or where VS Code keeps them:
// under "servers", which its settings file nests in "mcp".
func (r *reader) entries(root *tree.Node) (entries []tree.Member, listed bool) {
	for _, m := range r.members(root, "the file") {
		switch keyword(m.Key) {
		case "mcpservers", "servers":
			entries, listed = append(entries, r.members(m.Value, m.Key)...), true
		case "mcp":
			nested, found := r.entries(m.Value)
			entries, listed = append(entries, nested...), listed || found
		case "policy":
			r.notes.Errorf(m.Pos, "%q belongs in a server's entry; for all servers, use --policy", m.Key)
		case "maxprocesses":
			r.notes.Errorf(m.Pos, "%q belongs in a server's entry; for all servers, use --max-processes", m.Key)
		}
	}
	return entries, listed
}

var notInName = regexp.MustCompile(`[^a-z0-9_-]+`)

// Name turns what a client calls a server into a valid server name, or "".
func Name(key string) string {
	const most = 63
	name := strings.TrimLeft(notInName.ReplaceAllString(strings.ToLower(key), "-"), "-_")
	return strings.TrimRight(name[:min(len(name), most)], "-")
}
