package api

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// GrantPath names a grant in a route.
type GrantPath struct {
	Grant string `path:"grant" doc:"The grant's id"`
}

type grantBody[T any] struct {
	GrantPath
	Body T
}

func (r *router) grantRoutes() {
	type listing struct {
		control.Paging
		Server string `query:"server" doc:"Lists only this server's grants"`
	}
	type limits struct {
		GrantPath
		control.Paging
		Per []string `query:"per,explode" maxItems:"16" doc:"Chooses a count of each limit with as many per paths: a value for each path, in order. It takes a policy manager."`
	}
	route(r, "POST /v1/grants", "create-grant", "Give an agent a key",
		func(ctx context.Context, who control.Caller, in *body[client.NewGrant]) (client.GrantKey, error) {
			return r.svc.CreateGrant(ctx, who, in.Body)
		})
	route(r, "GET /v1/grants", "list-grants", "List the grants",
		func(ctx context.Context, who control.Caller, in *listing) (client.Page[client.Grant], error) {
			return r.svc.Grants(ctx, who, in.Server, in.Paging)
		})
	route(r, "GET /v1/grants/{grant}", "get-grant", "Show a grant",
		func(ctx context.Context, who control.Caller, in *GrantPath) (client.Grant, error) {
			return r.svc.Grant(ctx, who, in.Grant)
		})
	route(r, "GET /v1/grants/{grant}/limits", "list-grant-limits", "Show what a grant has used and has left",
		func(ctx context.Context, who control.Caller, in *limits) (client.Page[client.Limit], error) {
			return r.svc.GrantLimits(ctx, who, in.Grant, in.Paging, in.Per...)
		})
	r.grantChangeRoutes()
	r.grantMarkRoutes()
	r.keyRoute()
}

func (r *router) grantChangeRoutes() {
	type ending struct {
		GrantPath
		Alias string `query:"alias" doc:"For a bundle's grant: ends only the exception for this server"`
	}
	route(r, "PATCH /v1/grants/{grant}", "update-grant", "Disable or enable a grant, or move its expiry",
		func(ctx context.Context, who control.Caller, in *grantBody[client.GrantChange]) (client.Grant, error) {
			return r.svc.UpdateGrant(ctx, who, in.Grant, in.Body)
		})
	route(r, "PUT /v1/grants/{grant}/policy", "attach-policy", "Give a grant another policy",
		func(ctx context.Context, who control.Caller, in *grantBody[client.Attachment]) (client.Grant, error) {
			if in.Body.KeepException {
				return r.svc.SetStandingPolicy(ctx, who, in.Grant, in.Body.Policy)
			}
			return r.svc.AttachPolicy(ctx, who, in.Grant, in.Body.Policy)
		})
	route(r, "POST /v1/grants/{grant}/exceptions", "make-exception", "Put a grant under another policy for a time",
		func(ctx context.Context, who control.Caller, in *grantBody[client.NewException]) (client.Grant, error) {
			return r.svc.MakeException(ctx, who, in.Grant, in.Body)
		})
	route(r, "DELETE /v1/grants/{grant}/exceptions", "end-exceptions", "End a grant's exceptions early",
		func(ctx context.Context, who control.Caller, in *ending) (client.Grant, error) {
			return r.svc.EndExceptions(ctx, who, in.Grant, in.Alias)
		})
	route(r, "POST /v1/grants/{grant}/rotate", "rotate-grant", "Give a grant a new key",
		func(ctx context.Context, who control.Caller, in *grantBody[client.Rotation]) (client.GrantKey, error) {
			return r.svc.RotateGrant(ctx, who, in.Grant, in.Body)
		})
	route(r, "POST /v1/grants/{grant}/revoke", "revoke-grant", "End a grant for good",
		func(ctx context.Context, who control.Caller, in *GrantPath) (client.Grant, error) {
			return r.svc.RevokeGrant(ctx, who, in.Grant)
		})
	route(r, "POST /v1/grants/{grant}/reset", "reset-grant", "Start a grant's own counters and marks afresh",
		func(ctx context.Context, who control.Caller, in *GrantPath) (client.Grant, error) {
			return r.svc.ResetGrant(ctx, who, in.Grant)
		})
}

func (r *router) grantMarkRoutes() {
	type marks struct {
		GrantPath
		control.Paging
		Per []string `query:"per,explode" maxItems:"16" doc:"Chooses one of each mark with as many per paths: a value for each path, in order. It takes a policy manager."`
	}
	route(r, "GET /v1/grants/{grant}/marks", "list-grant-marks", "Show the marks that a grant's policies set or read",
		func(ctx context.Context, who control.Caller, in *marks) (client.Page[client.Mark], error) {
			return r.svc.GrantMarks(ctx, who, in.Grant, in.Paging, in.Per...)
		})
	route(r, "POST /v1/grants/{grant}/unmark", "unmark-grant", "Clear one of a grant's marks, for all who share it",
		func(ctx context.Context, who control.Caller, in *grantBody[client.Unmarking]) (client.Unmarked, error) {
			return r.svc.Unmark(ctx, who, in.Grant, in.Body)
		})
}
