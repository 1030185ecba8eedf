package api

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// PolicyPath names a policy in a route.
type PolicyPath struct {
	ServerPath
	Policy string `path:"policy"`
}

func (r *router) policyRoutes() {
	type push struct {
		PolicyPath
		Body client.PolicyPush
	}
	type rollback struct {
		PolicyPath
		Body client.PolicyRollback
	}
	type removal struct {
		PolicyPath
		client.PolicyRemoval
	}
	route(r, "PUT /v1/servers/{server}/policies/{policy}", "push-policy", "Create a policy, or make a new version live",
		func(ctx context.Context, who control.Caller, in *push) (client.PushedPolicy, error) {
			return r.svc.PushPolicy(ctx, who, in.Server, in.Policy, in.Body)
		})
	route(r, "POST /v1/servers/{server}/policies/{policy}/rollback", "rollback-policy", "Make a copy of an earlier version live",
		func(ctx context.Context, who control.Caller, in *rollback) (client.PushedPolicy, error) {
			return r.svc.RollbackPolicy(ctx, who, in.Server, in.Policy, in.Body)
		})
	route(r, "DELETE /v1/servers/{server}/policies/{policy}", "delete-policy", "Remove a policy with its history",
		func(ctx context.Context, who control.Caller, in *removal) (client.Removal, error) {
			return r.svc.DeletePolicy(ctx, who, in.Server, in.Policy, in.PolicyRemoval)
		})
	r.policyReadRoutes()
}

func (r *router) policyReadRoutes() {
	type listing struct {
		ServerPath
		control.Paging
		Check bool `query:"check" doc:"Also reads each policy's stored content, and says which are damaged"`
	}
	type version struct {
		PolicyPath
		Version int `query:"version" minimum:"0" doc:"By default, the live one"`
	}
	type replay struct {
		ServerPath
		Body client.ReplayRequest
	}
	type learning struct {
		ServerPath
		Body client.LearnRequest
	}
	type history struct {
		PolicyPath
		control.Paging
	}
	route(r, "POST /v1/servers/{server}/replay", "replay-policy", "Show what a draft would have decided on recorded calls",
		func(ctx context.Context, who control.Caller, in *replay) (client.Replay, error) {
			return r.svc.ReplayPolicy(ctx, who, in.Server, in.Body)
		})
	route(r, "POST /v1/servers/{server}/learn", "learn-policy", "Draft the least privilege that recorded calls needed",
		func(ctx context.Context, who control.Caller, in *learning) (client.LearntPolicy, error) {
			return r.svc.LearnPolicy(ctx, who, in.Server, in.Body)
		})
	route(r, "GET /v1/servers/{server}/policies", "list-policies", "List a server's policies",
		func(ctx context.Context, who control.Caller, in *listing) (client.Page[client.Policy], error) {
			if in.Check {
				return r.svc.CheckedPolicies(ctx, who, in.Server, in.Paging)
			}
			return r.svc.Policies(ctx, who, in.Server, in.Paging)
		})
	route(r, "GET /v1/servers/{server}/policies/{policy}", "get-policy", "Show a version of a policy",
		func(ctx context.Context, who control.Caller, in *version) (client.PolicyDetail, error) {
			return r.svc.Policy(ctx, who, in.Server, in.Policy, in.Version)
		})
	route(r, "GET /v1/servers/{server}/policies/{policy}/versions", "list-policy-versions", "List a policy's versions, the newest first",
		func(ctx context.Context, who control.Caller, in *history) (client.Page[client.Policy], error) {
			return r.svc.PolicyHistory(ctx, who, in.Server, in.Policy, in.Paging)
		})
}
