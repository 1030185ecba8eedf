//go:build verify

package compat_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/tools"
)

// severities is where the promise differs from oasdiff's defaults: a reply may
// gain values, and nothing may go, even if it was optional or deprecated.
const severities = `response-property-enum-value-added info
response-optional-property-removed err
response-required-property-removed-with-deprecation err
request-property-removed-with-deprecation err
request-parameter-removed-with-deprecation err
request-property-default-value-changed err
request-parameter-default-value-changed err
api-removed-with-deprecation err
api-path-removed-with-deprecation err
api-operation-id-removed err
`

// apiChange is one of oasdiff's findings.
type apiChange struct{ ID, Operation, Path, Text string }

// apiBreaks compares two OpenAPI documents.
func apiBreaks(t *testing.T, released, current string) []apiChange {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"released.json": released, "current.json": current, "severities.txt": severities} {
		writeFile(t, filepath.Join(dir, name), content)
	}
	cmd := tools.Command(t, "oasdiff", "breaking", "released.json", "current.json", "--severity-levels=severities.txt", "--allow-external-refs=false", "--format=json")
	var changes []apiChange
	must(t, json.Unmarshal([]byte(output(t, dir, cmd)), &changes))
	return changes
}

// A test in test/e2e holds docs/openapi.json to what is served.
func TestRoutesAndFieldsAreKept(t *testing.T) {
	t.Parallel()
	path := snapshot(t, "openapi.json.gz", func(t *testing.T, checkout, path string) {
		var packed strings.Builder
		w := gzip.NewWriter(&packed)
		_, err := io.WriteString(w, readFile(t, checkout, "docs", "openapi.json"))
		must(t, err)
		must(t, w.Close())
		writeFile(t, path, packed.String())
	})
	r, err := gzip.NewReader(strings.NewReader(readFile(t, path)))
	must(t, err)
	released, err := io.ReadAll(r)
	must(t, err)
	for _, change := range apiBreaks(t, string(released), readFile(t, tools.Root(t), "docs", "openapi.json")) {
		t.Errorf("%s %s: %s", change.Operation, change.Path, change.Text)
	}
}

func TestTheRouteCheckFindsBreaks(t *testing.T) {
	t.Parallel()
	const released = `{"openapi":"3.1.0","info":{"title":"API","version":"1"},"paths":{"/v1/things":{"post":{
		"operationId":"make-thing",
		"parameters":[{"name":"force","in":"query","schema":{"type":"boolean"}}],
		"requestBody":{"content":{"application/json":{"schema":{"type":"object","required":["name"],"properties":{
			"name":{"type":"string"},"role":{"type":"string","enum":["admin","viewer"]}}}}}},
		"responses":{"200":{"description":"OK","content":{"application/json":{"schema":{"type":"object","required":["id"],"properties":{
			"id":{"type":"string"},"count":{"type":"integer"},"status":{"type":"string","enum":["active"]}}}}}}}}}}}`
	for _, test := range []struct{ old, new, want string }{
		{`"paths":{`, `"paths":{"/v1/more":{"get":{"responses":{"200":{"description":"OK"}}}},`, ""},
		{`"role":`, `"note":{"type":"string"},"role":`, ""},
		{`"count":`, `"note":{"type":"string"},"count":`, ""},
		{`["active"]`, `["active","paused"]`, ""},
		{`/v1/things`, `/v1/items`, "api-path-removed-without-deprecation"},
		{`"post"`, `"put"`, "api-removed-without-deprecation"},
		{`make-thing`, `create-thing`, "api-operation-id-removed"},
		{`"force"`, `"really"`, "request-parameter-removed"},
		{`"role"`, `"rank"`, "request-property-removed"},
		{`["name"]`, `["name","role"]`, "request-property-became-required"},
		{`"admin",`, ``, "request-property-enum-value-removed"},
		{`"count"`, `"total"`, "response-optional-property-removed"},
		{`"integer"`, `"string"`, "response-property-type-changed"},
		{`"required":["id"],`, ``, "response-property-became-optional"},
	} {
		var found []string
		for _, change := range apiBreaks(t, released, replaced(t, released, test.old, test.new)) {
			found = append(found, change.ID)
		}
		wantBreaks(t, found, splitLines(test.want))
	}
}
