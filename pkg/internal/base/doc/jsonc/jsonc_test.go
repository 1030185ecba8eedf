package jsonc

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

func at(line, column int) tree.Pos { return tree.Pos{File: "f", Line: line, Column: column} }

func TestValuesKnowTheirPlaceWhateverEndsALine(t *testing.T) {
	const text = "// note\n{\"é\": [1.50, /* c */ null,],\n \"é\": \"\\ud83d\", \"b\": true} // end"
	want := File{HalfSurrogates: []tree.Pos{at(3, 7)}, Root: &tree.Node{Pos: at(2, 1), Kind: tree.Object, Members: []tree.Member{
		{Pos: at(2, 2), Key: "é", Value: &tree.Node{Pos: at(2, 7), Kind: tree.Array, Items: []*tree.Node{at(2, 8).New(tree.Number, "1.50"), at(2, 22).New(tree.Null, "")}}},
		{Pos: at(3, 2), Key: "é", Value: at(3, 7).New(tree.String, "\uFFFD")},
		{Pos: at(3, 17), Key: "b", Value: at(3, 22).New(tree.Bool, "true")},
	}}}
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		ended := strings.ReplaceAll(text, "\n", ending)
		got, err := Parse("f", []byte(ended))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", ending, err, diff)
		}
		if end := End("f", []byte(ended)); end != at(3, 34) {
			t.Errorf("%q: it ends at %v", ending, end)
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "line 2, column 1: parsing value: unexpected EOF",
		"{\"é\": 1\n \"é\" 2}":         "line 2, column 2: invalid character",
		`["é", NaN]`:                   "line 1, column 7: invalid literal: NaN",
		"[] []":                        "line 1, column 4: invalid character",
		"[/* [":                        "unexpected EOF",
		strings.Repeat("[", 1<<20):     "line 1, column 129: the file nests more than 128 levels deep",
		strings.Repeat("[/*]*/", 200):  "levels deep",
		strings.Repeat("[//]\n", 200):  "levels deep",
		strings.Repeat(`["\"]",`, 200): "levels deep",
	} {
		_, err := Parse("f", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", text, err, want)
		}
		if _, err := Standardize([]byte(text)); err == nil {
			t.Errorf("%.20q was standardized", text)
		}
	}
}

func TestOnlyNestingCountsAsDepth(t *testing.T) {
	brackets := strings.Repeat("[", 200)
	for _, text := range []string{
		`"` + brackets + `"`, "1 // " + brackets, "/*" + brackets + "*/ 1", "[" + strings.Repeat("{},", 200) + "]",
		strings.Repeat("[", tree.MaxDepth) + strings.Repeat("]", tree.MaxDepth),
	} {
		if _, err := Parse("f", []byte(text)); err != nil {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestStandardizeKeepsSpellings(t *testing.T) {
	got, err := Standardize([]byte(`["\u0041\ud83d",/**/1e0,]//`))
	if want := `["\u0041\ud83d",1e0]`; err != nil || strings.Join(strings.Fields(string(got)), "") != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
