package signin

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	sessionTime    = 12 * time.Hour
	sessionPurpose = "console/session"
)

// session names a person and what their access rests on.
type session struct {
	ID string `json:"id"`
	control.Proof
	// Provider stands for the provider that vouched for the proof's address, if
	// one did, so replacing it ends the session.
	Provider string `json:"provider,omitzero"`
}

func (s *Service) newSession(ctx context.Context, who control.Caller) (session, error) {
	proof, err := s.control.Proof(ctx, who)
	return session{ID: secret.NewID(), Proof: proof}, err
}

func (s *Service) sealSession(ctx context.Context, in session) (Cookie, error) {
	return sealCookie(ctx, s, sessionPurpose, in, s.control.Now().Add(sessionTime))
}

// WithToken exchanges a token for a session.
func (s *Service) WithToken(ctx context.Context, cred control.Credentials) (Cookie, error) {
	who, err := s.control.Authenticate(ctx, cred)
	if err != nil {
		return Cookie{}, err
	}
	in, err := s.newSession(ctx, who)
	if err != nil {
		return Cookie{}, err
	}
	return s.sealSession(ctx, in)
}

func signedOutKey(id string) store.Key {
	return store.Key{Partition: store.System, Sort: "signed-out/" + id}
}

// Resume returns whom a session stands for, as the store has it now.
func (s *Service) Resume(ctx context.Context, box secret.Box, base string) (control.Caller, error) {
	opened, err := openCookie[session](ctx, s, sessionPurpose, box)
	if err != nil {
		return control.Caller{}, err
	}
	switch ended, err := store.Load[struct{}](ctx, s.deployment.Store.Docs, signedOutKey(opened.Value.ID)); {
	case err != nil:
		return control.Caller{}, err
	case ended.Exists():
		return control.Caller{}, errSignedOut()
	}
	return s.recognize(ctx, opened.Value, base)
}

func (s *Service) recognize(ctx context.Context, in session, base string) (control.Caller, error) {
	if in.Email != "" && in.Provider != s.providerID() {
		return control.Caller{}, errSignedOut()
	}
	who, err := s.control.Recognize(ctx, in.Proof, base)
	if problem.Unauthenticated.Is(err) {
		err = errSignedOut()
	}
	return who, err
}

// SignOut ends a session, and every copy of it.
func (s *Service) SignOut(ctx context.Context, box secret.Box) error {
	opened, err := openCookie[session](ctx, s, sessionPurpose, box)
	if err == nil {
		// Another instance's clock may be behind.
		_, err = store.Save(ctx, s.deployment.Store.Docs, store.Item[struct{}]{Key: signedOutKey(opened.Value.ID), Expires: opened.Expires.Add(time.Hour)})
	}
	if problem.Unauthenticated.Is(err) || errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// SwitchTenant moves the operator's session to another tenant. It ends when it
// would have.
func (s *Service) SwitchTenant(ctx context.Context, who control.Caller, box secret.Box, name string) (Cookie, error) {
	proof, err := s.control.ProofInTenant(ctx, who, name)
	if err != nil {
		return Cookie{}, err
	}
	opened, err := openCookie[session](ctx, s, sessionPurpose, box)
	if err != nil {
		return Cookie{}, err
	}
	opened.Value.Tenant, opened.Value.TenantID = proof.Tenant, proof.TenantID
	return sealCookie(ctx, s, sessionPurpose, opened.Value, opened.Expires)
}
