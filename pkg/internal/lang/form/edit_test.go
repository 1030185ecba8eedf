package form_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

const yamlStart = "version: \"1\"\ndefault: deny\n"

func TestWhatAnEditMakesOfAText(t *testing.T) {
	const jsonStart = `{"version": "1", "default": "allow",` + "\n"
	for name, c := range map[string]struct {
		treatment    form.Treatment
		before, want string
	}{
		"an entry that becomes empty": {
			form.Allow,
			yamlStart + "tools:\n  a:  # why\n    action: require_approval\n\n  # next\n  b: {}\n",
			yamlStart + "tools:\n  a: {}  # why\n\n  # next\n  b: {}\n",
		},
		"a rule that is commented out": {
			form.Allow,
			yamlStart + "tools:\n  a:\n    # rate_limit: 5/day\n    action: deny # for now\n    # reason: old\n",
			yamlStart + "tools:\n  a: {}\n    # rate_limit: 5/day\n    # for now\n    # reason: old\n",
		},
		"an entry that was empty": {
			form.Deny,
			yamlStart + "tools:\n    a: {} # why\n    # next\n    b: {}",
			yamlStart + "tools:\n    a: # why\n        action: deny\n    # next\n    b: {}",
		},
		"a new tool": {
			form.Approve,
			yamlStart + "tools:\n  b:\n    action: deny\n#    reason: old\n\n# Others\nhide: []\n",
			yamlStart + "tools:\n  b:\n    action: deny\n#    reason: old\n  a:\n    action: require_approval\n\n# Others\nhide: []\n",
		},
		"a comment that would join a long text": {
			form.Allow,
			yamlStart + "tools:\n  a:\n    reason: |\n      Ours.\n    limits:\n      # why\n      - {counter: a, window: day, max: 1}\n",
			yamlStart + "tools:\n  a:\n    reason: |\n      Ours.\n    #\n      # why\n",
		},
		"quotes": {form.Deny, yamlStart + "tools: {a: {Action: 'allow'}}\n", yamlStart + "tools: {a: {Action: 'deny'}}\n"},
		"an alias": {
			form.Deny,
			yamlStart + "tools:\n  b: &held {action: require_approval}\n  a: *held # too\n",
			yamlStart + "tools:\n  b: &held {action: require_approval}\n  a: # too\n    action: deny\n",
		},
		"a new tool after a comment": {
			form.Deny,
			jsonStart + " \"tools\": {\n\t\"b\": {} // about b\n }}",
			jsonStart + " \"tools\": {\n\t\"b\": {}, // about b\n\t\"a\": {\"action\": \"deny\"}\n }}",
		},
		"a hidden name among others": {
			form.Allow,
			jsonStart + " \"hide\": [\n  \"b\", // about b\n  \"a\", // about a\n  \"c\"\n ], \"tools\": {\"a\": {}}}",
			jsonStart + " \"hide\": [\n  \"b\", // about b\n  // \"a\", // about a\n  \"c\"\n ], \"tools\": {\"a\": {}}}",
		},
		"the last hidden name": {
			form.Allow,
			jsonStart + " \"hide\": [\n  \"b\", // about b\n  \"a\"\n ], \"tools\": {\"a\": {}}}",
			jsonStart + " \"hide\": [\n  \"b\" // about b\n ], \"tools\": {\"a\": {}}}",
		},
		"a line that grows too long": {
			form.Limit,
			jsonStart + " \"tools\": {\n  \"a\": {\"reason\": \"ours\"} // about a\n }}",
			jsonStart + " \"tools\": {\n  \"a\": {\n    \"reason\": \"ours\",\n    \"limits\": [{\"counter\": \"a_rate\", \"window\": \"minute\", \"max\": 30}]\n  } // about a\n }}",
		},
	} {
		if diff := cmp.Diff(c.want, string(edit(t, open(t, c.before), "a", to(c.treatment)).Text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnEditThatCannotBeWrittenWaitsForConversion(t *testing.T) {
	for text, reason := range map[string]string{
		yamlStart + "tools:\n  a: &same {rate_limit: 5/minute}\n  b: *same\n":                                                                                                "a YAML alias",
		yamlStart + "tools:\n  b: &same {rate_limit: 5/minute}\n  a: {<<: *same, reason: ours}\n":                                                                            "a YAML alias",
		"tools:\n  a:\n    rules: [{name: a, rate_limit: 5/minute}, {conditions: [{path: args.n, op: lt, value: 9}]}]\n  b:\n    rules: [{name: b, rate_limit: 5/minute}]\n": "Intercept's dialect",
	} {
		f := open(t, text)
		rule := f.Row("a").Rule
		rule.Treatment = form.Allow
		if _, err := f.Set(rule); !errors.Is(err, form.ErrNotInPlace) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %s, for\n%s", err, reason, text)
		}
		f = edit(t, converted(t, f), "a", to(form.Allow))
		if a, b := decide(f, "a", `{"n":1}`), decide(f, "b", "{}"); len(a.Charges) != 0 || len(b.Charges) != 1 {
			t.Errorf("a is charged %v and b %v in\n%s", a.Charges, b.Charges, f.Text)
		}
	}
}

func converted(t fataler, f *form.Form) *form.Form {
	t.Helper()
	plain, err := f.Converted()
	if err != nil {
		t.Fatalf("converting: %v", err)
	}
	return plain
}

func TestEditsLeaveCommentsAndOtherLinesWhereTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := &author{t: t, yaml: rapid.Bool().Draw(t, "yaml")}
		a.aliases, a.longTexts = a.yaml && a.sometimes(), a.yaml && a.sometimes()
		text := a.policy()
		f, touched := open(t, text), map[string]bool{}
		for range rapid.IntRange(1, 5).Draw(t, "edits") {
			subject, change := drawEdit(t, f)
			want, mistake := change(converted(t, f))
			got, err := change(f)
			if mistake != nil || errors.Is(err, form.ErrNotInPlace) && a.aliases {
				continue
			}
			if err != nil || string(got.JSON) != string(want.JSON) || syntax.IsJSON(got.Text) == a.yaml {
				t.Fatalf("%v, when this was to become %s\n%s", err, want.JSON, f.Text)
			}
			touched[subject] = true
			if diff := cmp.Diff(notesOf(text), notesOf(string(got.Text))); diff != "" {
				t.Fatalf("comments have changed: %s\nfrom\n%s\nto\n%s", diff, f.Text, got.Text)
			}
			if line, lost := lostLine(a.lines, touched, string(got.Text)); lost {
				t.Fatalf("the line %q is lost\nfrom\n%s\nto\n%s", line, f.Text, got.Text)
			}
			if crlf := strings.Count(string(got.Text), "\r\n"); strings.Contains(text, "\r\n") && crlf != strings.Count(string(got.Text), "\n") {
				t.Fatalf("the line endings are mixed in %q", got.Text)
			}
			f = got
		}
	})
}

// drawEdit returns any of a form's edits, and the tool or the setting that it is about.
func drawEdit(t *rapid.T, f *form.Form) (string, func(*form.Form) (*form.Form, error)) {
	one := func(of ...string) string { return rapid.SampledFrom(of).Draw(t, "field") }
	subject := one("tool0", "tool1", "tool2", "tool3", "tool0", "tool1", "new: #tool", "default", "mode")
	switch subject {
	case "default":
		answer := one("allow", "deny")
		return subject, func(f *form.Form) (*form.Form, error) { return f.SetDefault(answer) }
	case "mode":
		mode := one("shadow", "enforce")
		return subject, func(f *form.Form) (*form.Form, error) { return f.SetMode(mode) }
	}
	if one("set", "set", "set", "adopt") == "adopt" {
		other := fmt.Appendf(nil, `{"version":"1","default":"deny","tools":{%q:%s}}`, one(subject, subject, "other"), one(authoredRules(subject)...))
		return subject, func(f *form.Form) (*form.Form, error) { return f.Adopt(subject, other) }
	}
	row := f.Row(subject)
	rule := row.Rule
	rule.Treatment, rule.Max, rule.Scope = rapid.SampledFrom(row.Choices).Draw(t, "treatment"), one(rule.Max, "", "7"), one(rule.Scope, "policy")
	rule.Clauses = nil
	for _, c := range append(row.Clauses, form.Clause{Effect: "deny_if", Argument: "items[*].id", Op: "in", Value: "no, a # b"}) {
		c.Effect, c.Value = one(c.Effect, c.Effect, c.Effect, "deny_if", "require", ""), one(c.Value, c.Value, "2", `"a\nb"`)
		if c.Effect != "" {
			rule.Clauses = append(rule.Clauses, c)
		}
	}
	return subject, func(f *form.Form) (*form.Form, error) { return f.Set(rule) }
}

var authoredNote = regexp.MustCompile(`<(\w+) \d+>(?: "old".*?,| old.*?\])?`)

// notesOf lists a text's comments, each with the tool that it stands above, or in or beside.
func notesOf(text string) (notes []string) {
	root, _ := syntax.Parse("", []byte(text), new(tree.Reader))
	keys := root.Get("tools")
	if keys == nil {
		keys = new(tree.Node)
	}
	text = plain.UnixLines(text)
	cursor := tree.NewCursor("", []byte(text))
	for _, found := range authoredNote.FindAllStringSubmatchIndex(text, -1) {
		at, note := cursor.At(found[0]), text[found[0]:found[1]]
		var before, after string
		for _, m := range slices.SortedFunc(slices.Values(slices.Concat(root.Members, keys.Members)), func(a, b tree.Member) int { return order(a.Pos, b.Pos) }) {
			if order(m.Pos, at) < 0 {
				before = m.Key
			} else if after == "" {
				after = m.Key
			}
		}
		if !strings.HasPrefix(after, "tool") || after == "tools" {
			after = ""
		}
		notes = append(notes, note+map[string]string{"in": before, "above": after}[text[found[2]:found[3]]])
	}
	return notes
}

func order(a, b tree.Pos) int {
	return slices.Compare([]int{a.Line, a.Column}, []int{b.Line, b.Column})
}

// lostLine looks for the lines that no edit was about, in their order. They may differ in a comma.
func lostLine(written []writtenLine, touched map[string]bool, text string) (string, bool) {
	bare := strings.NewReplacer(",", "")
	left := strings.Split(bare.Replace(plain.UnixLines(text))+"\n", "\n")
	for _, line := range written {
		// Any tool's edit may add to hide or to tools, and to the policy's brackets.
		if slices.ContainsFunc(line.owners, func(owner string) bool { return touched[owner] || owner == "hide" || owner == "tools" || owner == "" }) {
			continue
		}
		i := slices.Index(left, bare.Replace(line.text))
		if i < 0 {
			return line.text, true
		}
		left = left[i+1:]
	}
	return "", false
}
