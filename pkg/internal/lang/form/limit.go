package form

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// UsualMax is the limit of a tool that is limited with no number given.
const UsualMax = "30"

// OwnCounter names the count of a tool that is limited with no counter given.
func (r Rule) OwnCounter() string { return r.Tool + "_rate" }

// SameLimit reports whether no field of the limit differs.
func (r Rule) SameLimit(other Rule) bool {
	return r.Max == other.Max && r.Window == other.Window && r.Scope == other.Scope && r.Counter == other.Counter &&
		r.Per == other.Per && r.Sliding == other.Sliding
}

// WithLimit returns r with the fields of another's limit.
func (r Rule) WithLimit(of Rule) Rule {
	r.Max, r.Window, r.Scope, r.Counter = of.Max, of.Window, of.Scope, of.Counter
	r.Per, r.Sliding = of.Per, of.Sliding
	return r
}

// SharedWith names the other entries whose limits use the same count.
func (r Rule) SharedWith() (names []string) {
	for _, p := range r.sharers {
		names = append(names, cmp.Or(p.tool, "all_tools"))
	}
	return slices.Compact(names)
}

// count is what limits that are counted together have in common.
type count struct{ counter, scope, window string }

func countOf(tool string, limit *tree.Node) count {
	return count{cmp.Or(word(limit, "counter"), tool), cmp.Or(word(limit, "scope"), "grant"), word(limit, "window")}
}

// place is one of the limitsOf an entry. Its tool is empty for all_tools.
type place struct {
	tool  string
	index int
}

func (p place) entry(root *tree.Node) *tree.Node {
	if p.tool == "" {
		return root.Get("all_tools")
	}
	return entryOf(root, p.tool)
}

// sharers returns the limits of other entries that use the count of this one's first.
func (f *Form) sharers(tool string, entry *tree.Node) []place {
	limits := limitsOf(entry)
	if len(limits) == 0 {
		return nil
	}
	if f.counts == nil {
		f.counts = map[count][]place{}
		for _, m := range append([]tree.Member{{Value: f.root.Get("all_tools")}}, f.root.Get("tools").Members...) {
			for i, limit := range limitsOf(m.Value) {
				c := countOf(cmp.Or(m.Key, "all_tools"), limit)
				f.counts[c] = append(f.counts[c], place{m.Key, i})
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(f.counts[countOf(tool, limits[0])]), func(p place) bool { return p.tool == tool })
}

func limitsOf(entry *tree.Node) []*tree.Node {
	limits := slices.Clone(items(entry, "limits"))
	if rate := entry.Get("rate_limit"); rate != nil {
		limits = append(limits, rate)
	}
	return limits
}

func readLimit(r Rule, limit *tree.Node) Rule {
	c := countOf(r.Tool, limit)
	r.Max, r.Window, r.Scope, r.Counter = word(limit, "max"), c.window, c.scope, oneLine(c.counter)
	r.Per, r.Sliding = readPer(limit), word(limit, "sliding") == "true"
	return r
}

func limitNote(entry *tree.Node) string {
	if limits := limitsOf(entry); len(limits) == 1 && limits[0].Get("conditions") != nil {
		return "Its limit counts only the calls that the text selects."
	}
	return ""
}

// writeLimit changes a shared count for all that share it, unless the tool leaves it for another counter.
func writeLimit(root *tree.Node, was, now Rule) {
	entry := entryOf(root, now.Tool)
	if now.Treatment == Limit {
		now.Max = cmp.Or(now.Max, UsualMax)
	}
	if now.Treatment == Allow || now.Max == "" {
		setItems(entry, "limits", nil)
		entry.Remove("rate_limit")
		return
	}
	if was.Max == "" {
		was = restoreLimit(entry, was, now.Spare)
	}
	now.Counter = cmp.Or(now.Counter, now.OwnCounter())
	editLimit(entry, 0, was, now)
	for _, p := range was.sharers {
		if now.Counter == was.Counter {
			editSharer(p.entry(root), p.index, was, now)
		}
	}
}

// editSharer changes only what the row has changed. A limit that counts apart in its own way goes on doing so.
func editSharer(entry *tree.Node, index int, was, now Rule) {
	own := readLimit(was, limitsOf(entry)[index])
	if now.Per == was.Per || own.Per != was.Per {
		now.Per = own.Per
	}
	if now.Sliding == was.Sliding {
		now.Sliding = own.Sliding
	}
	was.Per, was.Sliding = own.Per, own.Sliding
	editLimit(entry, index, was, now)
}

// restoreLimit gives an entry the limit that it had, if it had one, and returns r with its fields.
func restoreLimit(entry *tree.Node, r Rule, spare Spare) Rule {
	earlier, err := tree.ParseJSON([]byte(spare.Limit))
	if err != nil || len(limitsOf(earlier)) != 1 {
		return r
	}
	setItems(entry, "limits", items(earlier, "limits"))
	entry.Add("rate_limit", earlier.Get("rate_limit"))
	return readLimit(r, limitsOf(earlier)[0])
}

// editLimit changes one of the limitsOf an entry, or adds the first. A rate_limit stays one while it can.
func editLimit(entry *tree.Node, index int, was, now Rule) {
	if rate := entry.Get("rate_limit"); index >= len(items(entry, "limits")) {
		if rate != nil && now.Scope == was.Scope && now.Counter == was.Counter && now.Per == was.Per {
			set(rate, "max", number(now.Max))
			set(rate, "window", number(now.Window))
			setSwitch(rate, "sliding", now.Sliding)
			return
		}
		entry.Remove("rate_limit")
		index, was = len(items(entry, "limits")), Rule{Scope: "grant"}
		entry.Append("limits", object())
	}
	limit := items(entry, "limits")[index]
	setChanged(limit, "counter", was.Counter, now.Counter, text)
	setChanged(limit, "window", was.Window, now.Window, number)
	setChanged(limit, "max", was.Max, now.Max, number)
	setChanged(limit, "scope", was.Scope, now.Scope, text)
	if now.Sliding != was.Sliding {
		setSwitch(limit, "sliding", now.Sliding)
	}
	writePer(limit, was.Per, now.Per)
}

func setChanged(n *tree.Node, key, was, now string, value func(string) *tree.Node) {
	if now != was {
		set(n, key, value(now))
	}
}
