package tree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// MaxErrors is the number of mistakes after which a reader need not look for more.
const MaxErrors = 1000

// Note is an error or a warning about a place in a file.
type Note struct {
	Pos
	Message string
}

// Reader takes typed values from a tree. It goes on after a mistake, so that all
// are reported at once, and rewrites each node that it accepts in its canonical
// spelling. Its methods take nil for a key that was left out.
type Reader struct {
	Errors, Warnings []Note
}

// Errorf notes a mistake.
func (r *Reader) Errorf(at Pos, format string, args ...any) {
	r.Errors = append(r.Errors, Note{at, fmt.Sprintf(format, args...)})
}

// Warnf notes something that is valid, but unlikely to be meant.
func (r *Reader) Warnf(at Pos, format string, args ...any) {
	r.Warnings = append(r.Warnings, Note{at, fmt.Sprintf(format, args...)})
}

// Is reports whether n is present and of this kind. Another kind is a mistake.
func (r *Reader) Is(n *Node, kind Kind, what string) bool {
	if n != nil && n.Kind != kind {
		r.Errorf(n.Pos, "%s must be %s, not %s", what, kind, n.Describe())
	}
	return n != nil && n.Kind == kind
}

// Object reports whether n is an object. It reports and drops unknown and
// repeated keys, and puts the others in the order of keys.
func (r *Reader) Object(n *Node, what string, keys ...string) bool {
	if !r.Is(n, Object, what) {
		return false
	}
	var known []Member
	for _, m := range n.Members {
		key := Keyword(m.Key)
		switch {
		case !slices.Contains(keys, key) && len(r.Errors) >= MaxErrors:
		case !slices.Contains(keys, key):
			r.Errorf(m.Pos, "unknown key %s in %s%s", Quote(m.Key), what, Choices(key, keys))
			// The key that was meant is not also reported as missing.
			if meant := " " + nearest(key, keys) + " "; !strings.Contains(n.Text, meant) {
				n.Text += meant
			}
		case slices.ContainsFunc(known, func(k Member) bool { return k.Key == key }):
			r.Errorf(m.Pos, "key %q is repeated in %s; merge the two", key, what)
		default:
			known = append(known, Member{m.Pos, key, m.Value})
		}
	}
	slices.SortStableFunc(known, func(a, b Member) int { return slices.Index(keys, a.Key) - slices.Index(keys, b.Key) })
	n.Members = known
	return true
}

// Need returns the value under a required key of a node that Object has seen.
func (r *Reader) Need(n *Node, what, key, example string) *Node {
	value := n.Get(key)
	if value == nil && !strings.Contains(n.Text, " "+key+" ") {
		r.Errorf(n.Pos, "%s needs %q, such as %q: %s", what, key, key, example)
	}
	return value
}

// List returns a list's items. Null, which is how YAML reads a key with nothing
// under it, is the empty list.
func (r *Reader) List(n *Node, what string) []*Node {
	if n != nil && n.Kind == Null {
		n.Kind = Array
	}
	if !r.Is(n, Array, what) {
		return nil
	}
	return n.Items
}

// Text returns a string as it is.
func (r *Reader) Text(n *Node, what string) string {
	if !r.Is(n, String, what) {
		return ""
	}
	return n.Text
}

// Name returns a string that may not be empty, without its outer space.
func (r *Reader) Name(n *Node, what string) string {
	if !r.Is(n, String, what) {
		return ""
	}
	n.Text = strings.TrimSpace(n.Text)
	if n.Text == "" {
		r.Errorf(n.Pos, "%s is empty", what)
	}
	return n.Text
}

// Word returns one of words, written in any case, or "".
func (r *Reader) Word(n *Node, what string, words ...string) string {
	if n == nil {
		return ""
	}
	word := Keyword(n.Text)
	if n.Kind != String || !slices.Contains(words, word) {
		r.Errorf(n.Pos, "%s cannot be %s%s", what, n.Describe(), Choices(word, words))
		return ""
	}
	n.Text = word
	return word
}

// Bool returns a boolean, which may also be written as a word.
func (r *Reader) Bool(n *Node, what string) bool {
	if n != nil && n.Kind == String {
		switch Keyword(n.Text) {
		case "true", "yes":
			n.Kind, n.Text = Bool, "true"
		case "false", "no":
			n.Kind, n.Text = Bool, "false"
		}
	}
	return r.Is(n, Bool, what) && n.Text == "true"
}

// Choices ends a message about an unknown word: with the nearest, or with all.
func Choices(word string, words []string) string {
	if hint := Suggest(word, words); hint != "" {
		return hint
	}
	return "; use one of: " + strings.Join(words, ", ")
}

// Suggest ends a message with the nearest of words, or is empty if none is near.
func Suggest(word string, words []string) string {
	if near := nearest(word, words); near != "" {
		return "; did you mean " + Quote(near) + "?"
	}
	return ""
}

func nearest(word string, words []string) string {
	word = Keyword(Clip(word))
	best, least := "", min(max(len(word)/3, 1)+1, len(word)-1, 4)+1
	for _, w := range words {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(w)); d < least {
			best, least = w, d
		}
	}
	return best
}
