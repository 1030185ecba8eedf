package syntax

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func TestWhatATextSays(t *testing.T) {
	for text, want := range map[string]string{
		"// c\n{\"a\": [1,],}":                   `{"a":[1]}`,
		"\uFEFFa: é\rb:\r":                       `{"a":"é","b":null}`,
		"a: [+5, 1_000, .5, -.5, 5., 1.50]":      `{"a":[5,1000,0.5,-0.5,5,1.50]}`,
		"a: [True, no, 2026-01-31, '1']":         `{"a":[true,"no","2026-01-31","1"]}`,
		"a: &x {k: 1}\nb: *x":                    `{"a":{"k":1},"b":{"k":1}}`,
		"<<: [{a: 1, b: 1}, {b: 2, c: 2}]\na: 0": `{"a":0,"b":1,"c":2}`,
		"a: 1\na: 2":                             `{"a":1,"a":2}`,
		"---\n---\na: x\u00a0y\n---\n":           "{\"a\":\"x\u00a0y\"}",
	} {
		var notes tree.Reader
		root, _ := Parse("f", []byte(text), &notes)
		if root == nil {
			t.Errorf("%q: %v", text, notes.Errors)
		} else if got := string(root.JSON()); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestMistakesHaveAPlaceAndACause(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x]\n"
	for i := range 6 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, place, cause string }{
		{"# nothing", "1:1", "the file is empty"},
		{"PK\x03\x04\x00", "1:1", "not a text file"},
		{"a: é\xe9", "1:1", "not all in one encoding"},
		{"{'a': 1}", "1:2", "straight double quotes"},
		{"{\u00a0}", "1:2", "no-break space"},
		{"{\n# c\n}", "2:1", "a comment starts with //"},
		{`{"a": [1`, "2:1", "is not closed"},
		{`[1 2]`, "1:4", "is a comma missing"},
		{`["C:\d"]`, "1:2", `write a backslash as \\`},
		{`{a: 1}`, "1:2", "take double quotes"},
		{`["\ud83d"]`, "1:2", "surrogate"},
		{"```\na: 1\n```", "1:1", "code fence"},
		{"a:\n\u00a0 b: 1", "2:1", "no-break space"},
		{"a:\n\tb: 1", "2:1", "not tabs"},
		{"a: *b", "1:4", "starts with *"},
		{"a: 1\n---\nb: 2", "3:1", "second YAML document"},
		{"a: 010", "1:4", "disagree"},
		{"a: !!bool maybe", "1:4", "true or false"},
		{"a: !!binary aGk=", "1:4", "not supported"},
		{"? [a]\n: 1", "1:3", "plain text"},
		{"<<: 1", "1:5", "what << merges must be an object"},
		{"a: &a [*a]", "1:", "too deeply"},
		{strings.ReplaceAll(laughs, "x", strings.Repeat("x", 1000)), "1:", "too large"},
	} {
		var notes tree.Reader
		root, _ := Parse("f", []byte(c.text), &notes)
		if root != nil || len(notes.Errors) != 1 {
			t.Errorf("%.30q: got %v", c.text, notes.Errors)
			continue
		}
		got := notes.Errors[0]
		if !strings.HasPrefix(fmt.Sprintf("%s:%d:%d", got.File, got.Line, got.Column), "f:"+c.place) || !strings.Contains(got.Message, c.cause) {
			t.Errorf("%.30q: got %v, want %s %s", c.text, got, c.place, c.cause)
		}
	}
}
