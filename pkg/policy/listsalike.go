package policy

import (
	"cmp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// ListsAlike reports whether two policies certainly show the same entries in a list of
// this kind, as they do when they differ only in actions, conditions and limits. It goes
// by what is written, so it may report false of two that say the same in other words.
func (p *Policy) ListsAlike(other *Policy, kind Kind) bool {
	if p.absent() || other.absent() {
		return p.absent() == other.absent()
	}
	a, b := p.doc, other.doc
	switch {
	case a.DefaultAllow != b.DefaultAllow, a.Oversize != b.Oversize:
		return false
	case kind == Tool:
		return sameNames(a.Hide, b.Hide) && slices.EqualFunc(a.Rules, b.Rules, sameTools) &&
			slices.EqualFunc(a.Results, b.Results, sameRedaction)
	case kind == Prompt:
		return sameAccess(a.Prompts, b.Prompts)
	case kind == Method:
		return sameAccess(a.Methods, b.Methods)
	}
	return sameAccess(a.Resources, b.Resources)
}

func sameTools(a, b *rules.Rule) bool {
	return a.Pattern.Text == b.Pattern.Text && a.Admits == b.Admits && sameNames(a.Except, b.Except) && sameRedaction(a.Results, b.Results)
}

// sameRedaction takes nil for no results. What they redact widens a tool's outputSchema.
func sameRedaction(a, b *rules.Results) bool {
	a, b = cmp.Or(a, new(rules.Results)), cmp.Or(b, new(rules.Results))
	return slices.Equal(a.Redact.Names(), b.Redact.Names())
}

func sameAccess(a, b rules.Access) bool {
	return sameNames(a.Allow, b.Allow) && sameNames(a.Deny, b.Deny) && (len(a.Rules) == 0) == (len(b.Rules) == 0)
}

func sameNames(a, b rules.Names) bool {
	return slices.EqualFunc(a.All, b.All, func(x, y rules.Pattern) bool { return x.Text == y.Text })
}
