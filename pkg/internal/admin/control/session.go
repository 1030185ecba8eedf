package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	sessionTime = 12 * time.Hour
	linkTime    = 15 * time.Minute

	sessionPurpose = "console/session"
)

// Ticket is a sealed value that a browser keeps for the console.
type Ticket struct {
	Box     secret.Box
	Expires time.Time
}

// stamped is the content of a Ticket.
type stamped[T any] struct {
	Value   T         `json:"value"`
	Expires time.Time `json:"expires"`
}

func sealTicket[T any](ctx context.Context, s *Service, purpose string, value T, expires time.Time) (Ticket, error) {
	content, err := json.Marshal(stamped[T]{value, expires})
	if err != nil {
		return Ticket{}, fmt.Errorf("encoding a ticket: %w", err)
	}
	box, err := s.deployment.Ring.Seal(ctx, purpose, content)
	return Ticket{Box: box, Expires: expires}, err
}

func openTicket[T any](ctx context.Context, s *Service, purpose string, box secret.Box) (ticket stamped[T], err error) {
	content, err := s.deployment.Ring.Open(ctx, purpose, box)
	if err == nil {
		err = json.Unmarshal(content, &ticket)
	}
	if errors.Is(err, secret.ErrForged) || err == nil && !s.now().Before(ticket.Expires) {
		err = errSignedOut()
	}
	return ticket, err
}

func errSignedOut() error {
	return problem.Unauthenticated.Errorf("your sign-in has ended; sign in again")
}

// session names a person and what their access rests on. It grants nothing by
// itself: every request checks it against the store.
type session struct {
	ID       string `json:"id"`
	Tenant   string `json:"tenant"`
	TenantID string `json:"tenantId"`
	// Member is empty for the operator.
	Member string `json:"member,omitzero"`
	// Token is the hash of the token's hash, so replacing the token ends the session.
	Token string `json:"token"`
	// Email is the address that a provider vouched for, if one did.
	Email string `json:"email,omitzero"`
	// Provider stands for that provider, so replacing it ends the session.
	Provider string `json:"provider,omitzero"`
}

func (s *Service) newSession(ctx context.Context, who Caller) (session, error) {
	tokenHash, err := who.member.TokenHash, error(nil)
	if who.operator {
		tokenHash, err = s.operatorHash(ctx)
	}
	return session{ID: secret.NewID(), Tenant: who.tenant.Name, TenantID: who.tenant.ID, Member: who.member.ID, Token: secret.Hash(tokenHash)}, err
}

func (s *Service) operatorHash(ctx context.Context) (string, error) {
	token, err := s.opts.OperatorToken(ctx)
	if err != nil {
		return "", fmt.Errorf("reading the operator's token: %w", err)
	}
	return secret.Hash(token), nil
}

func (s *Service) sealSession(ctx context.Context, in session) (Ticket, error) {
	return sealTicket(ctx, s, sessionPurpose, in, s.now().Add(sessionTime))
}

// SignIn exchanges a token for a session.
func (s *Service) SignIn(ctx context.Context, cred Credentials) (Ticket, error) {
	who, err := s.Authenticate(ctx, cred)
	if err != nil {
		return Ticket{}, err
	}
	in, err := s.newSession(ctx, who)
	if err != nil {
		return Ticket{}, err
	}
	return s.sealSession(ctx, in)
}

func signedOutKey(id string) store.Key {
	return store.Key{Partition: store.System, Sort: "signed-out/" + id}
}

// Resume returns whom a session stands for, as the store has it now.
func (s *Service) Resume(ctx context.Context, box secret.Box, base string) (Caller, error) {
	ticket, err := openTicket[session](ctx, s, sessionPurpose, box)
	if err != nil {
		return Caller{}, err
	}
	switch ended, err := store.Load[struct{}](ctx, s.deployment.Store.Docs, signedOutKey(ticket.Value.ID)); {
	case err != nil:
		return Caller{}, err
	case ended.Exists():
		return Caller{}, errSignedOut()
	}
	return s.sessionCaller(ctx, ticket.Value, base)
}

func (s *Service) sessionCaller(ctx context.Context, in session, base string) (Caller, error) {
	if in.Member == "" {
		return s.sessionOperator(ctx, in, base)
	}
	who, err := s.asMember(ctx, Credentials{Base: base}, in.TenantID, in.Member, func(m account.Member) bool {
		return secret.Matches(m.TokenHash, in.Token) && (in.Email == "" || in.Email == m.Email && in.Provider == s.providerID())
	})
	if problem.Unauthenticated.Is(err) {
		err = errSignedOut()
	}
	return who, err
}

// sessionOperator returns to the default tenant once the chosen one is gone.
func (s *Service) sessionOperator(ctx context.Context, in session, base string) (Caller, error) {
	switch hash, err := s.operatorHash(ctx); {
	case err != nil:
		return Caller{}, err
	case !secret.Matches(hash, in.Token):
		return Caller{}, errSignedOut()
	}
	who, err := s.asOperator(ctx, Credentials{Tenant: in.Tenant, Base: base})
	if problem.NotFound.Is(err) || problem.Conflict.Is(err) || err == nil && who.tenant.ID != in.TenantID {
		return s.asOperator(ctx, Credentials{Base: base})
	}
	return who, err
}

// SignOut ends a session, and every copy of it.
func (s *Service) SignOut(ctx context.Context, box secret.Box) error {
	ticket, err := openTicket[session](ctx, s, sessionPurpose, box)
	if err == nil {
		// Another instance's clock may be behind.
		_, err = store.Save(ctx, s.deployment.Store.Docs, store.Item[struct{}]{Key: signedOutKey(ticket.Value.ID), Expires: ticket.Expires.Add(time.Hour)})
	}
	if problem.Unauthenticated.Is(err) || errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// SwitchTenant moves the operator's session to another tenant.
func (s *Service) SwitchTenant(ctx context.Context, who Caller, box secret.Box, name string) (Ticket, error) {
	return read(ctx, s, who, operatorOnly, func() (Ticket, error) {
		ticket, err := openTicket[session](ctx, s, sessionPurpose, box)
		if err != nil {
			return Ticket{}, err
		}
		there, err := s.asOperator(ctx, Credentials{Tenant: name})
		if err != nil {
			return Ticket{}, err
		}
		ticket.Value.Tenant, ticket.Value.TenantID = there.tenant.Name, there.tenant.ID
		return sealTicket(ctx, s, sessionPurpose, ticket.Value, ticket.Expires)
	})
}

func linkKey(code string) store.Key {
	return store.Key{Partition: store.System, Sort: "sign-in-link/" + secret.Hash(code)}
}

// SignInLink makes a link that signs in as who, once.
func (s *Service) SignInLink(ctx context.Context, who Caller) (client.SignInLink, error) {
	return read(ctx, s, who, account.Viewer, func() (client.SignInLink, error) {
		in, err := s.newSession(ctx, who)
		if err != nil {
			return client.SignInLink{}, err
		}
		code := secret.NewToken()
		it, err := store.Save(ctx, s.deployment.Store.Docs, store.Item[session]{Key: linkKey(code), Expires: s.now().Add(linkTime), Value: in})
		return client.SignInLink{URL: who.base + "/console/enter?code=" + code, Expires: it.Expires}, err
	})
}

// RedeemLink exchanges a link's code for a session.
func (s *Service) RedeemLink(ctx context.Context, code string) (Ticket, error) {
	it, err := store.Load[session](ctx, s.deployment.Store.Docs, linkKey(code))
	if err == nil && it.Exists() {
		err = s.deployment.Store.Docs.Delete(ctx, it.Key, it.Rev)
	}
	switch {
	case errors.Is(err, store.ErrConflict), err == nil && !it.Exists():
		return Ticket{}, problem.Unauthenticated.Errorf("this link was used already or is more than %d minutes old; `tollgate console` makes a new one", linkTime/time.Minute)
	case err != nil:
		return Ticket{}, err
	}
	return s.sealSession(ctx, it.Value)
}

// Now returns the deployment's time.
func (s *Service) Now() time.Time { return s.now() }
