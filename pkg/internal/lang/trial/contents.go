package trial

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// anyCount is that of a name which a step expects to be found, however often.
const anyCount = 0

// contents is what a step expects to be found, and what it expects of the result that the agent gets.
type contents struct {
	// found is nil if the step does not say.
	found           policy.Found
	sees, neverSees []string
}

func (r *reader) contents(n *tree.Node, expect string, e ending) contents {
	c := contents{found: r.found(n.Get("found"))}
	for _, item := range r.seen(n, "sees", expect, e) {
		c.sees = append(c.sees, item.Text)
	}
	for _, item := range r.seen(n, "never_sees", expect, e) {
		if c.neverSees = append(c.neverSees, item.Text); !holds(e.reply.texts(), item.Text) {
			r.Errorf(item.Pos, `%s is not in the result, so "never_sees" could never fail`, quoteAsWritten(item.Text))
		}
	}
	return c
}

// found reads names with their counts, or only names.
func (r *reader) found(n *tree.Node) policy.Found {
	if n == nil {
		return nil
	}
	found := policy.Found{}
	note := func(at tree.Pos, name string, count int) {
		if _, repeated := found[tree.Keyword(name)]; repeated {
			r.Errorf(at, `"found" has %s twice; give a count, such as {secret: 2}`, tree.Quote(name))
		}
		found[tree.Keyword(name)] = count
	}
	if n.Kind != tree.Object {
		for _, item := range r.oneOrMore(n, `"found"`) {
			note(item.Pos, r.Name(item, "a detector's name"), anyCount)
		}
	}
	for _, m := range n.Members {
		count, ok := wholeNumber(m.Value)
		if !ok {
			r.Errorf(m.Value.Pos, `a count in "found" must be a whole number from 1 to %d, not %s; leave out what is not found`, maxTimes, m.Value.Describe())
		}
		note(m.Pos, m.Key, count)
	}
	return found
}

// seen returns the texts under key, unless the step has no result in which to seek them.
func (r *reader) seen(n *tree.Node, key, expect string, e ending) (texts []*tree.Node) {
	list := n.Get(key)
	switch {
	case list == nil, expect == "":
		return nil
	case expect != "allow":
		r.Errorf(list.Pos, `the agent sees no result of a call that gets %q, so %q checks nothing; "message" checks what it is told`, expect, key)
		return nil
	case !e.given:
		r.Errorf(list.Pos, `%q needs a result; give "result", "result_text" or "mcp_result"`, key)
		return nil
	}
	items := r.oneOrMore(list, strconv.Quote(key))
	for _, item := range items {
		switch {
		case item.Kind != tree.String && item.Kind != tree.Number || item.Text == "":
			r.Errorf(item.Pos, "%q takes texts that are not empty, and this is %s; put one with brackets or braces in quotes", key, item.Describe())
		case strings.HasPrefix(item.Text, "redacted:") && list.Kind == tree.Array:
			r.Errorf(list.Pos, `this is read as a list; write it in quotes, as "[%s]"`, tree.Clip(item.Text))
		default:
			texts = append(texts, item)
		}
	}
	if len(items) == 0 && list.Kind == tree.Array {
		r.Errorf(list.Pos, "%q is empty, so it checks nothing", key)
	}
	return texts
}

// oneOrMore takes a text or a number for a list of one.
func (r *reader) oneOrMore(n *tree.Node, what string) []*tree.Node {
	if n.Kind == tree.String || n.Kind == tree.Number {
		return []*tree.Node{n}
	}
	return r.List(n, what)
}

func holds(texts []string, part string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
}

// check returns the first expectation that is not met.
func (c contents) check(v Verdict, a Answer) (failure string) {
	found := v.Found(a)
	switch {
	case c.found == nil:
	case !v.detects:
		return `"found" checks nothing, since the policy has no detector`
	case !maps.EqualFunc(c.found, found, func(want, got int) bool { return want == anyCount || want == got }):
		return fmt.Sprintf("expected to find %s, found %s", DescribeFound(c.found), DescribeFound(found))
	}
	if len(c.sees)+len(c.neverSees) == 0 {
		return ""
	}
	texts := a.Seen.texts()
	for _, text := range c.neverSees {
		if holds(texts, text) {
			return "expected the agent never to see " + quoteAsWritten(text) + ", but it does"
		}
	}
	for _, text := range c.sees {
		if !holds(texts, text) {
			return fmt.Sprintf("expected the agent to see %s, got %s", quoteAsWritten(text), quoteAsWritten(a.Seen.Text()))
		}
	}
	return ""
}

// DescribeFound lists finds by name, such as: card (1), secret (2).
func DescribeFound(found policy.Found) string {
	if len(found) == 0 {
		return "nothing"
	}
	names := slices.Sorted(maps.Keys(found))
	for i, name := range names {
		if found[name] != anyCount {
			names[i] = fmt.Sprintf("%s (%d)", name, found[name])
		}
	}
	return strings.Join(names, ", ")
}
