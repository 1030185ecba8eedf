package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// identity points from an e-mail address to a tenant that has given it to a
// member. It is written before the member, and is checked against the tenant's
// members on use.
type identity struct {
	Tenant string `json:"tenant"`
}

func identityPrefix(email string) string { return "identity/" + secret.Hash(email) + "/" }

// invite lets a member with an address be found by it.
func (s *Service) invite(ctx context.Context, tenant string, member account.Member) error {
	if member.Email == "" {
		return nil
	}
	key := store.Key{Partition: store.System, Sort: identityPrefix(member.Email) + tenant}
	_, err := store.Update(ctx, s.deployment.Store.Docs, key, func(it *store.Item[identity]) error {
		it.Value.Tenant = tenant
		return nil
	})
	return err
}

// Doors are the tenants that a verified address may enter.
type Doors struct {
	Email   string
	Tenants []client.Identity
	// SignUp says whether the person may ask for a tenant of their own.
	SignUp bool
}

// Doors lists the tenants that have a member with the address of a ticket from
// FinishProviderSignIn.
func (s *Service) Doors(ctx context.Context, verified secret.Box) (Doors, error) {
	const most = 200
	ticket, err := openTicket[string](ctx, s, verifiedPurpose+s.providerID(), verified)
	if err != nil {
		return Doors{}, err
	}
	doors := Doors{Email: ticket.Value, SignUp: s.signUpOpen()}
	pointers, err := store.List[identity](ctx, s.deployment.Store.Docs, store.Listing{Partition: store.System, Prefix: identityPrefix(doors.Email), Limit: most})
	if err != nil {
		return Doors{}, err
	}
	for _, it := range pointers {
		switch who, err := s.asAddress(ctx, it.Value.Tenant, doors.Email); {
		case err == nil:
			doors.Tenants = append(doors.Tenants, who.Identity())
		case !problem.Unauthenticated.Is(err) && !problem.Forbidden.Is(err):
			return Doors{}, err
		}
	}
	slices.SortFunc(doors.Tenants, func(a, b client.Identity) int { return strings.Compare(a.Tenant, b.Tenant) })
	return doors, nil
}

func (s *Service) asAddress(ctx context.Context, tenantID, email string) (Caller, error) {
	members, err := s.dir.Members(ctx, tenantID)
	if err != nil {
		return Caller{}, err
	}
	has := func(m account.Member) bool { return m.Email == email }
	i := slices.IndexFunc(members.List, has)
	if i < 0 {
		return Caller{}, errSignedOut()
	}
	return s.asMember(ctx, Credentials{}, tenantID, members.List[i].ID, has)
}

// EnterTenant gives a verified address a session as the tenant's member who has it.
func (s *Service) EnterTenant(ctx context.Context, verified secret.Box, name string) (Ticket, error) {
	ticket, err := openTicket[string](ctx, s, verifiedPurpose+s.providerID(), verified)
	if err != nil {
		return Ticket{}, err
	}
	var who Caller
	tenant, err := s.dir.Tenant(ctx, name)
	if err == nil {
		who, err = s.asAddress(ctx, tenant.ID, ticket.Value)
	}
	if problem.NotFound.Is(err) || problem.Unauthenticated.Is(err) {
		err = problem.Forbidden.Errorf("that tenant has no member with the address %s; ask one of its admins", ticket.Value)
	}
	if err != nil {
		return Ticket{}, err
	}
	in, err := s.newSession(ctx, who)
	if err != nil {
		return Ticket{}, err
	}
	in.Email, in.Provider = ticket.Value, s.providerID()
	return s.sealSession(ctx, in)
}

func (s *Service) signUpOpen() bool { return strings.EqualFold(s.setting("TOLLGATE_SIGNUP"), "true") }

// SignUp makes a tenant on the default plan, with a verified address as its
// admin, and enters it.
func (s *Service) SignUp(ctx context.Context, verified secret.Box, name string) (Ticket, error) {
	ticket, err := openTicket[string](ctx, s, verifiedPurpose+s.providerID(), verified)
	if err != nil {
		return Ticket{}, err
	}
	if !s.signUpOpen() {
		return Ticket{}, problem.Forbidden.Errorf("this deployment is by invitation; ask its operator")
	}
	// The operator's setting is the authority, and the trail shows who used it.
	applicant := Caller{operator: true, member: account.Member{Name: ticket.Value}}
	_, err = do(ctx, s, applicant, op{operatorOnly, "tenant.signup", name}, func(*note) (struct{}, error) {
		return struct{}{}, s.signUp(ctx, client.NewTenant{Name: name, Email: ticket.Value})
	})
	if err != nil {
		return Ticket{}, err
	}
	return s.EnterTenant(ctx, verified, name)
}

// signUp allows an address one tenant, since each comes with the plan's free calls.
func (s *Service) signUp(ctx context.Context, in client.NewTenant) error {
	switch plan, err := s.books().DefaultPlan(ctx); {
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
	claim, err := store.Save(ctx, docs, store.Item[identity]{Key: key, Expires: s.now().Add(time.Minute)})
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
