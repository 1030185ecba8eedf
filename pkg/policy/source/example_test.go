package source_test

import (
	"errors"
	"fmt"
	"testing/fstest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// Parse reads JSON or YAML, and gives the canonical JSON that policy.Compile takes.
func ExampleParse() {
	file, err := source.Parse([]byte(`
version: 1
default: deny
tools:
  search: {rate_limit: 10/minute}
`), source.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(string(file.JSON))
	// Output: {"version":"1","default":"deny","tools":{"search":{"rate_limit":{"max":10,"window":"minute"}}}}
}

// Included files may come from anywhere. Their rules only restrict.
func ExampleParse_include() {
	files := fstest.MapFS{"base.yaml": {Data: []byte(`hide: ["delete_*"]`)}}
	file, err := source.Parse([]byte(`{"version": "1", "default": "allow", "include": ["base.yaml"]}`), source.Options{Include: files.ReadFile})
	if err != nil {
		panic(err)
	}
	for _, tool := range []string{"read_note", "delete_note"} {
		fmt.Println(tool, file.Policy.Evaluate(policy.Request{Name: tool}, time.Now()).Effect)
	}
	// Output:
	// read_note allow
	// delete_note deny
}

// Every mistake is reported at once, each with its place.
func ExampleDiagnostics() {
	_, err := source.Parse([]byte("version: 1\ndefault: alow\ntols: {}\n"), source.Options{Name: "policy.yaml"})
	mistakes, _ := errors.AsType[source.Diagnostics](err)
	for _, mistake := range mistakes {
		fmt.Println(mistake)
	}
	// Output:
	// policy.yaml:2:10: "default" cannot be "alow"; did you mean "allow"?
	// policy.yaml:3:1: unknown key "tols" in the policy; did you mean "tools"?
}
