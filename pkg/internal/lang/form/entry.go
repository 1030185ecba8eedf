package form

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// usualMax is the limit of a tool that is limited with no number given.
const usualMax = "30"

// readEntry fills in the fields of a tool's entry, which may be nil, and reports
// whether they say all that it does.
func readEntry(r Rule, entry *tree.Node) (Rule, bool) {
	limits := limitsOf(entry)
	if len(limits) > 1 || !hasOnlyKeys(entry, "action", "reason", "limits", "rate_limit", Require, DenyIf, ApproveIf) {
		return r, false
	}
	r.Treatment = Allow
	for _, limit := range limits {
		if !hasOnlyKeys(limit, "counter", "window", "max", "scope", "conditions", "on_deny") {
			return r, false
		}
		r.Treatment, r.Max, r.Window, r.Scope = Limit, word(limit, "max"), word(limit, "window"), cmp.Or(word(limit, "scope"), "grant")
	}
	switch word(entry, "action") {
	case rules.ActionDeny:
		r.Treatment = Deny
	case rules.ActionApproval:
		r.Treatment = Approve
	}
	for _, effect := range effects() {
		for _, predicate := range items(entry, effect) {
			condition, shown := readCondition(effect, predicate)
			r.Conditions = append(r.Conditions, condition)
			if !shown || len(r.Conditions) > MaxConditions {
				return r, false
			}
		}
	}
	return r, true
}

func limitsOf(entry *tree.Node) []*tree.Node {
	limits := slices.Clone(items(entry, "limits"))
	if rate := entry.Get("rate_limit"); rate != nil {
		limits = append(limits, rate)
	}
	return limits
}

func limitNote(entry *tree.Node) string {
	if limits := limitsOf(entry); len(limits) == 1 && limits[0].Get("conditions") != nil {
		return "Its limit counts only the calls that the text selects."
	}
	return ""
}

// writeRule changes a document from one state of a tool's fields to another.
func writeRule(root *tree.Node, was, now Rule) {
	setHidden(root, now.Tool, now.Treatment == Hide)
	if now.Treatment == Hide || now.Treatment == Custom {
		return
	}
	entry := ownEntry(root, now.Tool)
	setAction(entry, map[Treatment]string{Deny: rules.ActionDeny, Approve: rules.ActionApproval}[now.Treatment])
	if now.Treatment == Deny {
		return
	}
	if now.Treatment == Limit {
		now.Max = cmp.Or(now.Max, usualMax)
	}
	if now.Treatment == Allow || now.Max == "" {
		entry.Remove("limits")
		entry.Remove("rate_limit")
	} else if now.Max != was.Max || now.Window != was.Window || now.Scope != was.Scope {
		setLimit(entry, now)
	}
	setConditions(entry, was.Conditions, now.Conditions)
}

// ownEntry returns a tool's entry, which it makes if need be.
func ownEntry(root *tree.Node, tool string) *tree.Node {
	if entryOf(root, tool) == nil {
		if tools := root.Get("tools"); tools == nil || tools.Kind != tree.Object {
			set(root, "tools", object())
		}
		root.Get("tools").Add(tool, object())
	}
	return entryOf(root, tool)
}

func setHidden(root *tree.Node, tool string, hidden bool) {
	named := func(n *tree.Node) bool { return n.Text == tool }
	switch listed := slices.ContainsFunc(items(root, "hide"), named); {
	case hidden && !listed:
		root.Append("hide", text(tool))
	case !hidden && listed:
		setItems(root, "hide", slices.DeleteFunc(items(root, "hide"), named))
	}
}

// setItems replaces the list under a key, and removes an empty one.
func setItems(n *tree.Node, key string, list []*tree.Node) {
	if len(list) == 0 {
		n.Remove(key)
	} else {
		set(n, key, &tree.Node{Kind: tree.Array, Items: list})
	}
}

// setAction takes "" for allow. A reason goes with the action that it explained.
func setAction(entry *tree.Node, action string) {
	if cmp.Or(tree.Keyword(word(entry, "action")), rules.ActionAllow) == cmp.Or(action, rules.ActionAllow) {
		return
	}
	entry.Remove("reason")
	if action == "" {
		entry.Remove("action")
	} else {
		set(entry, "action", text(action))
	}
}

// setLimit keeps the counter's name, so that a new max does not start the count afresh.
func setLimit(entry *tree.Node, r Rule) {
	most, window := number(r.Max), number(r.Window)
	if entry.Get("rate_limit") != nil && r.Scope == "grant" {
		set(entry, "rate_limit", object().Add("max", most).Add("window", window))
		return
	}
	entry.Remove("rate_limit")
	if len(items(entry, "limits")) == 0 {
		entry.Append("limits", object().Add("counter", text(r.Tool+"_rate")))
	}
	limit := items(entry, "limits")[0]
	set(limit, "window", window)
	set(limit, "max", most)
	if r.Scope != "grant" || limit.Get("scope") != nil {
		set(limit, "scope", text(r.Scope))
	}
}

// setConditions leaves a predicate whose fields are unchanged as it is.
func setConditions(entry *tree.Node, was, now []Condition) {
	for _, effect := range effects() {
		written, kept := items(entry, effect), map[Condition]*tree.Node{}
		for _, c := range was {
			if c.Effect == effect && len(written) > 0 {
				kept[c], written = written[0], written[1:]
			}
		}
		var predicates []*tree.Node
		for _, c := range now {
			if c.Effect == effect {
				predicates = append(predicates, cmp.Or(kept[c], c.predicate()))
			}
		}
		setItems(entry, effect, predicates)
	}
}
