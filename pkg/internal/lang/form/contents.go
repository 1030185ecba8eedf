package form

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// The handlings of what is found in a result, which are the keys that list it. Those for a call are ApproveIf and DenyIf.
const (
	Redact = "redact"
	Block  = "block"
)

// Traffic says what is searched. The zero value is every result.
type Traffic struct {
	// Tool narrows that to the results of one tool.
	Tool string
	// Calls stands for the arguments of all tools' calls instead.
	Calls bool
}

// Handlings returns what can be done about a find, the milder first.
func (t Traffic) Handlings() []string {
	if t.Calls {
		return []string{ApproveIf, DenyIf}
	}
	return []string{Redact, Block}
}

// Target is a detector or a pattern, and what is done about its finds.
type Target struct {
	// Regex is empty for a detector. It is taken as it is typed, quotes included.
	Name, Regex string
	// Handling is empty to leave them.
	Handling string
}

// Blank reports whether it names nothing.
func (t Target) Blank() bool { return t.Name == "" && t.Regex == "" }

func (t Target) same(other Target) bool { return t.Name == other.Name && t.Regex == other.Regex }

// Contents is the fields for what some Traffic may hold.
type Contents struct {
	// Detectors has every one, in order. Patterns are the policy's own.
	Detectors, Patterns []Target
	// MaxBytes is empty for no bound. Calls have none.
	MaxBytes string
}

// handled returns the targets whose finds are not left.
func (c Contents) handled() []Target {
	return slices.DeleteFunc(slices.Concat(c.Detectors, c.Patterns), func(t Target) bool { return t.Handling == "" || t.Blank() })
}

// Contents returns the fields as the policy has them. A target that has both handlings shows the stricter.
func (f *Form) Contents(t Traffic) Contents { return t.read(t.owner(f.root)) }

func (t Traffic) read(owner *tree.Node) (c Contents) {
	for _, name := range detect.Names() {
		c.Detectors = append(c.Detectors, Target{Name: name})
	}
	for _, handling := range t.Handlings() {
		for _, list := range t.lists(owner, handling) {
			for _, item := range list.Items {
				c.add(readTarget(item, handling))
			}
		}
	}
	if !t.Calls {
		c.MaxBytes = word(owner.Get("results"), "max_bytes")
	}
	return c
}

func (c *Contents) add(t Target) {
	for _, known := range [][]Target{c.Detectors, c.Patterns} {
		if i := slices.IndexFunc(known, t.same); i >= 0 {
			known[i] = t
			return
		}
	}
	c.Patterns = append(c.Patterns, t)
}

func readTarget(item *tree.Node, handling string) Target {
	if item.Kind != tree.Object {
		return Target{Name: item.Text, Handling: handling}
	}
	return Target{Name: word(item, "name"), Regex: shownRegex(word(item, "regex")), Handling: handling}
}

// regexPart matches a literal text, an escape or a character.
var regexPart = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\?.`)

// shownRegex returns an expression of the same meaning that a field can hold.
func shownRegex(regex string) string {
	if fitsFields(regex) {
		return regex
	}
	return regexPart.ReplaceAllStringFunc(regex, func(part string) string {
		if literal, quoted := strings.CutPrefix(part, `\Q`); quoted {
			return shownRegex(regexp.QuoteMeta(strings.TrimSuffix(literal, `\E`)))
		}
		if c, _ := utf8.DecodeLastRuneInString(part); !fitsFields(string(c)) {
			return fmt.Sprintf(`\x{%x}`, c)
		}
		return part
	})
}

// node spells the regex as one of the written items does, if that is shown the same.
func (t Target) node(written ...*tree.Node) *tree.Node {
	if t.Regex == "" {
		return text(t.Name)
	}
	if i := slices.IndexFunc(written, func(item *tree.Node) bool { return readTarget(item, "").Regex == t.Regex }); i >= 0 {
		t.Regex = word(written[i], "regex")
	}
	return object().Add("name", text(t.Name)).Add("regex", text(t.Regex))
}

// owner returns the object that has the traffic's rules, or nil.
func (t Traffic) owner(root *tree.Node) *tree.Node {
	switch {
	case t.Calls:
		return root.Get("all_tools")
	case t.Tool != "":
		return entryOf(root, t.Tool)
	}
	return root
}

// lists returns those of an owner whose targets have a handling.
func (t Traffic) lists(owner *tree.Node, handling string) (lists []*tree.Node) {
	if t.Calls {
		for _, predicate := range items(owner, handling) {
			lists = append(lists, soughtInAll(predicate))
		}
	} else {
		lists = append(lists, owner.Get("results").Get(handling))
	}
	return slices.DeleteFunc(lists, func(list *tree.Node) bool { return list == nil })
}

// written returns the items of all an owner's lists.
func (t Traffic) written(owner *tree.Node) (all []*tree.Node) {
	for _, handling := range t.Handlings() {
		for _, list := range t.lists(owner, handling) {
			all = append(all, list.Items...)
		}
	}
	return all
}

// soughtInAll returns the list of a predicate that only searches all the arguments, or else nil.
func soughtInAll(predicate *tree.Node) *tree.Node {
	conditions := items(predicate, "conditions")
	if len(conditions) != 1 || word(conditions[0], "op") != OpDetect || !hasOnlyKeys(predicate, "conditions", "on_deny") {
		return nil
	}
	if c, shown := readSearch(conditions[0]); !shown || c.About != AboutArguments {
		return nil
	}
	return conditions[0].Get("value")
}

// SetContents returns the policy with other fields for some traffic. It never changes which tools are
// offered. Its error is a *ContentsError if single fields are to blame.
func (f *Form) SetContents(t Traffic, now Contents) (*Form, error) {
	was := f.Contents(t)
	if err := now.check(t, was); err != nil {
		return nil, err
	}
	if slices.Equal(was.handled(), now.handled()) && was.MaxBytes == now.MaxBytes {
		return f, nil
	}
	if t.Tool != "" {
		switch row := f.Row(t.Tool); {
		case len(row.Choices) == 1:
			return nil, errors.New("the fields cannot change this tool's rule; change it in the text")
		case row.Treatment == Hide && t.owner(f.root) == nil:
			return nil, errors.New("the policy refuses this tool, and a rule for its results would name it and so could let it in; choose another treatment than Hide first")
		}
	}
	return f.change(func(root *tree.Node) {
		if t.Calls {
			writeCalls(root, was, now)
		} else {
			writeResults(root, t, was, now)
		}
		if t.Tool != "" {
			f.dropEmptyEntry(root, t.Tool)
		}
	})
}
