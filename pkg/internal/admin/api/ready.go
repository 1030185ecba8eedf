package api

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/ready"
)

// describeReadiness documents a route that is served beside the API, without a token.
func (r *router) describeReadiness() {
	document := r.api.OpenAPI()
	content := map[string]*huma.MediaType{
		"application/json": {Schema: document.Components.Schemas.Schema(reflect.TypeFor[client.Readiness](), true, "")},
	}
	document.AddOperation(&huma.Operation{
		Method: http.MethodGet, Path: ready.Path, OperationID: "get-readiness", Summary: "Say whether calls can be admitted",
		Tags: []string{"status"}, Security: []map[string][]string{{}},
		Responses: map[string]*huma.Response{
			"200": {Description: "Calls can be admitted", Content: content},
			"503": {Description: "Calls cannot be admitted", Content: content},
		},
	})
}
