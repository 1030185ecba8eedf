package mcp

import (
	"bytes"
	"strings"
	"testing"
)

func TestALoosenedSchemaKeepsWhatARedactionCannotBreak(t *testing.T) {
	loosening := Loosening{Numbers: true, Changes: func(value []byte) bool { return bytes.Contains(value, []byte("@")) }}
	const plain = `{"type":"object","properties":{"format":{"type":"string","nullable":true,"description":"d","enum":["a"]}},"required":["format"],"additionalProperties":false}`
	deep := func(levels int, inner string) string {
		return strings.Repeat(`{"items":`, levels) + inner + strings.Repeat("}", levels)
	}
	for given, want := range map[string]string{
		plain: plain,
		`{"type": "string", "format": "email", "pattern": "a", "maxLength": 3}`: `{"type":"string"}`,
		`{"items":[{"type":"integer","minimum":1},{"type":["number","null"]}]}`: `{"items":[{"type":["integer","string"],"minimum":1},{"type":["number","null","string"]}]}`,
		`{"oneOf":[{"const":"a@b"},true],"anyOf":[false],"not":{},"if":{}}`:     `{"anyOf":[{},true]}`,
		`{"additionalProperties":false,"properties":{"@":{}},"required":["@"]}`: `{"properties":{"@":{}}}`,
		`{"additionalProperties":false,"patternProperties":{"a":{}}}`:           `{}`,
		`{"additionalProperties":{"format":"uri"},"propertyNames":{}}`:          `{"additionalProperties":{}}`,
		`{"$defs":{"a":{"$ref":"#/properties/a/oneOf/0"}},"$ref":"#/$defs/a"}`:  `{"$defs":{"a":{}},"$ref":"#/$defs/a"}`,
		deep(100, "{}"): deep(maxSchemaDepth+1, "{}"),
		`null`:          `null`,
	} {
		list := func(schema string) string {
			return `{"id":1,"result":{"tools":[{"name":"kept","outputSchema":` + given + `}, {"outputSchema": ` + schema + `,"name":"t","inputSchema":{"format":"a"}}]}}`
		}
		reply, err := ParseReply([]byte(list(given)))
		if err != nil {
			t.Fatal(err)
		}
		got, err := reply.LoosenOutputSchemas(&Message{Kind: Request, Method: "tools/list"}, func(tool string) (Loosening, bool) { return loosening, tool == "t" })
		if err != nil || string(got) != list(want) {
			t.Errorf("got  %s, %v\nwant %s", got, err, list(want))
		}
	}
}
