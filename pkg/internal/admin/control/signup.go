package control

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// SignUpOpen reports whether anyone with a verified address may have a tenant.
func (s *Service) SignUpOpen() bool { return s.opts.SignUpOpen }

// CreateOwnTenant makes a tenant on the default plan, whose admin has an address
// that sign-in has verified. It takes no Caller: the operator's setting is the
// authority, and the audit trail shows who used it.
func (s *Service) CreateOwnTenant(ctx context.Context, email, name string) error {
	if !s.SignUpOpen() {
		return problem.Forbidden.Errorf("this deployment is by invitation; ask its operator")
	}
	applicant := Caller{operator: true, member: account.Member{Name: email}}
	_, err := checkAndAudit(ctx, s, applicant, useCase{operatorOnly, "tenant.signup", name}, func(*auditNote) (struct{}, error) {
		return struct{}{}, s.createOnlyTenant(ctx, client.NewTenant{Name: name, Email: email})
	})
	return err
}

// signUpClaim says that an address has had its tenant.
type signUpClaim struct {
	Tenant string `json:"tenant"`
}

// createOnlyTenant allows an address one tenant, since each comes with the plan's free calls.
func (s *Service) createOnlyTenant(ctx context.Context, in client.NewTenant) error {
	switch plan, err := s.billing().DefaultPlan(ctx); {
	case err != nil:
		return err
	case plan == "":
		return problem.Conflict.Errorf("sign-up is closed until the operator of this deployment sets a default plan")
	}
	if _, err := s.newMember(client.NewMember{Name: in.Email, Role: string(account.Admin)}); err == nil {
		in.Admin = in.Email
	}
	// The claim lapses by itself if this request dies.
	docs, key := s.deployment.Store.Docs, store.Key{Partition: store.System, Sort: "signup/" + secret.Hash(in.Email)}
	claim, err := store.Save(ctx, docs, store.Item[signUpClaim]{Key: key, Expires: s.Now().Add(time.Minute)})
	if errors.Is(err, store.ErrConflict) {
		return problem.Conflict.Errorf("%s has signed up before; ask the operator for another tenant", in.Email)
	} else if err != nil {
		return err
	}
	created, err := s.createTenant(ctx, in)
	if err != nil {
		return errors.Join(err, docs.Delete(ctx, key, claim.Rev))
	}
	claim.Value.Tenant, claim.Expires = created.ID, time.Time{}
	_, err = store.Save(ctx, docs, claim)
	return err
}
