package mcp

import (
	"errors"
	"strings"
	"testing"
)

func TestRewriteFindsEverySpellingAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	paths := NewPaths(map[string][]string{"X": {"a * uri"}})
	role := func(role string, _ []byte) []byte { return []byte(role) }
	for data, want := range map[string]string{
		`{ "a" : [ {"uri" : "1", "n":1.0 }, 2, {"uri":{"uri":3}} ], "uri":4}`:       `{ "a" : [ {"uri" : X, "n":1.0 }, 2, {"uri":X} ], "uri":4}`,
		`{"a":{"k":{"uri":1,"URI":2,"\u0075ri":3,"uri\u0000x":4}},"A":[{"uri":5}]}`: `{"a":{"k":{"uri":X,"URI":X,"\u0075ri":X,"uri\u0000x":X}},"A":[{"uri":X}]}`,
		`{"a":"uri","b":[{"uri":"\ud800"}]}`:                                        `{"a":"uri","b":[{"uri":"\ud800"}]}`,
	} {
		if got, err := paths.Rewrite([]byte(data), role); err != nil || string(got) != want {
			t.Errorf("%s became %s, %v; want %s", data, got, err, want)
		}
	}
	if _, err := paths.Rewrite([]byte(`{"a":[`+strings.Repeat(`{"uri":1},`, maxGrowth/patchBytes+1)+`1]}`), role); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with too many values: %v", err)
	}
}

func TestWithSetsOneMember(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`{}`:                                   `{"a":{"b":1}}`,
		" { }\n":                               `{"a":{"b":1}}`,
		`{"a":null,"x":1.0}`:                   `{"x":1.0,"a":{"b":1}}`,
		`{"a":{"b":2,"c":3,"b":4}, "y" : "z"}`: `{"y" : "z","a":{"c":3,"b":1}}`,
	} {
		if got := With([]byte(value), []byte("1"), "a", "b"); string(got) != want {
			t.Errorf("%s became %s; want %s", value, got, want)
		}
	}
}
