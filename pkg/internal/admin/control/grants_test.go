package control_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestAGrantFromItsKeyToItsEnd(t *testing.T) {
	s := newShop(t)
	ctx, who, id := s.ctx, s.Operator, s.grant.ID
	admintest.Equal(t, "the URL", s.grant.URL, admintest.Base+"/mcp/shop")
	admintest.Refused(t, admintest.Err(s.CreateGrant(ctx, who, client.NewGrant{Server: "shop", Label: "bot"})), problem.Conflict, "already")

	rotated := admintest.Must(s.RotateGrant(ctx, who, id, client.Rotation{OverlapMs: 1000}))(t)
	stored := admintest.Must(s.Directory().Grant(ctx, s.tenant.ID, id))(t)
	admintest.Equal(t, "the hashes of both keys", []string{stored.KeyHash, stored.OldKeyHash}, []string{secret.Hash(rotated.Key), secret.Hash(s.grant.Key)})
	admintest.Equal(t, "the end of the old key", rotated.OldKeyUntil, s.Now().Add(time.Second))

	admintest.Equal(t, "resets", admintest.Must(s.ResetGrant(ctx, who, id))(t).Resets, 1)
	admintest.Must(s.UpdateGrant(ctx, who, id, client.GrantChange{ExpiresInMs: 1000}))(t)
	s.Advance(time.Second)
	admintest.Equal(t, "at its expiry", s.grantStatus(), "expired")
	admintest.Must(s.UpdateGrant(ctx, who, id, client.GrantChange{NeverExpires: true, Disabled: new(true)}))(t)
	admintest.Equal(t, "switched off", s.grantStatus(), "disabled")

	for range 2 {
		admintest.Equal(t, "revoked", admintest.Must(s.RevokeGrant(ctx, who, id))(t).Status, "revoked")
	}
	admintest.Refused(t, admintest.Err(s.UpdateGrant(ctx, who, id, client.GrantChange{Disabled: new(false)})), problem.Conflict, "which is final")
}

func TestGrantLimitsComeFromTheLivePolicy(t *testing.T) {
	s := newShop(t)
	admintest.Must(s.push("main", `{"version":"1","default":"deny","tools":{"a":{"rate_limit":"1/day"},"b":{"rate_limit":"2/day"},"c":{"rate_limit":"3/day"}}}`, nil))(t)
	left := walk(t, func(p control.Paging) (client.Page[client.Limit], error) {
		return s.GrantLimits(s.ctx, s.Operator, s.grant.ID, p)
	},
		func(l client.Limit) string { return l.Left })
	admintest.Equal(t, "what is left", left, []string{"1", "2", "3"})
}

func TestAnApprovalIsDecidedInTheDecidersName(t *testing.T) {
	s := newShop(t)
	approver := s.As(s.TokenFor(account.Approver))
	first, second := s.ask(`{"id":1}`), s.ask(`{"id":2}`)
	admintest.Equal(t, "who approved", admintest.Must(s.Approve(s.ctx, approver, first, client.ApprovalVerdict{}))(t).DecidedBy, "approver")
	admintest.Equal(t, "the entry", s.newestChange().Detail, "shop, bot: delete_customer")
	pending := admintest.Must(s.Approvals(s.ctx, approver, control.ApprovalQuery{Status: "pending"}))(t).Items
	if len(pending) != 1 || pending[0].ID != second {
		t.Errorf("pending are %+v", pending)
	}
	admintest.Equal(t, "the reason", admintest.Must(s.Deny(s.ctx, approver, second, client.ApprovalVerdict{Reason: "not today"}))(t).Reason, "not today")
	admintest.Refused(t, admintest.Err(s.Approve(s.ctx, approver, second, client.ApprovalVerdict{})), problem.Conflict, "denied")
}

func TestANotificationChannelShowsItsSecretOnce(t *testing.T) {
	s := newShop(t)
	var received atomic.Int64
	receiver := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received.Add(1) }))
	set := admintest.Must(s.SetNotificationChannel(s.ctx, s.Operator, "webhook", client.NotificationChange{URL: receiver + "/" + sentinel}))(t)
	if set.Secret == "" {
		t.Errorf("the channel is %+v", set)
	}
	listed := func() []client.NotificationChannel {
		return admintest.Must(s.NotificationChannels(s.ctx, s.Operator, control.Paging{}))(t).Items
	}
	admintest.Equal(t, "the channels", listed(), []client.NotificationChannel{{Channel: "webhook", Origin: receiver, Edition: set.Edition}})
	admintest.Must(s.TestNotificationChannel(s.ctx, s.Operator, "webhook"))(t)
	admintest.Equal(t, "the notifications received", received.Load(), 1)
	admintest.Must(s.RemoveNotificationChannel(s.ctx, s.Operator, "webhook"))(t)
	admintest.Equal(t, "the channels left", listed(), nil)
}
