package api

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// ServerPath names a server in a route.
type ServerPath struct {
	Server string `path:"server"`
}

func (r *router) serverRoutes() {
	type change struct {
		ServerPath
		Body client.ServerChange
	}
	type removal struct {
		ServerPath
		Force
	}
	route(r, "POST /v1/servers", "create-server", "Register a server",
		func(ctx context.Context, who control.Caller, in *body[client.NewServer]) (client.Server, error) {
			return r.svc.AddServer(ctx, who, in.Body)
		})
	route(r, "GET /v1/servers", "list-servers", "List the servers",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.Server], error) {
			return r.svc.Servers(ctx, who, *in)
		})
	route(r, "GET /v1/declarations", "list-declarations", "List the servers and bundles that serve was given in its flags or file",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.Declaration], error) {
			return r.svc.Declarations(ctx, who, *in)
		})
	route(r, "GET /v1/servers/{server}", "get-server", "Show a server",
		func(ctx context.Context, who control.Caller, in *ServerPath) (client.Server, error) {
			return r.svc.Server(ctx, who, in.Server)
		})
	route(r, "PATCH /v1/servers/{server}", "update-server", "Change a server's address or settings",
		func(ctx context.Context, who control.Caller, in *change) (client.ChangedServer, error) {
			return r.svc.UpdateServer(ctx, who, in.Server, in.Body)
		})
	route(r, "DELETE /v1/servers/{server}", "delete-server", "Remove a server with its policies and grants",
		func(ctx context.Context, who control.Caller, in *removal) (client.Removal, error) {
			return r.svc.RemoveServer(ctx, who, in.Server, in.Force.Force)
		})
}
