// Package rewrite changes a JSON or YAML file and keeps the comments of all that
// the change leaves alone. It does not follow YAML's aliases, so a caller must
// check that the result says what was meant.
package rewrite

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// File returns text, which is UTF-8, as it reads after change has altered its tree.
func File(text []byte, change func(root *tree.Node)) ([]byte, error) {
	var notes tree.Reader
	was, _ := syntax.Parse("", text, &notes)
	now, _ := syntax.Parse("", text, &notes)
	if was == nil {
		return nil, errors.New("the text is neither JSON nor YAML")
	}
	change(now)
	if syntax.IsJSON(text) {
		return rewriteJSON(text, was, now)
	}
	return rewriteYAML(text, was, now)
}

func equal(a, b *tree.Node) bool { return bytes.Equal(a.JSON(), b.JSON()) }

// origins gives, for each member or item of now, its index in was, or -1 for a
// new one.
func origins(was, now *tree.Node) []int {
	var from []int
	keys := map[string]int{}
	for i, m := range was.Members {
		keys[m.Key] = i + 1
	}
	for _, m := range now.Members {
		from = append(from, keys[m.Key]-1)
	}
	// Items are told apart by where they were written.
	next := 0
	for _, item := range now.Items {
		i := slices.IndexFunc(was.Items[next:], func(old *tree.Node) bool { return old.Pos == item.Pos })
		if i >= 0 {
			i += next
			next = i + 1
		}
		from = append(from, i)
	}
	return from
}

// children returns a container's values.
func children(n *tree.Node) []*tree.Node {
	values := slices.Clone(n.Items)
	for _, m := range n.Members {
		values = append(values, m.Value)
	}
	return values
}

// alike reports whether both are lists or both objects, with something to keep.
func alike(was, now *tree.Node) bool {
	return was.Kind == now.Kind && len(was.Items)+len(was.Members) > 0 && len(now.Items)+len(now.Members) > 0
}
