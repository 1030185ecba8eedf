package rules

import (
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// contains takes a list too where its value is a text, and then compares whole elements.
func (r *reader) contains(c *Condition) test {
	inList := r.containsItem(c)
	if c.Value.Kind != tree.String {
		return inList
	}
	inText := r.containsText(c)
	return func(a *Args, v *value) outcome {
		if v.kind() == tree.Array {
			return inList(a, v)
		}
		return inText(a, v)
	}
}

func (r *reader) containsText(c *Condition) test {
	if !r.Is(c.Value, tree.String, "the text to look for") {
		return nil
	}
	part := cased(normalizeAccents(c.Value), c.ignoreCase)
	return onText(func(a *Args, s string) outcome {
		s = a.cased(s, c.ignoreCase)
		return truthOf(a.Spend(len(s), searchPrice(part)) && strings.Contains(s, part))
	})
}

func (r *reader) containsItem(c *Condition) test {
	equal := r.equal(c)
	return onList(func(a *Args, v *value) outcome {
		result := truthOf(false)
		a.walkArray(v, []step{{index: everyElement}}, func(f found) bool {
			if f.truth == True {
				f.outcome = equal(a, f.value)
			}
			result = result.or(f.outcome)
			return result.truth != True
		})
		return result
	})
}

func (r *reader) maxLength(c *Condition) test {
	longest := r.length(c)
	ofText, ofList := charsWithin(longest), itemsWithin(longest)
	return func(a *Args, v *value) outcome {
		switch v.kind() {
		case tree.String:
			return ofText(a, v)
		case tree.Array:
			return ofList(a, v)
		default:
			return unclear("it must be a string or a list, not " + v.kind().String())
		}
	}
}

func (r *reader) maxChars(c *Condition) test { return charsWithin(r.length(c)) }
func (r *reader) maxItems(c *Condition) test { return itemsWithin(r.length(c)) }

func (r *reader) length(c *Condition) int64 {
	return r.wholeNumber(c.Value, `the value of "`+c.Op+`"`, 0, 1<<31-1)
}

func charsWithin(longest int64) test {
	return onText(func(a *Args, s string) outcome {
		return truthOf(a.Spend(len(s), 3*priceText/2) && int64(utf8.RuneCountInString(s)) <= longest)
	})
}

func itemsWithin(longest int64) test {
	return onList(func(a *Args, v *value) outcome {
		for i := range a.elements(v) {
			if int64(i) >= longest {
				return truthOf(false)
			}
		}
		return truthOf(true)
	})
}

func onList(judge test) test {
	return func(a *Args, v *value) outcome {
		if v.kind() != tree.Array {
			return unclear("it must be a list, not " + v.kind().String())
		}
		return judge(a, v)
	}
}

// lintEitherType points from the operators that take both a text and a list to the plain ones.
func lintEitherType(c *Condition, notes *tree.Reader) {
	switch not := strings.TrimSuffix(c.Op, "contains"); {
	case c.Path.root != rootArgs:
	case c.Op == "max_len":
		notes.Warnf(c.Pos, `"max_len" takes a text or a list, so a list of one huge text passes it; use "max_chars" for a text, or "max_items" for a list`)
	case not != c.Op && (c.Value == nil || c.Value.Kind == tree.String):
		notes.Warnf(c.Pos, `%q takes a text or a list, and does not look inside a list's texts; use "%scontains_text" for a text, or "%[2]scontains_item" for a list`, c.Op, not)
	}
}
