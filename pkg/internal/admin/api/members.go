package api

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// MemberPath names a member in a route.
type MemberPath struct {
	Member string `path:"member"`
}

func (r *router) memberRoutes() {
	type change struct {
		MemberPath
		Body client.MemberChange
	}
	route(r, "POST /v1/members", "create-member", "Add a member",
		func(ctx context.Context, who control.Caller, in *body[client.NewMember]) (client.MemberToken, error) {
			return r.svc.AddMember(ctx, who, in.Body)
		})
	route(r, "GET /v1/members", "list-members", "List the members",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.Member], error) {
			return r.svc.Members(ctx, who, *in)
		})
	route(r, "PATCH /v1/members/{member}", "update-member", "Change a member's role or address",
		func(ctx context.Context, who control.Caller, in *change) (client.Member, error) {
			return r.svc.UpdateMember(ctx, who, in.Member, in.Body)
		})
	route(r, "POST /v1/members/{member}/rotate", "rotate-member", "Replace a member's token",
		func(ctx context.Context, who control.Caller, in *MemberPath) (client.MemberToken, error) {
			return r.svc.RotateMember(ctx, who, in.Member)
		})
	route(r, "DELETE /v1/members/{member}", "delete-member", "Remove a member",
		func(ctx context.Context, who control.Caller, in *MemberPath) (client.Removal, error) {
			return r.svc.RemoveMember(ctx, who, in.Member)
		})
}
