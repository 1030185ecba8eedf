package signin

import (
	"context"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// Choices are the tenants that a verified address may enter.
type Choices struct {
	Email   string
	Tenants []client.Identity
	// SignUp says whether the person may ask for a tenant of their own.
	SignUp bool
}

// verifiedEmail opens a cookie from FinishAtProvider.
func (s *Service) verifiedEmail(ctx context.Context, verified secret.Box) (string, error) {
	opened, err := openCookie[string](ctx, s, verifiedPurpose+s.providerID(), verified)
	return opened.Value, err
}

// Choices lists the tenants that have a member with the verified address.
func (s *Service) Choices(ctx context.Context, verified secret.Box) (Choices, error) {
	email, err := s.verifiedEmail(ctx, verified)
	if err != nil {
		return Choices{}, err
	}
	ids, err := s.control.InvitingTenants(ctx, email)
	if err != nil {
		return Choices{}, err
	}
	choices := Choices{Email: email, SignUp: s.control.SignUpOpen()}
	for _, id := range ids {
		switch who, err := s.memberWith(ctx, id, email); {
		case err == nil:
			choices.Tenants = append(choices.Tenants, who.Identity())
		case !problem.Unauthenticated.Is(err) && !problem.Forbidden.Is(err):
			return Choices{}, err
		}
	}
	slices.SortFunc(choices.Tenants, func(a, b client.Identity) int { return strings.Compare(a.Tenant, b.Tenant) })
	return choices, nil
}

// memberWith returns the tenant's member who has a verified address.
func (s *Service) memberWith(ctx context.Context, tenantID, email string) (control.Caller, error) {
	members, err := s.deployment.Directory().Members(ctx, tenantID)
	if err != nil {
		return control.Caller{}, err
	}
	i := slices.IndexFunc(members.List, func(m account.Member) bool { return m.Email == email })
	if i < 0 {
		return control.Caller{}, errSignedOut()
	}
	return s.control.Recognize(ctx, control.ProofByEmail(tenantID, members.List[i]), "")
}

// EnterTenant gives a verified address a session as the tenant's member who has it.
func (s *Service) EnterTenant(ctx context.Context, verified secret.Box, name string) (Cookie, error) {
	email, err := s.verifiedEmail(ctx, verified)
	if err != nil {
		return Cookie{}, err
	}
	var who control.Caller
	tenant, err := s.deployment.Directory().Tenant(ctx, name)
	if err == nil {
		who, err = s.memberWith(ctx, tenant.ID, email)
	}
	if problem.NotFound.Is(err) || problem.Unauthenticated.Is(err) {
		err = problem.Forbidden.Errorf("that tenant has no member with the address %s; ask one of its admins", email)
	}
	if err != nil {
		return Cookie{}, err
	}
	in, err := s.newSession(ctx, who)
	if err != nil {
		return Cookie{}, err
	}
	in.Email, in.Provider = email, s.providerID()
	return s.sealSession(ctx, in)
}

// SignUp makes a tenant with a verified address as its admin, and enters it.
func (s *Service) SignUp(ctx context.Context, verified secret.Box, name string) (Cookie, error) {
	email, err := s.verifiedEmail(ctx, verified)
	if err != nil {
		return Cookie{}, err
	}
	if err := s.control.CreateOwnTenant(ctx, email, name); err != nil {
		return Cookie{}, err
	}
	return s.EnterTenant(ctx, verified, name)
}
