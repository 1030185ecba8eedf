package form

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// ContentsError has the mistakes of single fields.
type ContentsError struct {
	// Names and Regexes go by the place in Patterns.
	Names, Regexes map[int]string
	MaxBytes       string
}

// Error gives one of them.
func (e *ContentsError) Error() string {
	for _, mistakes := range []map[int]string{e.Names, e.Regexes} {
		if len(mistakes) > 0 {
			return mistakes[slices.Min(slices.Collect(maps.Keys(mistakes)))]
		}
	}
	return e.MaxBytes
}

// check reads only the patterns that are new since was.
func (c Contents) check(t Traffic, was Contents) error {
	if slices.ContainsFunc(c.handled(), func(target Target) bool { return !slices.Contains(t.Handlings(), target.Handling) }) {
		return errors.New("a find is not handled in a way that the form offers")
	}
	e := &ContentsError{Names: map[int]string{}, Regexes: map[int]string{}}
	for i, p := range c.Patterns {
		if p.Blank() || p.Handling == "" || slices.ContainsFunc(was.Patterns, p.same) {
			continue
		}
		if mistake := nameMistake(p.Name); mistake != "" {
			e.Names[i] = mistake
		}
		if mistake := regexMistake(p.Regex); mistake != "" {
			e.Regexes[i] = mistake
		}
	}
	if size, err := strconv.Atoi(cmp.Or(c.MaxBytes, "1")); c.MaxBytes != was.MaxBytes && (err != nil || size < 1 || size > rules.MaxResultBytes) {
		e.MaxBytes = fmt.Sprintf("give the largest size in bytes, in plain digits from 1 to %d, such as 200000", rules.MaxResultBytes)
	}
	if e.Error() == "" {
		return nil
	}
	return e
}

func nameMistake(name string) string {
	if name == "" {
		return "name the pattern, with a word such as employee"
	}
	return patternMistake(Target{Name: name, Regex: "a"})
}

func regexMistake(regex string) string {
	if regex == "" {
		return `give the pattern a regular expression, such as EMP-\d{6}`
	}
	return patternMistake(Target{Name: "a", Regex: regex})
}

// patternMistake asks the language, with a policy that has nothing else.
func patternMistake(p Target) string {
	root := object().Add("version", text("1")).Add("default", text("deny"))
	set(ownObject(root, "results"), Redact, &tree.Node{Kind: tree.Array, Items: []*tree.Node{p.node()}})
	if _, err := openEdited(string(root.JSON())); err != nil {
		return err.Error()
	}
	return ""
}
