package tomltree

import (
	"fmt"
	"strings"
	"testing"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     `{}`,
		"a.b = 1\r\n[c.'d.e']\rf = 'C:\\x'":    `{"a":{"b":1},"c":{"d.e":{"f":"C:\\x"}}}`,
		"[a.b]\nx = true\n[c]\n[a]\ny = \"é\"": `{"a":{"b":{"x":true},"y":"é"},"c":{}}`,
		"n = [0x10, +1_000, 1_0.5, inf]":       `{"n":[16,1000,10.5,"inf"]}`,
		"a = [ # note\n{b.c = 1979-05-27},\n]": `{"a":[{"b":{"c":"1979-05-27"}}]}`,
		"[[a]]\nx = 1\n[[a]]\n[a.b]\ny = 2":    `{"a":[{"x":1},{"b":{"y":2}}]}`,
	} {
		root, mistake := Parse("f", []byte(text))
		if mistake != nil || string(root.JSON()) != want {
			t.Errorf("%q: got %v, want %s", text, mistake, want)
		}
	}
}

func TestPositions(t *testing.T) {
	root, _ := Parse("f", []byte("# note\n[a]\n  'é' = \"x\""))
	member := root.Get("a").Members[0]
	if got := fmt.Sprint(member.Pos, member.Value.Pos); got != "{f 3 3} {f 3 9}" {
		t.Errorf("got %s", got)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\nb = ":                          "2: ",
		"a = 1\na = 2":                         "2: key a is already defined",
		"[a]\n[b]\n[a]":                        "3: table a already exists",
		"a = 1\n[a.b]":                         "2: ",
		strings.Repeat("a.", 200) + "a = 1":    "1: the file nests more than 128",
		"[" + strings.Repeat("a.", 200) + "a]": "1: the file nests more than 128",
		"a = " + strings.Repeat("[", 200) + strings.Repeat("]", 200): "1: the file nests more than 128",
	} {
		_, mistake := Parse("f", []byte(text))
		if mistake == nil || !strings.HasPrefix(fmt.Sprintf("%d: %s", mistake.Line, mistake.Message), want) {
			t.Errorf("%.20q: got %v, want %s", text, mistake, want)
		}
	}
}
