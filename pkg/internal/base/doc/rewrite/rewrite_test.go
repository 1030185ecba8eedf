package rewrite

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/syntax"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func read(text string) *tree.Node {
	n, _ := syntax.Parse("", []byte(text), new(tree.Reader))
	return n
}

func TestATextBecomesAnotherByTheLeastChange(t *testing.T) {
	for _, c := range [][2]string{
		{"# first\na:   1 # one\n", "# first\na:   \"true\" # one\n"},
		{"a:\n- x # one\n- z\n", "a:\n- w\n- x # one\n- v\n- z\n- u\n"},
		{"a: [x, z] # one", "a: [w, x, v, z, u] # one"},
		{"a: [x, w, z]", "a: [x, z]"},
		{"a: {b, c}", "a: {b: 1, c}"},
		{"a: [b: 1]", "a: [{b: 2}]"},
		{"? a\n: 1\nb: 2", "b: 2"},
		{"%YAML 1.1\n---\n# none\n---\na: 1\n...\n", "%YAML 1.1\n---\n# none\n---\na: 1\nb: 2\n...\n"},
		{"a: \"ü\u2028#\" # one\nb: two\n  lines\n", "a: \"ü\u2028#\" # one\nb: two\n  lines\nc: \"<<\"\n"},
		{"a: > # one\n  # text\nb: 1\n", "a: x # one\nb: 1\n"},
		{"a: 1\rb: 2\r", "a: 1\rb: 2\rc: 3\r"},
		{`{"a": 1 /* one */}`, `{"a": 1 /* one */, "b": "//"}`},
		{"{\"a\": {\n \"b\": 1\n}, // one\n\"c\": 2}", "{\"a\": {}, // one\n\"c\": 2}"},
		{"{ // none\n}", "{ // none\n  \"a\": 1\n}"},
		{"{ \"a\": 1\n, \"b\": 2 /* x\n y */\n}", "{ \"a\": 1\n, \"b\": 2, /* x\n y */\n  \"c\": 3\n}"},
	} {
		if got, err := File(c[0], read(c[0]), read(c[1])); err != nil || got != c[1] {
			t.Errorf("%v\n got %q\nwant %q", err, got, c[1])
		}
	}
}

func FuzzNoTextMakesItFail(f *testing.F) {
	f.Add("a: &x {b: !!str 1} # c\nd: |\n  e\nf:\n- *x\n- g: ''", "a: {z: [1]}\nf: [{}, {g: 1}, 2]")
	f.Add("{\"a\": [1, /* b */ \"c\",], // d\n\"e\": {}}", "a: [c, 2]\ne: {f: 1}")
	f.Fuzz(func(t *testing.T, text, other string) {
		was, decoded := syntax.Parse("", []byte(text), new(tree.Reader))
		now := read(other)
		if was == nil || now == nil || was.Kind != tree.Object || now.Kind != tree.Object || len(now.Members) == 0 {
			return
		}
		if got, err := File(string(decoded), was, now); err != nil || !utf8.ValidString(got) {
			t.Errorf("%v: %q", err, got)
		}
	})
}

func TestLayoutBreaksOnlyLongValues(t *testing.T) {
	long := `"` + strings.Repeat("x", 70) + `"`
	n, err := tree.ParseJSON([]byte(`{"a":{"b":[1,2]},"c":[` + long + `],"d":{}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := Layout(n), "{\n  \"a\": {\"b\": [1, 2]},\n  \"c\": [\n    "+long+"\n  ],\n  \"d\": {}\n}\n"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
