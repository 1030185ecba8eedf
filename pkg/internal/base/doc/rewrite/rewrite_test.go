package rewrite

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func TestAChangeKeepsTheCommentsOfTheRest(t *testing.T) {
	const (
		json = "{\n  // first\n  \"a\": 1,\n  \"list\": [\n    \"x\",\n    // second\n    \"y\"\n  ]\n}\n"
		yaml = "# first\na: 1 # one\nlist:\n  - x\n  # second\n  - z\n"
	)
	text := func(s string) *tree.Node { return &tree.Node{Kind: tree.String, Text: s} }
	for name, c := range map[string]struct {
		change func(root *tree.Node)
		// Each is a part of the text, and what takes its place.
		json, yaml [2]string
	}{
		"nothing": {change: func(*tree.Node) {}},
		"a value": {func(n *tree.Node) { *n.Get("a") = *text("true") }, [2]string{": 1", `: "true"`}, [2]string{": 1", `: "true"`}},
		"a new item": {
			func(n *tree.Node) { n.Append("list", text("w")) },
			[2]string{`"y"`, "\"y\",\n    \"w\""}, [2]string{"- z\n", "- z\n  - w\n"},
		},
		"a new member": {
			func(n *tree.Node) { n.Append("b", text("w")) },
			[2]string{"  ]", "  ],\n  \"b\": [\"w\"]"}, [2]string{"- z\n", "- z\nb:\n  - w\n"},
		},
		"an item less": {
			func(n *tree.Node) { n.Get("list").Items = n.Get("list").Items[1:] },
			[2]string{"    \"x\",\n", ""}, [2]string{"  - x\n", ""},
		},
		"a member less": {
			func(n *tree.Node) { n.Remove("a") },
			[2]string{"  // first\n  \"a\": 1,\n", ""}, [2]string{"# first\na: 1 # one\n", ""},
		},
	} {
		for before, edit := range map[string][2]string{json: c.json, yaml: c.yaml} {
			got, err := File([]byte(before), c.change)
			if want := strings.Replace(before, edit[0], edit[1], 1); err != nil || string(got) != want {
				t.Errorf("%s: %v\ngot:\n%s\nwant:\n%s", name, err, got, want)
			}
		}
	}
}

func TestWhatCannotBeReadIsNotRewritten(t *testing.T) {
	if got, err := File([]byte("{"), func(*tree.Node) { t.Error("it was changed") }); err == nil {
		t.Errorf("got %s", got)
	}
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
