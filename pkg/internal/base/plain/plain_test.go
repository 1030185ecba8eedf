package plain

import (
	"encoding/json"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Cut("abc", 3), "abc"},
		{Cut("aéééé", 7), "aé…"},
		{Line("café 日本"), "café 日本"},
		{Line("a\x1b[2Jb\n"), `a\u001b[2Jb\u000a`},
		{Line("\u202egnp.exe\u009b"), `\u202egnp.exe\u009b`},
		{Line("a\x9bb"), "a\ufffdb"},
		{Text("a\r\n\tb\rc"), "a\n\tb\\u000dc"},
		{Cell("=1+1"), "'=1+1"},
		{Cell("  @SUM(A1)"), "'  @SUM(A1)"},
		{Cell("\t=1"), `\u0009=1`},
		{Cell("a=b"), "a=b"},
		{Cell(`a;=1+1; ＠b;"-2";c`), `a;'=1+1;' ＠b;'"-2";c`},
		{Cell(""), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestLineKeepsJSONEqual(t *testing.T) {
	const value = "tag\U000e0041 and \u200b"
	var got string
	if err := json.Unmarshal([]byte(Line(`"`+value+`"`)), &got); err != nil || got != value {
		t.Errorf("got %q, %v; want %q", got, err, value)
	}
}

func TestJSON(t *testing.T) {
	for data, want := range map[string]string{
		`{"b":[1.50,{}],"a":[]}`:  "{\n  \"b\": [\n    1.50,\n    {}\n  ],\n  \"a\": []\n}\n",
		`{"a":1,"a":"\u0041<é>"}`: "{\n  \"a\": 1,\n  \"a\": \"\\u0041<é>\"\n}\n",
		"\"\u202e\xff\"":          "\"\\u202e\ufffd\"\n",
		"{\n```":                  "{\\u000a```\n",
	} {
		given := []byte(data)
		if got := JSON(given); got != want || string(given) != data {
			t.Errorf("%q: got %q, want %q; it left %q", data, got, want, given)
		}
	}
}
