package tree

import (
	"strings"
	"testing"
)

func parse(t *testing.T, text string) *Node {
	t.Helper()
	n, err := ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestJSONKeepsOrderAndNumbersAsWritten(t *testing.T) {
	if got, want := string(parse(t, ` {"b": [1.50, null, true, {}], "a": "\u00e9\n"}`).JSON()), `{"b":[1.50,null,true,{}],"a":"é\n"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, text := range []string{"", "{", "[1,]", `{"a":}`, `{"a":1,"a":2}`, "1 2", "// c\n1", `"\ud83d"`} {
		if n, err := ParseJSON([]byte(text)); err == nil {
			t.Errorf("%q was read as %s", text, n.JSON())
		}
	}
}

func TestEditsFindKeysHoweverTheyAreSpelled(t *testing.T) {
	n := parse(t, `{" Hide": null, "Mode": 1}`)
	n.Append("hide", n.New(String, "a"))
	n.Append("record", n.New(String, "b"))
	n.Add("absent", n.Get("none").Get("deeper")).Remove("mode")
	if got, want := string(n.JSON()), `{" Hide":["a"],"record":["b"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReaderMakesAValueCanonicalOrSaysWhatIsWrong(t *testing.T) {
	object := func(r *Reader, n *Node) {
		if r.Object(n, "it", "default", "mode") {
			r.Need(n, "it", "default", `"deny"`)
		}
	}
	list := func(r *Reader, n *Node) { r.List(n, "it") }
	text := func(r *Reader, n *Node) { r.Text(n, "it") }
	name := func(r *Reader, n *Node) { r.Name(n, "it") }
	word := func(r *Reader, n *Node) { r.Word(n, "it", "allow", "deny") }
	boolean := func(r *Reader, n *Node) { r.Bool(n, "it") }
	for _, c := range []struct {
		read        func(*Reader, *Node)
		given, want string
	}{
		{object, `{"MODE ":1,"default":2}`, `{"default":2,"mode":1}`},
		{object, `{}`, `it needs "default", such as "default": "deny"`},
		{object, `{"defaullt":1}`, `unknown key "defaullt" in it; did you mean "default"?`},
		{object, `{"default":1,"colour":1}`, `unknown key "colour" in it; use one of: default, mode`},
		{object, `{"default":1,"Default":1}`, `key "default" is repeated in it; merge the two`},
		{object, `[]`, `it must be an object, not a list`},
		{list, `null`, `[]`},
		{list, `"a"`, `it must be a list, not "a"`},
		{text, `" a "`, `" a "`},
		{text, `1.0`, `it must be a string, not 1.0`},
		{name, `" a "`, `"a"`},
		{name, `" "`, `it is empty`},
		{word, `" DENY"`, `"deny"`},
		{word, `"alow"`, `it cannot be "alow"; did you mean "allow"?`},
		{word, `true`, `it cannot be true; use one of: allow, deny`},
		{boolean, `"Yes"`, `true`},
		{boolean, `"no"`, `false`},
		{boolean, `"\u001b"`, `it must be true or false, not "\x1b"`},
		{boolean, `"a` + strings.Repeat("é", 99) + `"`, `it must be true or false, not "a` + strings.Repeat("é", 59) + `…"`},
	} {
		var r Reader
		n := parse(t, c.given)
		c.read(&r, n)
		got := string(n.JSON())
		if len(r.Errors) > 0 {
			got = r.Errors[0].Message
		}
		if got != c.want || len(r.Errors) > 1 {
			t.Errorf("%s: got %s, want %s; errors: %v", c.given, got, c.want, r.Errors)
		}
		var absent Reader
		c.read(&absent, nil)
		if absent.Errors != nil {
			t.Errorf("a key that was left out gave %v", absent.Errors)
		}
	}
}
