package api

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// BundlePath names a bundle in a route.
type BundlePath struct {
	Bundle string `path:"bundle"`
}

func (r *router) bundleRoutes() {
	type change struct {
		BundlePath
		Body client.BundleChange
	}
	type removal struct {
		BundlePath
		Force
	}
	route(r, "POST /v1/bundles", "create-bundle", "Make a bundle of servers",
		func(ctx context.Context, who control.Caller, in *body[client.NewBundle]) (client.Bundle, error) {
			return r.svc.CreateBundle(ctx, who, in.Body)
		})
	route(r, "GET /v1/bundles", "list-bundles", "List the bundles",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.Bundle], error) {
			return r.svc.Bundles(ctx, who, *in)
		})
	route(r, "GET /v1/bundles/{bundle}", "get-bundle", "Show a bundle",
		func(ctx context.Context, who control.Caller, in *BundlePath) (client.Bundle, error) {
			return r.svc.Bundle(ctx, who, in.Bundle)
		})
	route(r, "PATCH /v1/bundles/{bundle}", "update-bundle", "Change a bundle's servers or policy",
		func(ctx context.Context, who control.Caller, in *change) (client.ChangedBundle, error) {
			return r.svc.UpdateBundle(ctx, who, in.Bundle, in.Body)
		})
	route(r, "DELETE /v1/bundles/{bundle}", "delete-bundle", "Remove a bundle with its own policies and its grants",
		func(ctx context.Context, who control.Caller, in *removal) (client.Removal, error) {
			return r.svc.RemoveBundle(ctx, who, in.Bundle, in.Force.Force)
		})
}
