package form

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// readEntry fills in the fields of a tool's entry, which may be nil, and reports
// whether they say all that it does. Its results are Contents, which no Rule changes.
func readEntry(r Rule, entry *tree.Node) (Rule, bool) {
	limits := limitsOf(entry)
	if len(limits) > 1 || !hasOnlyKeys(entry, "action", "reason", "limits", "rate_limit", Require, DenyIf, ApproveIf, SetMark, ClearMark, "results") {
		return r, false
	}
	r.Treatment, r.Reason, r.Spare.Reason = Allow, oneLine(word(entry, "reason")), word(entry, "reason")
	for _, limit := range limits {
		if !hasOnlyKeys(limit, "counter", "window", "max", "scope", "sliding", "per", "conditions", "on_deny") {
			return r, false
		}
		r = readLimit(r, limit)
		r.Treatment, r.Spare.Limit = Limit, string(object().Add("rate_limit", entry.Get("rate_limit")).Add("limits", entry.Get("limits")).JSON())
	}
	switch word(entry, "action") {
	case rules.ActionDeny:
		r.Treatment = Deny
	case rules.ActionApproval:
		r.Treatment = Approve
	}
	clauses, shown := readClauses(entry)
	r.Clauses = clauses
	return r, shown
}

// writeRule changes a document from one state of a tool's fields to another. It
// touches only the keys whose fields differ.
func writeRule(root *tree.Node, was, now Rule) {
	setHidden(root, now.Tool, now.Treatment == Hide)
	if now.Treatment == Hide || now.Treatment == Custom {
		return
	}
	entry := ownEntry(root, now.Tool)
	writeAction(entry, was, now)
	if now.Treatment != Deny {
		writeLimit(root, was, now)
		writeClauses(entry, was.Clauses, now.Clauses)
	}
}

// ownEntry returns a tool's entry, which it makes if need be.
func ownEntry(root *tree.Node, tool string) *tree.Node {
	if entryOf(root, tool) == nil {
		ownObject(root, "tools").Add(tool, object())
	}
	return entryOf(root, tool)
}

func setHidden(root *tree.Node, tool string, hidden bool) {
	names, named := items(root, "hide"), func(n *tree.Node) bool { return n.Text == tool }
	switch listed := slices.ContainsFunc(names, named); {
	case hidden && !listed:
		setItems(root, "hide", append(names, text(tool)))
	case !hidden && listed:
		setItems(root, "hide", slices.DeleteFunc(names, named))
	}
}

// setItems replaces the list under a key, and removes one that this empties.
func setItems(n *tree.Node, key string, list []*tree.Node) {
	if len(list) > 0 {
		set(n, key, &tree.Node{Kind: tree.Array, Items: list})
	} else if len(items(n, key)) > 0 {
		n.Remove(key)
	}
}

// setText removes a key whose text is empty.
func setText(n *tree.Node, key, value string) {
	if value == "" {
		n.Remove(key)
	} else {
		set(n, key, text(value))
	}
}

// setSwitch removes a key that is off.
func setSwitch(n *tree.Node, key string, on bool) {
	if on {
		set(n, key, boolean(true))
	} else if word(n, key) == "true" {
		n.Remove(key)
	}
}

// setAction takes "" for allow. A reason goes with the action that it explained.
func setAction(entry *tree.Node, action string) {
	if cmp.Or(word(entry, "action"), rules.ActionAllow) != cmp.Or(action, rules.ActionAllow) {
		entry.Remove("reason")
		setText(entry, "action", action)
	}
}

// writeAction keeps the reason wherever a field shows it.
func writeAction(entry *tree.Node, was, now Rule) {
	action := map[Treatment]string{Deny: rules.ActionDeny, Approve: rules.ActionApproval}[now.Treatment]
	if action == "" {
		setAction(entry, "")
		return
	}
	setText(entry, "action", action)
	switch now.Reason {
	case was.Reason:
	case oneLine(now.Spare.Reason):
		setText(entry, "reason", now.Spare.Reason)
	default:
		setText(entry, "reason", now.Reason)
	}
}
