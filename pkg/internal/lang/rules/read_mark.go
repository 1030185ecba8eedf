package rules

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

const (
	maxMarkName  = 64
	maxMarkPaths = 8
)

// markRef reads a mark's name, and the scope and per of the object n, if there is one.
func (r *reader) markRef(name, n *tree.Node, roots root) MarkRef {
	ref := MarkRef{Scope: r.scope(n, MarkScopes())}
	if r.Name(name, "a mark's name") != "" {
		ref.Pos, ref.Name = name.Pos, Loose(normalizeAccents(name))
		if len(ref.Name) > maxMarkName || strings.ContainsFunc(name.Text, foreignToMarks) {
			r.Errorf(name.Pos, `%s cannot name a mark; use up to %d bytes of letters, digits, spaces and "_-.:"`, tree.Quote(name.Text), maxMarkName)
		}
	}
	for item := range r.oneOrMore(n.Get("per"), `"per"`) {
		p := r.path(item, roots)
		switch {
		case len(ref.Per) == maxMarkPaths:
			r.Errorf(item.Pos, `a mark's "per" takes at most %d paths`, maxMarkPaths)
			return ref
		case p.hasWildcard() && slices.ContainsFunc(ref.Per, Path.hasWildcard):
			r.Errorf(item.Pos, `only one path in a mark's "per" may hold [*], since two lists would mark pairs that never came together`)
		}
		ref.Per = append(ref.Per, p)
	}
	r.grow(ref.Pos, sizeLimit+2*len(ref.Name))
	return ref
}

func foreignToMarks(r rune) bool {
	return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune(" _-.:", r)
}

// marked reads a condition on a mark into c.
func (r *reader) marked(c *Condition, n *tree.Node) {
	c.mark = new(r.markRef(n.Get(c.Op), n, r.roots))
	c.phrase = "the mark " + tree.Quote(c.mark.Name) + " is set"
	if c.negated {
		c.phrase = "the mark " + tree.Quote(c.mark.Name) + " is not set"
	}
	if len(c.mark.Per) > 0 {
		c.phrase += " for " + describePaths(c.mark.Per)
	}
	r.grow(c.Pos, len(c.phrase))
}

// marks reads a rule's list of mark. Only a tool's call has a result that per can read.
func (r *reader) marks(list *tree.Node, id string, ofTool bool) (all []*Mark) {
	roots := r.roots
	if ofTool {
		roots |= rootResult
	}
	for n := range r.each(r.List(list, `"mark"`)) {
		if n.Kind == tree.String {
			r.Errorf(n.Pos, `a mark needs a time too; write {"name": %s, "for": "1h"}`, tree.Quote(n.Text))
			continue
		}
		if !r.Object(n, "a mark", Keys("mark")...) {
			continue
		}
		m := &Mark{
			MarkRef: r.markRef(r.Need(n, "a mark", "name", `"private"`), n, roots), For: r.markTime(r.Need(n, "a mark", "for", `"1h"`)),
			AfterSuccess: r.afterSuccess(n), stated: n.Get("after") != nil,
			Conditions: r.conditions(n.Get("conditions"), `"conditions"`, false),
		}
		m.ID, all = id+"/mark/"+m.Name, append(all, m)
		r.grow(n.Pos, len(m.ID))
		if m.readsResult() && !m.AfterSuccess {
			r.Errorf(n.Get("per").Pos, `a mark for values of the result needs "after": "success"`)
		}
	}
	return all
}

func (m *Mark) readsResult() bool {
	return slices.ContainsFunc(m.Per, func(p Path) bool { return p.root == rootResult })
}

func (r *reader) afterSuccess(n *tree.Node) bool {
	return r.Word(n.Get("after"), `"after"`, "call", "success") == "success"
}

func (r *reader) markTime(n *tree.Node) time.Duration {
	if n == nil {
		return 0
	}
	d, err := timetext.Parse(n.Text)
	if err != nil || d < time.Second || d > MaxMarkTime {
		r.Errorf(n.Pos, `"for" must be a time from 1s to 30d, with its unit, such as 90s, 30m, 1h or 7d, not %s`, n.Describe())
		return 0
	}
	n.Text = timetext.Format(d)
	return d
}

func (r *reader) unmarks(list *tree.Node, id string) (all []*Unmark) {
	for n := range r.oneOrMore(list, `"unmark"`) {
		u := new(Unmark)
		if n.Kind == tree.String {
			u.MarkRef = r.markRef(n, nil, 0)
		} else if r.Object(n, `an entry of "unmark"`, Keys("unmark")...) {
			u.MarkRef, u.AfterSuccess = r.markRef(r.Need(n, `an entry of "unmark"`, "name", `"tested"`), n, 0), r.afterSuccess(n)
		}
		u.ID, all = id+"/unmark/"+u.Name, append(all, u)
		r.grow(n.Pos, len(u.ID))
	}
	return all
}
