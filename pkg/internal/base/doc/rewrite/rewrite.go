// Package rewrite changes values of a JSON or YAML text in place. Every comment stays
// where it is, and so does each line that holds no changed value, but for a comma.
//
// A value with a YAML anchor is changed for its aliases too, and a member that comes
// by << cannot be removed. So a caller must check that the result says what was meant.
package rewrite

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

var lineBreak = regexp.MustCompile(`\r\n?|\n`)

// File returns a text, which syntax.Parse has read and which means was, with the
// changes that make it mean now. The two may spell what they share in another way
// than the text does.
func File(text string, was, now *tree.Node) (string, error) {
	read := readYAML
	if syntax.IsJSON([]byte(text)) {
		read = readJSON
	}
	unix := plain.UnixLines(text)
	body := strings.TrimSuffix(unix, "\n")
	d, err := read(body + "\n")
	if err != nil {
		return "", err
	}
	d.merge(part{start: d.root.start, value: d.root}, was, now)
	edited := strings.TrimSuffix(d.spliced(span{0, len(d.text)}, d.splices), "\n") + unix[len(body):]
	return EndLinesAs(text, edited), nil
}

// EndLinesAs gives a text, whose lines end in \n, the line ending that model has first.
func EndLinesAs(model, text string) string {
	return strings.ReplaceAll(text, "\n", cmp.Or(lineBreak.FindString(model), "\n"))
}

// change is what becomes of a part: was is nil for a new one, and now for one that goes.
type change struct {
	part
	// key is that of a new member.
	key      *string
	was, now *tree.Node
}

func (c change) isNew() bool { return c.value == nil }

func (d *document) merge(at part, was, now *tree.Node) {
	p := at.value
	alike := p.kind != tree.Null && p.kind == was.Kind && p.kind == now.Kind && (p.kind == tree.Object || len(p.parts) == len(was.Items))
	emptied := len(now.Items)+len(now.Members) == 0
	switch {
	case equal(was, now):
	case !alike, emptied && p.block, (emptied || len(p.parts) == 0) && !d.hasComment(p.span):
		d.replace(at, now)
	case p.block:
		d.editBlock(p, changes(p, was, now))
	default:
		before := len(d.splices)
		d.editBrackets(p, changes(p, was, now))
		d.layOutAnew(at, before)
	}
}

func equal(a, b *tree.Node) bool { return bytes.Equal(a.JSON(), b.JSON()) }

// changes lists a container's parts in their order, with the new ones among them.
func changes(p *place, was, now *tree.Node) (all []change) {
	if p.kind == tree.Array {
		return itemChanges(p.parts, was.Items, now.Items)
	}
	before, after := members(was), members(now)
	for _, written := range p.parts {
		key := norm.NFC.String(strings.TrimSpace(written.key))
		if before[key] == nil {
			key = tree.Keyword(key)
		}
		c := change{part: written, was: before[key], now: after[key]}
		if c.was == nil { // It is no member, like <<, and stays.
			c.was, c.now = new(tree.Node), new(tree.Node)
		}
		all = append(all, c)
		delete(after, key)
	}
	for _, m := range now.Members {
		if old := before[m.Key]; after[m.Key] != nil && (old == nil || !equal(old, m.Value)) {
			all = append(all, change{key: &m.Key, now: m.Value})
		}
	}
	return all
}

func members(n *tree.Node) map[string]*tree.Node {
	byKey := map[string]*tree.Node{}
	for _, m := range n.Members {
		byKey[m.Key] = m.Value
	}
	return byKey
}

// itemChanges finds the items that both lists have. Between those, one that goes and
// one that comes are taken for one that is changed.
func itemChanges(written []part, was, now []*tree.Node) (all []change) {
	old, fresh := newQueue(was), newQueue(now)
	for len(old.items)+len(fresh.items) > 0 {
		oldStays, freshWasThere := fresh.has(old), old.has(fresh)
		var c change
		takeOld := len(old.items) > 0 && (old.first() == fresh.first() || !oldStays || freshWasThere && len(old.items) > len(fresh.items))
		takeFresh := len(fresh.items) > 0 && (old.first() == fresh.first() || !takeOld || !freshWasThere)
		if takeOld {
			c.part = written[len(was)-len(old.items)]
			c.was = old.take()
		}
		if takeFresh {
			c.now = fresh.take()
		}
		all = append(all, c)
	}
	return all
}

// queue is the items of a list that are yet to be paired.
type queue struct {
	items  []*tree.Node
	texts  []string
	counts map[string]int
}

func newQueue(items []*tree.Node) *queue {
	q := &queue{items: items, counts: map[string]int{}}
	for _, item := range items {
		text := string(item.JSON())
		q.texts = append(q.texts, text)
		q.counts[text]++
	}
	q.texts = append(q.texts, "")
	return q
}

// first is the JSON of the next item, or empty if there is none.
func (q *queue) first() string { return q.texts[0] }

// has reports whether the next item of another queue is anywhere in this one.
func (q *queue) has(other *queue) bool { return q.counts[other.first()] > 0 }

func (q *queue) take() *tree.Node {
	item := q.items[0]
	q.counts[q.first()]--
	q.items, q.texts = q.items[1:], q.texts[1:]
	return item
}
