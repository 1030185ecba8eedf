package form

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/rewrite"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Set returns the policy with a tool's fields changed.
func (f *Form) Set(r Rule) (*Form, error) {
	if was := f.Row(r.Tool); was.Equal(r) || was.Treatment == Custom && r.Treatment == Custom {
		return f, nil
	}
	return f.setAll([]Rule{r})
}

// SetTogether makes changes that are valid only all at once, such as another scope for each use of a mark.
// They must leave shared counts alone.
func (f *Form) SetTogether(all []Rule) (*Form, error) {
	for _, r := range all {
		if was := f.Row(r.Tool); len(was.SharedWith()) > 0 && (!was.SameLimit(r) || was.Treatment != r.Treatment) {
			return nil, errors.New("change a shared limit on its own")
		}
	}
	return f.setAll(all)
}

func (f *Form) setAll(all []Rule) (*Form, error) {
	for _, r := range all {
		if err := f.Row(r.Tool).check(r); err != nil {
			return nil, err
		}
	}
	edited, err := f.change(func(root *tree.Node) {
		for _, r := range all {
			writeRule(root, f.Row(r.Tool).Rule, r)
		}
	})
	if err == nil && slices.ContainsFunc(all, func(r Rule) bool { return edited.Row(r.Tool).Treatment != r.Treatment }) {
		return nil, errors.New("another part of the policy decides about this tool; change it in the text")
	}
	return edited, err
}

// check says why the row cannot become r.
func (row Row) check(r Rule) error {
	switch {
	case !slices.Contains(row.Choices, r.Treatment) || len(row.Choices) == 1:
		return errors.New("the fields cannot show this tool's rule; change it in the text")
	case r.Treatment == Deny || r.Treatment == Hide || r.Treatment == Custom:
		return nil // Its clauses are neither shown nor written.
	}
	return checkClauses(r.Clauses)
}

// SetDefault returns the policy with another answer to all that it does not name.
func (f *Form) SetDefault(answer string) (*Form, error) { return f.setWord("default", answer) }

// SetMode returns the policy in the mode enforce or shadow.
func (f *Form) SetMode(mode string) (*Form, error) { return f.setWord("mode", mode) }

func (f *Form) setWord(key, value string) (*Form, error) {
	return f.change(func(root *tree.Node) { set(root, key, text(value)) })
}

// Adopt returns the policy with the rule that another policy has for a tool. The
// tool's action, and its limit of the same counter, are replaced; its conditions,
// other limits and results stay.
func (f *Form) Adopt(tool string, other []byte) (*Form, error) {
	theirs, err := Open(string(other))
	if err != nil {
		return nil, err
	}
	if row := f.Row(tool); len(row.Choices) == 1 {
		return nil, errors.New(row.Note)
	}
	return f.change(func(root *tree.Node) {
		rule := entryOf(theirs.root, tool)
		setHidden(root, tool, rule == nil)
		if rule != nil {
			adopt(ownEntry(root, tool), rule)
		}
	})
}

func adopt(entry, rule *tree.Node) {
	setAction(entry, word(rule, "action"))
	for _, key := range []string{Require, DenyIf, ApproveIf, "limits"} {
		list := items(entry, key)
		for _, theirs := range items(rule, key) {
			i := slices.IndexFunc(list, func(ours *tree.Node) bool {
				return bytes.Equal(ours.JSON(), theirs.JSON()) || key == "limits" && word(ours, "counter") == word(theirs, "counter")
			})
			if i < 0 {
				list = append(list, theirs)
			} else {
				list[i] = theirs
			}
		}
		setItems(entry, key, list)
	}
}

// ErrNotInPlace refuses an edit that the text cannot take as it is written. The
// form that Converted returns takes it.
var ErrNotInPlace = errors.New("change it in the text, or convert the policy to JSON, which drops its comments")

// Converted returns the same policy as plain JSON, without comments, aliases or another dialect.
func (f *Form) Converted() (*Form, error) { return Open(rewrite.Layout(f.root)) }

// change makes an edit in the canonical form, where its meaning is sure. It then writes
// the differences into the author's text, which must come to the same.
func (f *Form) change(edit func(root *tree.Node)) (*Form, error) {
	root, err := tree.ParseJSON(f.JSON)
	if err != nil {
		return nil, err
	}
	edit(root)
	sure, err := openEdited(string(root.JSON()))
	if err != nil {
		return nil, err
	}
	if bytes.Equal(sure.JSON, f.JSON) {
		return f, nil
	}
	written, err := rewrite.File(string(f.Text), f.root, sure.root)
	if err != nil {
		return nil, err
	}
	edited, err := openEdited(written)
	switch {
	case err == nil && bytes.Equal(edited.JSON, sure.JSON):
		return edited, nil
	case len(written) > rules.MaxBytes:
		return nil, err
	}
	return nil, fmt.Errorf("this change cannot be written into the text, because %s; %w", f.obstacle(), ErrNotInPlace)
}

var otherLine = regexp.MustCompile(` on line \d+`)

// openEdited gives the first mistake without its place, in a text that nobody has seen.
func openEdited(text string) (*Form, error) {
	f, err := Open(text)
	if mistakes, invalid := errors.AsType[source.Diagnostics](err); invalid {
		return nil, errors.New(otherLine.ReplaceAllString(mistakes[0].Message, " elsewhere"))
	}
	return f, err
}

// obstacle says why the text did not take an edit.
func (f *Form) obstacle() string {
	var notes tree.Reader
	switch written, _ := syntax.Parse("", f.Text, &notes); {
	case rules.Read(written, &notes) == nil:
		return "the policy is in Intercept's dialect"
	case rewrite.HasAlias(string(f.Text)):
		return "a YAML alias shares this rule with another part of the policy"
	}
	return "its layout at this place would give the change another meaning"
}
