// Package agree compares what the policies of one bundle do with marks. A policy is checked
// by itself when it is read, but one may set a mark that another reads or clears.
package agree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Party is one of the policies.
type Party struct {
	// Name is how a warning calls it.
	Name   string
	Shadow bool
	Uses   []policy.MarkUse
	// Unread is set for a policy that could not be read, and so may set any mark.
	Unread bool
}

// Name returns the Name of a server's or bundle's policy.
func Name(holder, name string) string { return fmt.Sprintf("policy %q", holder+"/"+name) }

// PartyOf returns the party of a policy, which is nil if it could not be read.
func PartyOf(name string, p *policy.Policy) Party {
	party := Party{Name: name, Unread: p == nil}
	if p != nil {
		party.Shadow, party.Uses = p.Shadow(), p.MarkUses()
	}
	return party
}

// names reports whether the party does anything with a mark.
func (p Party) names(mark string) bool {
	return slices.ContainsFunc(p.Uses, func(use policy.MarkUse) bool { return use.Name == mark })
}

// Bundle is the policies that one caller meets.
type Bundle []Party

// use is one party's use of one mark.
type use struct {
	policy.MarkUse
	party *Party
}

func (b Bundle) uses() (all []use) {
	for i := range b {
		for _, u := range b[i].Uses {
			all = append(all, use{u, &b[i]})
		}
	}
	return all
}

// Warnings returns, each as a sentence without its capital and its stop, the first things that are
// unlikely to be meant. With parties in about, they are only of the marks that one of those names.
func (b Bundle) Warnings(about ...Party) (warnings []string) {
	const most = 20
	uses, set, told := b.uses(), b.marksSet(), map[[2]string]bool{}
	isNew := func(mark, kind string) bool {
		key := [2]string{mark, kind}
		defer func() { told[key] = true }()
		return !told[key]
	}
	unread := slices.IndexFunc(b, func(p Party) bool { return p.Unread })
	if unread >= 0 && len(uses) > 0 {
		warnings = append(warnings, b[unread].Name+" was not read, so its marks were not compared with those of the others")
	}
	for _, u := range uses {
		if len(about) > 0 && !slices.ContainsFunc(about, func(p Party) bool { return p.names(u.Name) }) {
			continue
		}
		if unread < 0 && !slices.Contains(set, u.Name) && isNew(u.Name, "unset") {
			warnings = append(warnings, u.neverSet(set))
		}
		for _, other := range uses {
			if kind, warning := u.against(other); kind != "" && isNew(u.Name, kind) {
				warnings = append(warnings, warning)
			}
		}
		if u.outlastsClearing(uses) && isNew(u.Name, "outlasts") {
			warnings = append(warnings, fmt.Sprintf(`the mark %s permits calls, yet %s sets it again when its call ends, even if it was cleared meanwhile; write "after": "success"`, tree.Quote(u.Name), u.party.Name))
		}
		if len(warnings) > most {
			return append(warnings[:most], "there is more to say of marks once these are mended")
		}
	}
	return warnings
}

func (b Bundle) marksSet() (names []string) {
	for _, u := range b.uses() {
		if u.Sets && !slices.Contains(names, u.Name) {
			names = append(names, u.Name)
		}
	}
	return names
}

// SaysNeverSet tells the one kind of a policy's own warnings that another policy can answer.
func SaysNeverSet(d source.Diagnostic) bool {
	return strings.HasPrefix(d.Message, "the mark ") && strings.Contains(d.Message, " and never set")
}

// Unanswered returns the warnings about one of the policies, without those which say that a mark
// is never set where another sets it.
func (b Bundle) Unanswered(alone []source.Diagnostic) []source.Diagnostic {
	set := b.marksSet()
	return slices.DeleteFunc(slices.Clone(alone), func(d source.Diagnostic) bool {
		return SaysNeverSet(d) && slices.ContainsFunc(set, func(name string) bool {
			return strings.HasPrefix(d.Message, "the mark "+tree.Quote(name)+" is ")
		})
	})
}

func (u use) neverSet(set []string) string {
	verb := "clears"
	if u.Reads {
		verb = "reads"
	}
	warning := fmt.Sprintf("%s %s the mark %s, which none of the bundle's policies sets", u.party.Name, verb, tree.Quote(u.Name))
	if u.Scope == policy.ScopePerson || u.Scope == policy.ScopeGlobal {
		warning += ", though one outside the bundle may"
	}
	if hint := tree.Suggest(u.Name, set); hint != "" {
		warning += " (" + strings.TrimPrefix(hint, "; ") + ")"
	}
	return warning
}

// outlastsClearing reports whether u's policy, which cannot know that its mark only permits, would
// undo a clearing. Where it does not say "after", that has a warning of its own.
func (u use) outlastsClearing(uses []use) bool {
	var permits, forbids, cleared bool
	for _, other := range uses {
		if other.Name == u.Name {
			permits, forbids, cleared = permits || other.Permits, forbids || other.Forbids, cleared || other.Clears
		}
	}
	return u.Sets && !u.SetsLoosely && !u.SetsUnasked && permits && !forbids && cleared
}

// against returns what is wrong where u sets or clears a mark that another policy names.
func (u use) against(other use) (kind, warning string) {
	reaches := (u.Sets || u.Clears) && other.Reads || u.Clears && other.Sets
	if other.Name != u.Name || other.party == u.party || !reaches {
		return "", ""
	}
	mark, here, there := tree.Quote(u.Name), u.party.Name, other.party.Name
	switch sets := u.Sets && other.Reads; {
	case u.Scope != other.Scope:
		return "scope", fmt.Sprintf(`the mark %s has the scope %q in %s and %q in %s, so the two never meet; give both one "scope"`, mark, u.Scope, here, other.Scope, there)
	case sets && u.Values != other.Values:
		return "per", fmt.Sprintf(`the mark %s has a "per" of %d in %s and of %d in %s, so the two never meet; give both as many paths`, mark, u.Values, here, other.Values, there)
	case u.party.Shadow && !other.party.Shadow:
		return "mode", fmt.Sprintf("%s is in shadow mode, which has marks of its own, so what it does to the mark %s does not reach %s, which is enforced", here, mark, there)
	case !u.party.Shadow && other.party.Shadow:
		return "mode", fmt.Sprintf("%s is in shadow mode, which has marks of its own, so it does not see what %s, which is enforced, does to the mark %s", there, here, mark)
	case other.Forbids && u.ClearsOnFailure:
		return "cleared", fmt.Sprintf(`the mark %s forbids calls in %s, yet even a call that fails clears it in %s; write {"name": %[1]s, "after": "success"}`, mark, there, here)
	case other.Forbids && !other.Permits && u.SetsLoosely:
		return "loose", fmt.Sprintf(`the mark %s forbids calls in %s, yet in %s it is set only by a success that overlaps no unmark; leave "after" out, or forbid on the mark in that policy too`, mark, there, here)
	case other.Permits && u.SetsUnasked && !u.Permits:
		return "unasked", fmt.Sprintf(`the mark %s permits calls in %s, yet even a call that fails sets it in %s; add "after": "success", or "call" if that is meant`, mark, there, here)
	}
	return "", ""
}
