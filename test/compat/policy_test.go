package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// policyPlace says how to write a small policy round one kind of object.
type policyPlace struct {
	// around is a policy with %s where the object stands.
	around string
	// bases are objects, of which one must be valid with any further member.
	bases []string
}

// policyPlaces has a place for each object of policy.schema.json.
func policyPlaces() map[string]policyPlace {
	inPolicy := func(member string) string { return `{"version":"1","default":"deny",` + member + `}` }
	inRule := func(member string) string { return inPolicy(`"all_tools":{` + member + `}`) }
	inCondition := func(condition string) string { return inRule(`"deny_if":[{"conditions":[` + condition + `]}]`) }
	conditions := []string{`{}`, `{"marked":"a"}`, `{"path":"args.a","op":"eq"}`, `{"path":"args.a","op":"in"}`, `{"op":"exists"}`}
	for _, value := range []string{`1`, `"/a"`, `"a.example"`, `["a"]`, `true`, `"secret"`} {
		conditions = append(conditions, `{"path":"args.a","op":"eq","value":`+value+`}`)
	}
	return map[string]policyPlace{
		"policy":      {`%s`, []string{`{"version":"1","default":"deny"}`}},
		"included":    {inPolicy(`"include":[%s]`), []string{`{"name":"a"}`}},
		"access":      {inPolicy(`"prompts":%s`), []string{`{}`}},
		"rule":        {inPolicy(`"tools":{"*":%s}`), []string{`{}`}},
		"rate":        {inRule(`"rate_limit":%s`), []string{`{"max":1,"window":1}`}},
		"limit":       {inRule(`"limits":[%s]`), []string{`{"counter":"c","max":1,"window":1}`}},
		"predicate":   {inRule(`"deny_if":[%s]`), []string{`{"conditions":[]}`}},
		"condition":   {inCondition(`%s`), conditions},
		"during":      {inCondition(`{"during":%s}`), []string{`{"days":"mon"}`}},
		"mark":        {inRule(`"mark":[%s]`), []string{`{"name":"a","for":"1h"}`}},
		"unmark":      {inRule(`"unmark":[%s]`), []string{`{"name":"a"}`}},
		"access_rule": {inPolicy(`"prompts":{"rules":{"a":%s}}`), []string{`{}`}},
		"results":     {inPolicy(`"results":%s`), []string{`{}`}},
		"pattern":     {inPolicy(`"results":{"redact":[%s]}`), []string{`{"name":"a","regex":"a"}`}},
	}
}

// policies returns a policy for each base and value, with the value under key.
func (p policyPlace) policies(t *testing.T, key string, values []string) []string {
	t.Helper()
	var policies []string
	for _, value := range values {
		for _, base := range p.bases {
			var object map[string]json.RawMessage
			must(t, json.Unmarshal([]byte(base), &object))
			object[key] = json.RawMessage(value)
			text, err := json.Marshal(object)
			must(t, err)
			policies = append(policies, fmt.Sprintf(p.around, text))
		}
	}
	return policies
}

// enumerated returns, as JSON, the values that a key's schema lists.
func enumerated(t *testing.T, root, s *jsonschema.Schema) []string {
	t.Helper()
	var values []string
	for _, value := range s.Enum {
		text, err := json.Marshal(value)
		must(t, err)
		values = append(values, string(text))
	}
	for _, choice := range s.AnyOf {
		values = append(values, enumerated(t, root, choice)...)
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
		values = append(values, enumerated(t, root, root.Defs[name])...)
	}
	return values
}

// describePolicies gives, for each key and each enumerated value in a checkout's
// schema, its name, a tab, and a small policy that uses it.
func describePolicies(t *testing.T, checkout string) []string {
	t.Helper()
	var schema jsonschema.Schema
	must(t, json.Unmarshal([]byte(readFile(t, checkout, "policies", "policy.schema.json")), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	valid := func(policy string) bool {
		var document any
		return json.Unmarshal([]byte(policy), &document) == nil && resolved.Validate(document) == nil && parsePolicy(policy) == nil
	}
	var samples []string
	add := func(name string, candidates []string) {
		i := slices.IndexFunc(candidates, valid)
		if i < 0 {
			t.Fatalf("no policy could be written for %s: it is broken, or policyPlaces needs a place or a base for it", name)
		}
		samples = append(samples, name+"\t"+candidates[i])
	}
	anyKind := []string{
		`"args.a"`, `1`, `true`, `"1/day"`, `{}`, `[]`, `[{"path":"args.a","op":"exists"}]`, `"deny"`, `"shadow"`,
		`"1h"`, `"mon"`, `"09:00-18:00"`, `"2026-06-01"`, `"UTC"`, `{"days":"mon"}`,
	}
	objects := maps.Clone(schema.Defs)
	objects["policy"] = &schema
	for name, object := range objects {
		place := policyPlaces()[name]
		for key, property := range object.Properties {
			values := enumerated(t, &schema, property)
			add(name+"."+key, place.policies(t, key, slices.Concat(anyKind, values)))
			for _, value := range values {
				add(name+"."+key+"="+value, place.policies(t, key, []string{value}))
			}
		}
	}
	return samples
}

func parsePolicy(text string) error {
	_, err := source.Parse([]byte(text), source.Options{Include: func(string) ([]byte, error) { return []byte(`{"hide":"a"}`), nil }})
	return err
}

// refusedPolicies returns, by name, why this checkout's reader refuses a sample.
func refusedPolicies(samples []string) map[string]error {
	refused := map[string]error{}
	for _, sample := range samples {
		name, policy, _ := strings.Cut(sample, "\t")
		if err := parsePolicy(policy); err != nil {
			refused[name] = err
		}
	}
	return refused
}

func TestPolicyKeysAndValuesAreKept(t *testing.T) {
	t.Parallel()
	refused := refusedPolicies(snapshotLines(t, "policies.txt", describePolicies))
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		t.Errorf("a released policy with %s is refused: %v", name, refused[name])
	}
}

// The next release's snapshot is made this way, and fails on a key that the reader does not take.
func TestEveryKeyOfTodaysSchemaHasASample(t *testing.T) {
	t.Parallel()
	today, released := describePolicies(t, "../.."), splitLines(readFile(t, "released", "policies.txt"))
	if len(today) < len(released) {
		t.Errorf("the schema has %d keys and values, and the released one had %d", len(today), len(released))
	}
}

// Each case makes up a release that had a word which this checkout lacks.
func TestThePolicyCheckFindsBreaks(t *testing.T) {
	t.Parallel()
	released := readFile(t, "released", "policies.txt")
	for word, want := range map[string][]string{
		`"increment_from"`: {"limit.increment_from"},
		`"if_absent"`:      {"condition.if_absent"},
		`"host_not_in"`:    {`condition.op="gone"`},
		`"week"`:           {`limit.window="gone"`, `rate.window="gone"`},
	} {
		samples := splitLines(strings.ReplaceAll(released, word, `"gone"`))
		wantBreaks(t, slices.Collect(maps.Keys(refusedPolicies(samples))), want)
	}
}
