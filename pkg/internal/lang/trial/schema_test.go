package trial_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

func loadSchema(t *testing.T) *jsonschema.Resolved {
	t.Helper()
	var schema jsonschema.Schema
	text, err := os.ReadFile(filepath.Join(root, "policies", "policy.schema.json"))
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func TestSchemaHasTheParsersWords(t *testing.T) {
	schema := loadSchema(t).Schema()
	objects := maps.Clone(schema.Defs)
	objects["policy"] = schema
	for name, object := range objects {
		if got, want := slices.Sorted(maps.Keys(object.Properties)), slices.Sorted(slices.Values(rules.Keys(name))); !slices.Equal(got, want) {
			t.Errorf("%s has the keys %v in the schema and %v in the parser", name, got, want)
		}
	}
	for property, want := range map[*jsonschema.Schema][]string{
		objects["condition"].Properties["op"]: rules.Operators(),
		objects["detector"]:                   detect.Names(),
		objects["limit"].Properties["scope"]:  rules.Scopes(),
	} {
		if !slices.EqualFunc(property.Enum, want, func(a any, b string) bool { return a == b }) {
			t.Errorf("the schema has %v and the parser %v", property.Enum, want)
		}
	}
}

// The parser also takes looser spellings, so the schema must agree with it on
// each document as written or, where the parser respells it, as respelt.
func TestSchemaAndParserAgree(t *testing.T) {
	schema := loadSchema(t)
	valid := func(text []byte) bool {
		var document any
		return json.Unmarshal(text, &document) == nil && schema.Validate(document) == nil
	}
	for _, pair := range readyPolicies(t) {
		if text, _ := os.ReadFile(pair.Policy); !valid(text) {
			t.Errorf("the schema refuses %s", pair.Policy)
		}
	}
	holes := []string{
		`"mode":?`, `"hide":?`, `"record":?`, `"description":?`, `"prompts":{"deny":?}`, `"tools":{"t":?}`, `"tools":{"t":{"action":?}}`,
		`"all_tools":{"action":?}`, `"all_tools":{"rate_limit":?}`, `"all_tools":{"require":[{"conditions":?}]}`, `"include":[{"name":"a","hide":?}]`,
		`"all_tools":{"limits":[{"counter":"c","max":1,"window":?}]}`, `"all_tools":{"limits":[{"counter":"c","window":1,"max":?}]}`,
		`"results":?`, `"results":{"redact":?}`, `"results":{"block":[?]}`, `"tools":{"t":{"results":{"max_bytes":?}}}`,
		`"results":{"redact":[{"name":?,"regex":"a"}]}`, `"results":{"redact":[{"name":"a","regex":?}]}`,
	}
	for _, key := range []string{"scope", "increment", "increment_from", "per", "conditions"} {
		holes = append(holes, `"all_tools":{"limits":[{"counter":"c","window":1,"max":1,"`+key+`":?}]}`)
	}
	for _, op := range rules.Operators() {
		holes = append(holes, `"all_tools":{"deny_if":[{"conditions":[{"path":"args.a","op":"`+op+`","value":?}]}]}`,
			`"all_tools":{"deny_if":[{"conditions":[{"path":"args","op":"`+op+`","value":?}]}]}`)
	}
	for _, hole := range holes {
		for value := range strings.FieldsSeq(`null true 0 60 -1 1.5 "shadow" "deny" "week" "server" "card" "args.a" [] ["args.a"] [1] [{}] {} {"a":1}`) {
			text := []byte(`{"version":"1","default":"deny",` + strings.Replace(hole, "?", value, 1) + `}`)
			if file, err := source.Parse(text, source.Options{}); err != nil && valid(text) {
				t.Errorf("only the schema accepts %s: %v", text, err)
			} else if err == nil && !valid(file.JSON) {
				t.Errorf("only the parser accepts %s", file.JSON)
			}
		}
	}
}
