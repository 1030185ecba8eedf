package control

import (
	"context"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// Proof names a person, and shows that whoever made it knew the stored hash of
// their token. It is what a session keeps in place of the token. It grants
// nothing until Recognize has checked it against the store, and a value that is
// put together from names and ids alone never passes.
type Proof struct {
	Tenant   string `json:"tenant"`
	TenantID string `json:"tenantId"`
	// Member is empty for the operator.
	Member string `json:"member,omitzero"`
	// Token is the hash of the token's hash, so replacing the token voids the proof.
	Token string `json:"token"`
	// Email, unless empty, is an address that the member must still have.
	Email string `json:"email,omitzero"`
}

// ProofByEmail returns the proof of a stored member whose address has been
// verified. It is void once they have another.
func ProofByEmail(tenantID string, member account.Member) Proof {
	return Proof{TenantID: tenantID, Member: member.ID, Token: secret.Hash(member.TokenHash), Email: member.Email}
}

// Proof returns what will recognize the caller in a later request.
func (s *Service) Proof(ctx context.Context, who Caller) (Proof, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (Proof, error) {
		hash, err := who.member.TokenHash, error(nil)
		if who.operator {
			hash, err = s.operatorHash(ctx)
		}
		return Proof{Tenant: who.tenant.Name, TenantID: who.tenant.ID, Member: who.member.ID, Token: secret.Hash(hash)}, err
	})
}

// ProofInTenant returns the operator's proof for acting on another tenant.
func (s *Service) ProofInTenant(ctx context.Context, who Caller, tenant string) (Proof, error) {
	return checkAndRead(ctx, s, who, operatorOnly, func() (Proof, error) {
		there, err := s.asOperator(ctx, Credentials{Tenant: tenant})
		if err != nil {
			return Proof{}, err
		}
		return s.Proof(ctx, there)
	})
}

// Recognize returns whom a proof stands for, as the store has it now. base is
// the deployment's address as they know it.
func (s *Service) Recognize(ctx context.Context, proof Proof, base string) (Caller, error) {
	if proof.Member == "" {
		return s.recognizeOperator(ctx, proof, base)
	}
	return s.asMember(ctx, Credentials{Base: base}, proof.TenantID, proof.Member, func(m account.Member) bool {
		return secret.Matches(m.TokenHash, proof.Token) && (proof.Email == "" || proof.Email == m.Email)
	})
}

// recognizeOperator returns to the default tenant once the chosen one is gone.
func (s *Service) recognizeOperator(ctx context.Context, proof Proof, base string) (Caller, error) {
	switch hash, err := s.operatorHash(ctx); {
	case err != nil:
		return Caller{}, err
	case !secret.Matches(hash, proof.Token):
		return Caller{}, errBadToken()
	}
	who, err := s.asOperator(ctx, Credentials{Tenant: proof.Tenant, Base: base})
	if problem.NotFound.Is(err) || problem.Conflict.Is(err) || err == nil && who.tenant.ID != proof.TenantID {
		return s.asOperator(ctx, Credentials{Base: base})
	}
	return who, err
}

func (s *Service) operatorHash(ctx context.Context) (string, error) {
	token, err := s.opts.OperatorToken(ctx)
	if err != nil {
		return "", fmt.Errorf("reading the operator's token: %w", err)
	}
	return secret.Hash(token), nil
}
