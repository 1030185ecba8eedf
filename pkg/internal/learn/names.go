package learn

import (
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// mostSiblings is how many resources of one folder are named one by one.
const mostSiblings = 8

// sectionOf is the key under which a policy has the names of a kind.
func sectionOf(kind policy.Kind) string {
	return map[policy.Kind]string{policy.Tool: "tools", policy.Resource: "resources", policy.Prompt: "prompts", policy.Method: "methods"}[kind]
}

func (r *Run) hasRoomFor(name Name) bool { return r.Uses[name] != nil || len(r.Uses) < maxNames }

// entryFor returns the entry that is to admit a call, or why there can be none. Only a
// resource's is ever a pattern: an agent that calls a tool named * must not get every tool.
func (r *Run) entryFor(c call) (Name, *Omission) {
	name := c.name
	switch {
	case name.Kind == policy.Resource && !strings.Contains(name.Text, "*"):
		name.Text = r.resourceEntry(c)
	case c.NameLost(), strings.Contains(name.Text, "*"):
		name.Text = ""
	}
	asked := c.request
	if c.NameCut() {
		asked.Name = name.Text
	}
	if use := r.Uses[name]; use == nil || use.Calls == 0 || name != c.name {
		r.spent += 16 * pricePerCall
		if !admits(name, asked) {
			return name, &Omission{unwritable, shown(c.name)}
		}
	}
	if !r.hasRoomFor(name) {
		return name, &Omission{Reason: oneTooMany}
	}
	return name, nil
}

// admits reports whether a policy with this one entry passes its check without a warning, and lists what was asked for.
func admits(entry Name, asked policy.Request) bool {
	if strings.ContainsFunc(entry.Text, plain.Hidden) {
		return false
	}
	section := object().Add("allow", list(text(entry.Text)))
	if entry.Kind == policy.Tool {
		section = object().Add(entry.Text, object())
	}
	return clean(newPolicy().Add(sectionOf(entry.Kind), section)).Listing(asked).Effect == policy.Allow
}

// clean compiles a policy, or returns nil if its check finds a mistake or warns.
func clean(root *tree.Node) *policy.Policy {
	file, err := source.Parse(root.JSON(), source.Options{})
	if err != nil || len(file.Warnings) > 0 {
		return nil
	}
	return file.Policy
}

// shown returns as much of a name as may stand in the policy's text.
func shown(name Name) string {
	if start, whole := publicStart(name.Text); name.Kind == policy.Resource && !whole {
		return start + plain.Mark
	}
	return name.Text
}

// resourceEntry returns the URI, or a pattern if the URI was cut, may hold a secret, or is one of very many.
// The pattern is never wider than what the grant's policy allows today.
func (r *Run) resourceEntry(c call) string {
	start, whole := publicStart(c.name.Text)
	if replay.Concealed(c.name.Text) && (start == "" || replay.Concealed(start)) {
		return "" // Not even its scheme is known.
	}
	if whole && !c.NameCut() && (r.Uses[c.name] != nil || len(r.Uses) < maxNames/2) {
		return c.name.Text
	}
	if whole {
		start = folderOfURI(start)
	}
	if c.today.allowsAll(start + "*") {
		return start + "*"
	}
	// The record's rule tells of a URI that was cut.
	for _, entry := range c.today.doc.Resources.Allow.All {
		if c.Rule == "/resources/allow/"+entry.Text || entry.Match(c.name.Text, new(work.Meter)) {
			return entry.Text
		}
	}
	return ""
}

// allowsAll reports whether the policy allows a pattern's resources, but for those that it denies by name.
// Only a * can match a *, so the pattern's own text stands for all of them.
func (p *Policy) allowsAll(pattern string) bool {
	return p == nil || p.judge.Lists(policy.Resource, pattern)
}

// publicStart returns a URI up to its query, or up to the first part that may be a secret or a person's address.
func publicStart(uri string) (start string, whole bool) {
	scheme := strings.IndexByte(uri, ':') + 1
	start = uri[:scheme]
	for rest := uri[scheme:]; rest != ""; {
		end := strings.IndexAny(rest, "/?#")
		if end < 0 {
			end = len(rest)
		}
		if isPrivate(rest[:end]) {
			return start, false
		}
		separator := rest[end:min(end+1, len(rest))]
		start, rest = start+rest[:end]+separator, rest[end+len(separator):]
		if (separator == "?" || separator == "#") && !strings.HasSuffix(start, "{"+separator) {
			return start, rest == ""
		}
	}
	return start, true
}

// isPrivate reports whether a part of a path may be a token, an id or an address.
func isPrivate(part string) bool {
	stem, _, _ := strings.Cut(part, ".")
	return strings.Contains(strings.TrimPrefix(part, "@"), "@") || strings.Contains(part, "%40") ||
		mask.LooksGenerated(part) || mask.LooksGenerated(stem) || replay.Concealed(part)
}

func folderOfURI(uri string) string {
	return uri[:max(strings.LastIndexByte(uri, '/'), strings.IndexByte(uri, ':'))+1]
}

// used returns the entries of a kind. Many resources of one folder become one pattern.
func (r *Run) used(kind policy.Kind) map[string]*Use {
	entries, folders := map[string]*Use{}, map[string][]string{}
	for name, use := range r.Uses {
		if name.Kind != kind || use.Calls == 0 {
			continue
		}
		entries[name.Text] = use
		if kind == policy.Resource {
			folders[folderOfURI(name.Text)] = append(folders[folderOfURI(name.Text)], name.Text)
		}
	}
	for folder, uris := range folders {
		pattern := Name{kind, folder + "*"}
		narrower := func(name string) bool { return !r.met[name].allowsAll(pattern.Text) }
		if len(uris) <= mostSiblings && entries[pattern.Text] == nil || folder == "" || strings.Contains(folder, "*") ||
			slices.ContainsFunc(r.All.Policies, narrower) || !admits(pattern, policy.Request{Kind: kind, Name: uris[0]}) {
			continue
		}
		all := new(Use)
		for _, uri := range uris {
			all.merge(entries[uri])
			delete(entries, uri)
		}
		entries[pattern.Text] = all
	}
	return entries
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func object() *tree.Node                   { return &tree.Node{Kind: tree.Object} }
func list(values ...*tree.Node) *tree.Node { return &tree.Node{Kind: tree.Array, Items: values} }
func text(s string) *tree.Node             { return &tree.Node{Kind: tree.String, Text: s} }
func number(s string) *tree.Node           { return &tree.Node{Kind: tree.Number, Text: s} }
func boolean(s string) *tree.Node          { return &tree.Node{Kind: tree.Bool, Text: s} }

func texts(all []string) *tree.Node {
	n := list()
	for _, s := range all {
		n.Items = append(n.Items, text(s))
	}
	return n
}

func newPolicy() *tree.Node { return object().Add("version", text("1")).Add("default", text("deny")) }
