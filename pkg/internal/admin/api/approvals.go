package api

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// ApprovalPath names an approval in a route.
type ApprovalPath struct {
	Approval string `path:"approval"`
}

// approvalVerdict is the input of deciding, whose body may be left out.
type approvalVerdict struct {
	ApprovalPath
	Body *client.ApprovalVerdict
}

func (in *approvalVerdict) verdict() client.ApprovalVerdict {
	if in.Body == nil {
		return client.ApprovalVerdict{}
	}
	return *in.Body
}

func (r *router) approvalRoutes() {
	route(r, "GET /v1/approvals", "list-approvals", "List approvals, newest first",
		func(ctx context.Context, who control.Caller, in *control.ApprovalQuery) (client.Page[client.Approval], error) {
			return r.svc.Approvals(ctx, who, *in)
		})
	route(r, "GET /v1/approvals/{approval}", "get-approval", "Show an approval with its arguments",
		func(ctx context.Context, who control.Caller, in *ApprovalPath) (client.ApprovalDetail, error) {
			return r.svc.Approval(ctx, who, in.Approval)
		})
	route(r, "POST /v1/approvals/{approval}/approve", "approve", "Let an approval's call through, once",
		func(ctx context.Context, who control.Caller, in *approvalVerdict) (client.Approval, error) {
			return r.svc.Approve(ctx, who, in.Approval, in.verdict())
		})
	route(r, "POST /v1/approvals/{approval}/deny", "deny", "Refuse an approval's call",
		func(ctx context.Context, who control.Caller, in *approvalVerdict) (client.Approval, error) {
			return r.svc.Deny(ctx, who, in.Approval, in.verdict())
		})
	r.notificationRoutes()
}

// ChannelPath names a notification channel in a route.
type ChannelPath struct {
	Channel string `path:"channel" doc:"webhook or slack"`
}

func (r *router) notificationRoutes() {
	type channelChange struct {
		ChannelPath
		Body client.NotificationChange
	}
	route(r, "GET /v1/notifications", "list-notification-channels", "List where notifications go",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.NotificationChannel], error) {
			return r.svc.NotificationChannels(ctx, who, *in)
		})
	route(r, "PATCH /v1/notifications/{channel}", "set-notification-channel", "Create or change a channel",
		func(ctx context.Context, who control.Caller, in *channelChange) (client.NotificationChannel, error) {
			return r.svc.SetNotificationChannel(ctx, who, in.Channel, in.Body)
		})
	route(r, "POST /v1/notifications/{channel}/test", "test-notification-channel", "Send a test event",
		func(ctx context.Context, who control.Caller, in *ChannelPath) (client.NotificationTest, error) {
			return r.svc.TestNotificationChannel(ctx, who, in.Channel)
		})
	route(r, "DELETE /v1/notifications/{channel}", "delete-notification-channel", "Remove a channel",
		func(ctx context.Context, who control.Caller, in *ChannelPath) (client.Removal, error) {
			return r.svc.RemoveNotificationChannel(ctx, who, in.Channel)
		})
}
