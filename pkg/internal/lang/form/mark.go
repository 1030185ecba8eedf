package form

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// Mark is the fields of a mark that a clause sets, clears or asks about.
type Mark struct {
	Name string
	// Scope is empty for the grant.
	Scope string
	// Per holds the paths of the values that it is for, parted by commas. Clearing has none.
	Per string
	// For is how long it lasts once it is set.
	For string
	// AfterSuccess makes setting or clearing it wait for a result that is no error.
	AfterSuccess bool
}

// readMark reads an entry of mark or unmark.
func readMark(n *tree.Node) (Mark, bool) {
	m := Mark{Name: word(n, "name"), Scope: scopeOf(n), Per: readPer(n), For: word(n, "for"), AfterSuccess: word(n, "after") == "success"}
	if n.Kind == tree.String {
		m.Name = n.Text
	}
	return m, fitsFields(m.Name, m.For) && hasOnlyKeys(n, "name", "for", "after", "scope", "per", "conditions")
}

func scopeOf(n *tree.Node) string {
	if scope := word(n, "scope"); scope != "grant" {
		return scope
	}
	return ""
}

func (m Mark) after() string { return map[bool]string{true: "success"}[m.AfterSuccess] }

func (m Mark) writeSetting(n *tree.Node, was Mark) {
	set(n, "name", text(m.Name))
	setChangedText(n, "for", was.For, m.For)
	setChangedText(n, "after", was.after(), m.after())
	setChangedText(n, "scope", was.Scope, m.Scope)
	writePer(n, was.Per, m.Per)
}

// writeClearing returns the entry, which is only the name where that says it all.
func (m Mark) writeClearing(n *tree.Node, was Mark) *tree.Node {
	m.For, m.Per = "", ""
	if m == (Mark{Name: m.Name}) && len(n.Members) == 0 {
		return text(m.Name)
	}
	if n.Kind != tree.Object {
		n = object()
	}
	m.writeSetting(n, was)
	return n
}

// MarkNames returns those of the marks that the policy sets, clears or asks about.
func (f *Form) MarkNames() (names []string) {
	for _, use := range f.Policy.MarkUses() {
		names = append(names, use.Name)
	}
	slices.Sort(names)
	return names
}

// UnsetMarks returns the marks that the policy asks about or clears, and never sets. A nil form has none.
func (f *Form) UnsetMarks() (names []string) {
	if f == nil {
		return nil
	}
	for _, use := range f.doc.Marks {
		if !use.Sets {
			names = append(names, use.Name)
		}
	}
	return names
}

// Names reports whether one of the rule's clauses has this mark, in any letter case.
func (r Rule) Names(mark string) bool {
	return slices.ContainsFunc(r.Clauses, func(c Clause) bool { return rules.Loose(c.Mark.Name) == mark })
}
