package e2e_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

var updateOpenAPI = flag.Bool("update-openapi", false, "write docs/openapi.json from what is served")

type apiSchema struct {
	Ref        string `json:"$ref"`
	Type       json.RawMessage
	Format     string
	Enum       []json.RawMessage
	Required   []string
	Properties map[string]*apiSchema
}

type apiContent struct {
	Content map[string]struct{ Schema *apiSchema }
}

type apiParameter struct {
	Name, In string
	Required bool
	Schema   *apiSchema
}

type apiOperation struct {
	ID          string `json:"operationId"`
	Parameters  []apiParameter
	RequestBody *apiContent
	Responses   map[string]apiContent

	method, path string
}

type apiDocument struct {
	OpenAPI    string
	Paths      map[string]map[string]apiOperation
	Components struct{ Schemas map[string]*apiSchema }

	text []byte
}

func servedAPI(t *testing.T, d *harness.Deployment) apiDocument {
	t.Helper()
	status, _, text := browse(t, d.URL+"/v1/openapi.json")
	var indented bytes.Buffer
	var doc apiDocument
	if status != http.StatusOK || json.Indent(&indented, []byte(strings.TrimSpace(text)), "", " ") != nil || json.Unmarshal([]byte(text), &doc) != nil {
		t.Fatalf("the document came as %d %.200s", status, text)
	}
	doc.text = append(indented.Bytes(), '\n')
	return doc
}

// operations leaves out /readyz, which is for anyone, and /v1/key, which is for agents.
func (doc apiDocument) operations() []apiOperation {
	var all []apiOperation
	for path, methods := range doc.Paths {
		for method, operation := range methods {
			operation.method, operation.path = strings.ToUpper(method), path
			if path != "/readyz" && path != "/v1/key" {
				all = append(all, operation)
			}
		}
	}
	slices.SortFunc(all, func(a, b apiOperation) int { return strings.Compare(a.ID, b.ID) })
	return all
}

func (doc apiDocument) resolve(s *apiSchema) *apiSchema {
	if name, ok := strings.CutPrefix(s.Ref, "#/components/schemas/"); ok {
		return doc.Components.Schemas[name]
	}
	return s
}

// example returns the least JSON that a schema accepts. A text is what words
// has under the field's name, or else "x".
func (doc apiDocument) example(s *apiSchema, field string, words map[string]string) string {
	s = doc.resolve(s)
	switch {
	case len(s.Enum) > 0:
		return string(s.Enum[0])
	case s.Format == "date-time":
		return `"2026-01-01T00:00:00Z"`
	case bytes.Contains(s.Type, []byte("object")):
		var members []string
		for _, name := range s.Required {
			members = append(members, `"`+name+`":`+doc.example(s.Properties[name], name, words))
		}
		return "{" + strings.Join(members, ",") + "}"
	case bytes.Contains(s.Type, []byte("array")):
		return "[]"
	case bytes.Contains(s.Type, []byte("boolean")):
		return "false"
	case !bytes.Contains(s.Type, []byte("string")):
		return "1"
	case words[field] != "":
		return `"` + words[field] + `"`
	}
	return `"x"`
}

func TestTheCommittedOpenAPIDocumentIsTheServedOne(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		doc, path := servedAPI(t, d), filepath.Join(tools.Root(t), "docs", "openapi.json")
		if *updateOpenAPI {
			if err := os.WriteFile(path, doc.text, 0o600); err != nil {
				t.Fatal(err)
			}
			return
		}
		committed, _ := os.ReadFile(path)
		if diff := cmp.Diff(strings.ReplaceAll(string(committed), "\r\n", "\n"), string(doc.text)); diff != "" || !strings.HasPrefix(doc.OpenAPI, "3.1") {
			t.Errorf("run `go test ./test/e2e -run OpenAPI -update-openapi` (-committed +served):\n%.3000s", diff)
		}
	})
}

func TestEveryListIsPaged(t *testing.T) {
	t.Parallel()
	doc := servedAPI(t, harness.Serve(t))
	for _, operation := range doc.operations() {
		answer, ok := operation.Responses["200"].Content["application/json"]
		if !ok {
			continue
		}
		schema := doc.resolve(answer.Schema)
		isList := strings.HasPrefix(operation.ID, "list-") || schema.Properties["items"] != nil || bytes.Contains(schema.Type, []byte("array"))
		takesCursor := slices.ContainsFunc(operation.Parameters, func(p apiParameter) bool { return p.Name == "cursor" })
		if isList && (!takesCursor || schema.Properties["next"] == nil) {
			t.Errorf("%s is a list without a cursor", operation.ID)
		}
	}
}
