package control_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestAuthenticate(t *testing.T) {
	s := newShop(t)
	admin := s.AddTenant("acme")
	identity := func(token, tenant string) (client.Identity, error) {
		who, err := s.Authenticate(s.ctx, control.Credentials{Token: token, Tenant: tenant})
		return who.Identity(), err
	}
	admintest.Equal(t, "a member", admintest.Must(identity(admin, ""))(t), client.Identity{Tenant: "acme", Name: "admin", Role: "admin"})
	admintest.Equal(t, "the operator", admintest.Must(identity(s.Token(), "acme"))(t), client.Identity{Tenant: "acme", Name: "operator", Role: "admin", Operator: true})
	admintest.Refused(t, admintest.Err(identity("", "")), problem.Unauthenticated, "no token was sent")
	admintest.Refused(t, admintest.Err(identity("wrong", "")), problem.Unauthenticated, "not valid")
	admintest.Refused(t, admintest.Err(identity(s.grant.Key, "")), problem.Unauthenticated, "agent's key")
	admintest.Refused(t, admintest.Err(identity(admin, "default")), problem.Forbidden, "can act on no other")
	admintest.Refused(t, admintest.Err(identity(s.Token(), "absent")), problem.NotFound, "no tenant")

	admintest.Equal(t, "the status", admintest.Must(s.SuspendTenant(s.ctx, s.Operator, "acme", true))(t).Status, "suspended")
	admintest.Refused(t, admintest.Err(identity(admin, "")), problem.Forbidden, "suspended")
	admintest.Must(s.SuspendTenant(s.ctx, s.Operator, "acme", false))(t)
	renewed := admintest.Must(s.RotateMember(s.ctx, s.As(admin), "admin"))(t).Token
	admintest.Refused(t, admintest.Err(identity(admin, "")), problem.Unauthenticated, "not valid")

	s.As(renewed)
	admintest.Equal(t, "the removal", admintest.Must(s.DeleteTenant(s.ctx, s.Operator, "acme", false))(t).Done, true)
	s.AddTenant("acme")
	admintest.Refused(t, admintest.Err(identity(renewed, "")), problem.Unauthenticated, "not valid")
}

func TestAProofOfNamesAndIDsAloneIsNobody(t *testing.T) {
	t.Parallel()
	f := admintest.New(t, nil)
	for _, who := range []control.Caller{f.Operator, f.As(f.TokenFor(account.Viewer))} {
		proof := admintest.Must(f.Control.Proof(t.Context(), who))(t)
		admintest.Equal(t, "whom the proof stands for", admintest.Must(f.Control.Recognize(t.Context(), proof, ""))(t).Identity(), who.Identity())
		for _, proof.Token = range []string{"", secret.Hash(""), secret.Hash(secret.Hash(""))} {
			admintest.Refused(t, admintest.Err(f.Control.Recognize(t.Context(), proof, "")), problem.Unauthenticated, "")
		}
	}
	admintest.Refused(t, admintest.Err(f.Control.Recognize(t.Context(), control.Proof{}, "")), problem.Unauthenticated, "")
}

func TestMembers(t *testing.T) {
	t.Parallel()
	f, ctx := admintest.New(t, nil), t.Context()
	svc, admin, viewer := f.Control, f.As(f.TokenFor(account.Admin)), f.As(f.TokenFor(account.Viewer))
	admintest.Refused(t, admintest.Err(svc.RemoveMember(ctx, admin, "admin")), problem.Conflict, "last admin")
	admintest.Refused(t, admintest.Err(svc.UpdateMember(ctx, admin, "admin", client.MemberChange{Role: new("viewer")})), problem.Conflict, "last admin")
	admintest.Refused(t, admintest.Err(svc.RotateMember(ctx, viewer, "admin")), problem.Forbidden, "needs the role admin")

	token := admintest.Must(svc.RotateMember(ctx, viewer, "viewer"))(t).Token
	changed := admintest.Must(svc.UpdateMember(ctx, admin, "viewer", client.MemberChange{Role: new(" Policy-Manager "), Email: new("Ann@Example.com")}))(t)
	admintest.Equal(t, "the address", changed.Email, "ann@example.com")
	admintest.Equal(t, "the role of the same token", f.As(token).Identity().Role, "policy_manager")
	admintest.Refused(t, admintest.Err(svc.AddMember(ctx, admin, client.NewMember{Name: "b", Role: "viewer", Email: "ann@example.com"})), problem.Conflict, "given to both")

	// Whoever was checked under a name must not renew its next holder's token.
	admintest.Must(svc.RemoveMember(ctx, admin, "viewer"))(t)
	f.TokenFor(account.Viewer)
	admintest.Refused(t, admintest.Err(svc.RotateMember(ctx, viewer, "viewer")), problem.Forbidden, "needs the role admin")
}
