package account

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Access is what a valid key stands for. Its parts are shared between requests, so they
// must not be changed. For a bundle's key, Server is the bundle or one of its servers.
type Access struct {
	Tenant *Tenant
	Server *Server
	State  *ServerState
	Grant  *Grant
	// Bundle is nil unless Server is reached through one, at Place.
	Bundle *Server
	Place  Bundled
}

// Attached is a policy that a call has to pass.
type Attached struct {
	// Holder is the server or the bundle that has the policy.
	Holder *Server
	// Live is nil if there is no such policy, which refuses every call.
	Live *Policy
}

// Policies returns what a call has to pass: the server's policy, and then any of its bundle's.
// For a bundle as a whole, there is only the latter.
func (a Access) Policies() []Attached {
	attached := func(holder *Server, id string) Attached { return Attached{holder, holder.Policies.ByID(id)} }
	all, bundle := make([]Attached, 0, 2), a.Bundle
	switch {
	case a.Server.Bundle != nil:
		bundle = a.Server
	case bundle != nil:
		all = append(all, attached(a.Server, a.Place.Policy))
	default:
		all = append(all, attached(a.Server, a.Grant.Policy))
	}
	if bundle != nil && bundle.Bundle.Policy != "" {
		all = append(all, attached(bundle, bundle.Bundle.Policy))
	}
	return all
}

// Authenticator checks agents' keys. It reads the store for every key, so a
// change takes effect on the next request; only the decoding is remembered. A
// valid key of an idle tenant also wakes the jobs.
type Authenticator struct {
	docs     store.Docs
	tenants  decoder[Tenant]
	servers  decoder[Server]
	states   decoder[ServerState]
	grants   decoder[Grant]
	sessions decoder[Session]
	// told holds, by tenant, until when the jobs need not be told of calls again.
	told *lru.Cache[string, time.Time]
}

// NewAuthenticator returns an authenticator over docs.
func NewAuthenticator(docs store.Docs) *Authenticator {
	told, _ := lru.New[string, time.Time](4096) // It fails only for a size below 1.
	return &Authenticator{
		told:     told,
		docs:     docs,
		tenants:  newDecoder[Tenant](256),
		servers:  newDecoder[Server](256),
		states:   newDecoder[ServerState](256),
		grants:   newDecoder[Grant](4096),
		sessions: newDecoder[Session](256),
	}
}

// Authenticate returns what key may reach at the server with this name. A key
// that may not is a problem, which gives its reason only to the key's holder.
func (a *Authenticator) Authenticate(ctx context.Context, key, server string, now time.Time) (Access, error) {
	caller, err := a.Identify(ctx, key, server, Reach{}, now)
	return caller.Access, err
}

func idsOfKey(key string) ([3]string, error) {
	ids, ok := carriedIDs(key, KeyPrefix, 3)
	switch {
	case key == "":
		return ids, problem.Unauthenticated.Errorf("No API key was sent. Send this agent's Tollgate key as \"Authorization: Bearer KEY\" or \"X-Api-Key: KEY\".")
	case !ok:
		return ids, problem.Unauthenticated.Errorf("This is not a Tollgate agent key, or not all of one. Keys start with %s and come from `tollgate grant create`.", KeyPrefix)
	}
	return ids, nil
}

// wakeJobs tells the jobs of a tenant's first call after an idle time, before it is
// made. If they cannot be told, the call goes on, and one a minute later tries again.
func (a *Authenticator) wakeJobs(ctx context.Context, tenant *Tenant, now time.Time) {
	if tenant.CallsUntil.After(now) {
		return
	}
	if until, _ := a.told.Get(tenant.ID); until.After(now) {
		return
	}
	until, err := Directory{Docs: a.docs}.ExpectCalls(ctx, tenant.ID, now)
	if err != nil {
		until = now.Add(time.Minute)
	}
	a.told.Add(tenant.ID, until)
}

func (a *Authenticator) read(ctx context.Context, tenant, server, grant string) (Access, error) {
	docs, err := a.docs.Get(ctx, TenantKey(tenant), ServerKey(tenant, server), ServerStateKey(tenant, server), GrantKey(tenant, grant))
	if err != nil {
		return Access{}, fmt.Errorf("authenticating: %w", err)
	}
	return a.decode(docs[0], docs[1], docs[2], docs[3])
}

func (a *Authenticator) decode(tenant, server, state, grant store.Doc) (Access, error) {
	var (
		access Access
		errs   [4]error
	)
	access.Tenant, errs[0] = a.tenants.decode(tenant)
	access.Server, errs[1] = a.servers.decode(server)
	access.State, errs[2] = a.states.decode(state)
	access.Grant, errs[3] = a.grants.decode(grant)
	return access, errors.Join(errs[:]...)
}

func (a Access) check(key, server string, now time.Time) error {
	refuse := problem.Unauthenticated.Errorf
	switch accepted := a.Grant.Accepts(key, now); {
	case !accepted && a.Grant.replaced(key):
		return refuse("This API key was replaced by a new one. Ask whoever runs this gateway for it.")
	case !accepted, a.Tenant.ID == "", a.Tenant.Deleting, a.Server.ID != a.Grant.Server:
		return refuse("This API key is not valid here. Check it, or ask whoever runs this gateway for a new one.")
	case a.Grant.Status(now) != Active:
		return refuse("This API key is %s. Ask whoever runs this gateway for access.", a.Grant.Status(now))
	case a.Server.Name != server:
		return refuse("This API key belongs to another server. Use it at /mcp/%s.", a.Server.Name)
	case a.Tenant.Suspended:
		return problem.Forbidden.Errorf("This account is suspended. Ask whoever runs this gateway to resume it.")
	}
	return nil
}

// decoder remembers the latest decoded revision of each document.
type decoder[T any] struct {
	known  *lru.Cache[store.Key, *store.Item[T]]
	absent *T
}

func newDecoder[T any](size int) decoder[T] {
	known, _ := lru.New[store.Key, *store.Item[T]](size) // It fails only for a size below 1.
	return decoder[T]{known: known, absent: new(T)}
}

func (d decoder[T]) decode(doc store.Doc) (*T, error) {
	if doc.Rev == store.Absent {
		return d.absent, nil
	}
	if it, ok := d.known.Get(doc.Key); ok && it.Rev == doc.Rev {
		return &it.Value, nil
	}
	it, err := store.Decode[T](doc)
	if err != nil {
		return nil, err
	}
	d.known.Add(doc.Key, &it)
	return &it.Value, nil
}

// last returns a document as it was last decoded, or nil.
func (d decoder[T]) last(key store.Key) *T {
	if it, ok := d.known.Peek(key); ok {
		return &it.Value
	}
	return nil
}
