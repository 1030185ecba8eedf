package form

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func writeResults(root *tree.Node, t Traffic, was, now Contents) {
	owner := root
	if t.Tool != "" {
		owner = ownEntry(root, t.Tool)
	}
	results := ownObject(owner, "results")
	for _, handling := range t.Handlings() {
		if added := editLists(t.lists(owner, handling), handling, was, now); added != nil {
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

func writeCalls(root *tree.Node, was, now Contents) {
	t, all := Traffic{Calls: true}, ownObject(root, "all_tools")
	for _, handling := range t.Handlings() {
		lists := t.lists(all, handling)
		switch added := editLists(lists, handling, was, now); {
		case added == nil:
		case len(lists) > 0:
			lists[0].Items = append(lists[0].Items, added...)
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

// editLists takes out of the lists of one handling the targets that no longer have it, and returns the items
// to add. A pattern that has another name or another regex stays in its place, with its comments.
func editLists(lists []*tree.Node, handling string, was, now Contents) (added []*tree.Node) {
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
				kept, missing = append(kept, missing[heir].node()), slices.Delete(missing, heir, heir+1)
			}
		}
		list.Items = kept
	}
	for _, t := range missing {
		added = append(added, t.node())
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
