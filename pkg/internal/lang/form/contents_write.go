package form

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

func writeResults(root *tree.Node, t Traffic, was, now Contents) {
	owner := root
	if t.Tool != "" {
		owner = ownEntry(root, t.Tool)
	}
	results, written := ownObject(owner, "results"), t.written(owner)
	for _, handling := range t.Handlings() {
		if added := editLists(t.lists(owner, handling), handling, was, now, written); added != nil {
			results.Append(handling, added...)
		}
		if len(items(results, handling)) == 0 {
			results.Remove(handling)
		}
	}
	if now.MaxBytes == "" {
		results.Remove("max_bytes")
	} else {
		setChanged(results, "max_bytes", was.MaxBytes, now.MaxBytes, number)
	}
	removeIfEmpty(owner, "results")
}

// dropEmptyEntry keeps one only if it decides whether the tool is offered. Any other
// would admit the tool later, when the default or the pattern that admits it now has gone.
func (f *Form) dropEmptyEntry(root *tree.Node, tool string) {
	if len(entryOf(root, tool).Members) > 0 {
		return
	}
	tools := root.Get("tools")
	all := tools.Members
	tools.Members = slices.DeleteFunc(slices.Clone(all), func(m tree.Member) bool { return m.Key == tool })
	if without, err := Open(string(root.JSON())); err != nil || without.offers(tool) != f.offers(tool) {
		tools.Members = all
	}
	removeIfEmpty(root, "tools")
}

func (f *Form) offers(tool string) bool { return f.doc.Offers(f.doc.Match(tool, nil, new(work.Meter))) }

func writeCalls(root *tree.Node, was, now Contents) {
	t, all := Traffic{Calls: true}, ownObject(root, "all_tools")
	written := t.written(all)
	moveMessages(all, DenyIf, ApproveIf, was, now)
	moveMessages(all, ApproveIf, DenyIf, was, now)
	for _, handling := range t.Handlings() {
		// A predicate's message was written for the targets that it has, so no other joins them.
		bare := slices.IndexFunc(items(all, handling), func(p *tree.Node) bool { return soughtInAll(p) != nil && p.Get("on_deny") == nil })
		switch added := editLists(t.lists(all, handling), handling, was, now, written); {
		case added == nil:
		case bare >= 0:
			list := soughtInAll(items(all, handling)[bare])
			list.Items = append(list.Items, added...)
		default:
			search, predicate := object().Add("path", text(AboutArguments)).Add("op", text(OpDetect)), object()
			search.Append("value", added...)
			predicate.Append("conditions", search)
			all.Append(handling, predicate)
		}
		setItems(all, handling, slices.DeleteFunc(items(all, handling), func(predicate *tree.Node) bool {
			list := soughtInAll(predicate)
			return list != nil && len(list.Items) == 0
		}))
	}
	removeIfEmpty(root, "all_tools")
}

// moveMessages moves whole each predicate with an on_deny whose targets all go from one handling to the other.
func moveMessages(all *tree.Node, from, to string, was, now Contents) {
	before, after := was.handled(), now.handled()
	stays := func(item *tree.Node) bool {
		return !slices.Contains(before, readTarget(item, from)) || !slices.Contains(after, readTarget(item, to))
	}
	var kept []*tree.Node
	for _, predicate := range items(all, from) {
		if list := soughtInAll(predicate); list == nil || predicate.Get("on_deny") == nil || slices.ContainsFunc(list.Items, stays) {
			kept = append(kept, predicate)
		} else {
			all.Append(to, predicate)
		}
	}
	setItems(all, from, kept)
}

// editLists takes out of the lists of one handling the targets that no longer have it, and returns the items
// to add. A pattern that has another name or another regex stays in its place, with its comments.
func editLists(lists []*tree.Node, handling string, was, now Contents, written []*tree.Node) (added []*tree.Node) {
	before, after := was.handled(), now.handled()
	missing := slices.DeleteFunc(slices.Clone(after), func(t Target) bool { return t.Handling != handling })
	for _, list := range lists {
		for _, item := range list.Items {
			missing = slices.DeleteFunc(missing, readTarget(item, handling).same)
		}
	}
	for _, list := range lists {
		var kept []*tree.Node
		for _, item := range list.Items {
			old := readTarget(item, handling)
			untouched := func(t Target) bool { return t.same(old) && slices.Contains(before, t) }
			heir := slices.IndexFunc(missing, func(t Target) bool { return old.Regex != "" && (t.Name == old.Name || t.Regex == old.Regex) })
			if slices.Contains(after, old) || slices.ContainsFunc(after, untouched) && !slices.Contains(before, old) {
				kept = append(kept, item)
			} else if heir >= 0 {
				kept, missing = append(kept, missing[heir].node(written...)), slices.Delete(missing, heir, heir+1)
			}
		}
		list.Items = kept
	}
	for _, t := range missing {
		added = append(added, t.node(written...))
	}
	return added
}

// ownObject returns the object under a key, which it makes if need be.
func ownObject(n *tree.Node, key string) *tree.Node {
	if old := n.Get(key); old == nil || old.Kind != tree.Object {
		set(n, key, object())
	}
	return n.Get(key)
}

func removeIfEmpty(n *tree.Node, key string) {
	if len(n.Get(key).Members) == 0 {
		n.Remove(key)
	}
}
