package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

// keyRoute adds the one route that takes an agent's key. It stands beside the
// operations, so that none of them has a way round the token.
func (r *router) keyRoute() {
	const path = "/v1/key"
	r.mux.HandleFunc("GET "+path, r.serveKeyHolder)
	document := r.api.OpenAPI()
	schema := document.Components.Schemas.Schema(reflect.TypeFor[client.KeyHolder](), true, "")
	document.AddOperation(&huma.Operation{
		Method: http.MethodGet, Path: path, OperationID: "get-key-holder", Summary: "Say where the agent's key that is sent as the token works",
		Tags: []string{"grants"},
		Responses: map[string]*huma.Response{
			"200": {Description: "The key's grant", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}},
			"401": {Description: "No grant accepts the key"},
		},
	})
}

func (r *router) serveKeyHolder(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	ctx, cancel := context.WithTimeout(req.Context(), control.RequestTime)
	defer cancel()
	holder, err := r.svc.KeyHolder(ctx, control.Credentials{Token: web.Bearer(req), Base: r.site.Base(req)})
	if err != nil {
		r.writeError(w, req, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, holder) // The client has gone.
}
