package scan

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

const twoTools = `[{"name":"café"},{"name":"b","description":"cut \ud83d"}]`

func TestReadAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoTools)
	if err != nil {
		t.Fatal(err)
	}
	response := `{"jsonrpc":"2.0","id":2,"result":{"tools":` + twoTools + `}}`
	for name, text := range map[string]string{
		"array": twoTools, "result": `{"nextCursor":null,"tools":` + twoTools + `}`, "response": response,
		"stream": "event: message\r\ndata: " + response + "\r\n\r\n",
		"mark":   "\ufeff" + twoTools, "UTF-16": utf16, "Windows-1252": strings.ReplaceAll(twoTools, "é", "\xe9"),
		"a damaged comment": "// \xe9\n" + twoTools, "UTF-16, no mark": utf16[2:],
		"a mark that lies": "\ufeff" + strings.ReplaceAll(twoTools, "é", "\xe9"),
		"comments":         "// mine\n{\"tools\":" + twoTools + ",} // end",
	} {
		if tools, err := Read(strings.NewReader(text)); err != nil || names(tools) != "café b" {
			t.Errorf("%s: got %q, %v", name, names(tools), err)
		}
	}
}

func TestReadRefusesOtherFiles(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "it is empty",
		"\x00\x00\x01":                     "not a text file",
		"[\n{name}]":                       "line 2",
		`{"version":"1","tools":{"a":{}}}`: "an array of tools",
		`{"tools":[],"nextCursor":"2"}`:    "one page of a longer",
		`null`:                             "an array of tools",
		`{"id":1,"error":{"code":1}}`:      "holds an error",
		`[{"name":"a"},"b"]`:               "entry 2 is not a tool",
		`[{"name":"a","name":"b"}]`:        "duplicate",
		strings.Repeat("[", 1<<20):         "not JSON",
		strings.Repeat(" ", MaxBytes+1):    "8 MiB",
	} {
		if _, err := Read(strings.NewReader(text)); !problem.Invalid.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}
