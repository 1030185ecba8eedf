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

	"github.com/tailscale/hujson"
)

// Server is one entry of the file. It has either Command or URL.
type Server struct {
	// Name is the entry's key, made a valid server name.
	Name    string
	Command string
	Args    []string
	Env     map[string]string
	// Dir is the absolute folder in which Command starts.
	Dir     string
	URL     string
	Headers map[string]string
	// Policy is the absolute path of the entry's policy file, if it has one.
	Policy string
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
	r := &reader{path: path, folder: filepath.Dir(absolute), lookupEnv: lookupEnv}
	var servers []Server
	if root, ok := r.parse(content); ok {
		servers = r.servers(root)
	}
	if len(r.errs) > 0 {
		return File{}, errors.Join(r.errs...)
	}
	return File{Servers: servers, Warnings: r.warnings}, nil
}

func (r *reader) servers(root hujson.Value) []Server {
	var servers []Server
	taken := map[string]string{}
	entries, listed := r.entries(root)
	for _, m := range entries {
		server, enabled := r.server(m)
		if !enabled {
			continue
		}
		if server.Name == "" {
			r.fail(m.at, "the name %q needs a letter from a to z or a digit, to become part of an address", m.key)
		} else if other, ok := taken[server.Name]; ok {
			r.fail(m.at, "%q and %q would both be served as %q; rename one", other, m.key, server.Name)
		}
		taken[server.Name] = m.key
		servers = append(servers, server)
	}
	if !listed && len(r.errs) == 0 {
		r.fail(root, `the file lists no servers; it should read {"mcpServers": {"NAME": {"command": "…", "policy": "…"}}}`)
	} else if len(servers) == 0 {
		// As an error, it would leave the last server running for one who disables it.
		r.warn(root, "the file enables no server")
	}
	return servers
}

// entries finds the servers under "mcpServers", or where VS Code keeps them:
// under "servers", which its settings file nests in "mcp".
func (r *reader) entries(root hujson.Value) (entries []member, listed bool) {
	for _, m := range r.members(root, "the file") {
		switch keyword(m.key) {
		case "mcpservers", "servers":
			entries, listed = append(entries, r.members(m.value, m.key)...), true
		case "mcp":
			nested, found := r.entries(m.value)
			entries, listed = append(entries, nested...), listed || found
		case "policy":
			r.fail(m.at, "%q belongs in a server's entry; for all servers, use --policy", m.key)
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
