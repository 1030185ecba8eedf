package mcpjson

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// client is whose file an entry is in, where that changes what the entry means.
type client int

const (
	anyClient client = iota
	codex
	gemini
	opencode
	zed
)

// origin is the file, as all its entries know it.
type origin struct {
	Sources
	// path is absolute.
	path   string
	inputs map[string]Input
}

func (o *origin) folder() string { return filepath.Dir(o.path) }

// workspace is the project that the file belongs to, where its client would
// start commands. A plain mcp.json that is kept in .codex is not Codex's.
func (r *reader) workspace() string {
	own := map[client]string{codex: ".codex", opencode: ".opencode", zed: ".zed"}[r.client]
	if slices.Contains([]string{".vscode", ".cursor", ".gemini", own}, filepath.Base(r.folder())) {
		return filepath.Dir(r.folder())
	}
	return r.folder()
}

// entry is one member of a list of servers.
type entry struct {
	tree.Member
	client client
}

// listing is the entries of a file. One that was found may be empty.
type listing struct {
	entries []entry
	found   bool
}

// listing finds the servers wherever a client keeps them.
func (r *reader) listing(root *tree.Node) listing {
	var list listing
	r.findLists(&list, root, r.clientOf(root))
	switch mcp := root.Get("mcp"); {
	case list.found:
		list.entries = r.withoutExcluded(list.entries, mcp)
	case mcp != nil && mcp.Kind == tree.Object:
		r.add(&list, "mcp", mcp, opencode)
		list.entries = slices.DeleteFunc(list.entries, func(e entry) bool { return e.Value.Kind != tree.Object })
	case slices.ContainsFunc(root.Members, isServer):
		// A Claude Code plugin's file is the list itself.
		r.add(&list, "the file", root, anyClient)
	}
	return list
}

func (r *reader) clientOf(root *tree.Node) client {
	schema := root.Get("$schema")
	switch {
	case r.client == codex:
		return codex
	case filepath.Base(r.folder()) == ".gemini":
		return gemini
	case strings.HasPrefix(filepath.Base(r.path), "opencode."), schema != nil && strings.Contains(schema.Text, "opencode"):
		return opencode
	}
	return anyClient
}

// findLists also looks in "mcp", where the settings of VS Code and opencode 2 have theirs.
func (r *reader) findLists(list *listing, settings *tree.Node, whose client) {
	if !r.isObject(settings, "the file") {
		return
	}
	seen := map[string]bool{}
	for _, m := range settings.Members {
		if m.Value.Kind == tree.Null {
			continue
		}
		before := len(list.entries)
		switch keyword(m.Key) {
		case "mcpservers", "servers":
			r.add(list, m.Key, m.Value, whose)
		case "contextservers":
			r.add(list, m.Key, m.Value, zed)
		case "mcp":
			if m.Value.Kind == tree.Object {
				r.findLists(list, m.Value, whose)
			}
		case "inputs":
			r.declareInputs(m.Value)
		case "policy":
			r.misplaced(m, "--policy")
		case "maxprocesses":
			r.misplaced(m, "--max-processes")
		case "tools", "excludetools", "permission", "permissions", "allowmcpservers", "excludemcpservers", "disabledmcpservers":
			if !isServer(m) {
				r.notes.Warnf(m.Pos, `%q binds only the client; limit tools in the policy, and leave a server out with "disabled": true`, m.Key)
			}
		}
		// Clients read only the last of two, so the first may be long out of use.
		if seen[m.Key] && len(list.entries) > before {
			r.notes.Errorf(m.Pos, "%q appears twice; remove one", m.Key)
		}
		seen[m.Key] = true
	}
}

func (r *reader) misplaced(m tree.Member, flag string) {
	if !isServer(m) {
		r.notes.Errorf(m.Pos, "%q belongs in a server's entry; for all servers, use %s", m.Key, flag)
	}
}

func (r *reader) add(list *listing, what string, servers *tree.Node, whose client) {
	list.found = true
	if !r.isObject(servers, what) {
		return
	}
	for _, m := range servers.Members {
		if m.Value.Kind != tree.Null && !isComment(m) {
			list.entries = append(list.entries, entry{m, whose})
		}
	}
}

func isServer(m tree.Member) bool { return m.Value.Get("command") != nil || m.Value.Get("url") != nil }

// isComment spots what stands for a comment in plain JSON, as in "//": "…".
func isComment(m tree.Member) bool {
	return m.Value.Kind == tree.String && (strings.IndexAny(m.Key, "/_$#") == 0 || keyword(m.Key) == "comment")
}

// withoutExcluded applies the lists by which Gemini CLI leaves servers out.
func (r *reader) withoutExcluded(entries []entry, mcp *tree.Node) []entry {
	names := func(key string) (names []string) {
		if list := mcp.Get(key); list != nil && list.Kind != tree.Null {
			for _, item := range r.items(tree.Member{Key: "mcp." + key, Value: list}) {
				names = append(names, tree.Keyword(item.Text))
			}
		}
		return names
	}
	allowed, excluded := names("allowed"), names("excluded")
	return slices.DeleteFunc(entries, func(e entry) bool {
		name := tree.Keyword(e.Key)
		return slices.Contains(excluded, name) || len(allowed) > 0 && !slices.Contains(allowed, name)
	})
}
