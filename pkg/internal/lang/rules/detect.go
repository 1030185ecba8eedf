package rules

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
)

const opDetect = "detect"

// beyondArgs is what else a request holds that detect can search. The zero value is nothing.
type beyondArgs uint8

const (
	inAnswers beyondArgs = iota + 1
	inURI
)

// searched is what the conditions of one decision have found.
type searched struct {
	search inspect.Search
	// finds has one twice if two conditions came upon it.
	finds []*placedFind
}

// placedFind is a find whose Token counts from the start of the arguments, or of what else it is in.
type placedFind struct {
	inspect.Find
	in beyondArgs
}

func (r *reader) detect(c *Condition) test {
	list := r.sought(c.Value, "the value")
	if emptyList(c.Value) {
		r.Errorf(c.Value.Pos, "the list is empty; add a detector, such as secret")
	}
	if c.sought, c.costly = &list, true; c.Path.Text == "args" {
		c.wider = r.wider
	}
	return func(a *Args, v *value) outcome {
		if c.wider == inURI {
			return a.searchURI(list)
		}
		found := a.search(list, v, 0, a.offsetOf(v.raw))
		if c.wider == inAnswers {
			found = found.or(a.searchAnswers(list))
		}
		if found.truth == False && a.forgotten && v.lacksParts() {
			return outcome{truth: Unknown}
		}
		return found
	}
}

// search keeps the finds in a value, which lies at offset.
func (a *Args) search(list inspect.List, v *value, in beyondArgs, offset int) outcome {
	if a.searched == nil {
		a.searched = &searched{search: inspect.Search{Meter: &a.Meter}}
	}
	s, before := a.searched, len(a.searched.finds)
	s.search.List = list
	err := s.search.Value(v.raw, v.key, func(f inspect.Find) {
		f.Token += offset
		s.finds = append(s.finds, &placedFind{f, in})
	})
	if err != nil {
		s.finds = s.finds[:before]
		return unclear("it must be JSON")
	}
	return truthOf(len(s.finds) > before)
}

func (a *Args) searchAnswers(list inspect.List) outcome {
	if a.Facts.Answers == nil {
		return truthOf(false)
	}
	return a.search(list, &value{raw: a.Facts.Answers}, inAnswers, 0)
}

// searchURI searches it as a server would read it and, failing that, as it is written.
func (a *Args) searchURI(list inspect.List) outcome {
	uri := a.Facts.Name
	if !a.Spend(len(uri), priceURL) {
		return outcome{}
	}
	decoded, _ := percentDecoded(uri) // A policy with rules refuses one that does not come to an end.
	found := a.search(list, &value{raw: tree.AppendString(nil, decoded)}, inURI, 0)
	if found.truth == False && decoded != uri {
		return a.search(list, &value{raw: tree.AppendString(nil, uri)}, inURI, 0)
	}
	return found
}

// lacksParts reports whether a record has left out anything under the value.
func (v *value) lacksParts() bool {
	return v.raw == nil || slices.ContainsFunc(v.kids, func(kid value) bool { return kid.lacksParts() })
}

// CountSearches counts the conditions with detect at or under a node of a policy that has been read. It may be nil.
func CountSearches(n *tree.Node) (count int) {
	switch op := n.Get("op"); {
	case n == nil:
		return 0
	case op != nil && op.Text == opDetect:
		return 1
	}
	for _, m := range n.Members {
		count += CountSearches(m.Value)
	}
	for _, item := range n.Items {
		count += CountSearches(item)
	}
	return count
}
