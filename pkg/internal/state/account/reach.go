package account

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Reach says what a request needs of a bundle. For a server's key it means nothing.
type Reach struct {
	// Alias picks one of its servers, and All every one.
	Alias string
	All   bool
	// Session is the id of a session with the bundle as a whole, or empty.
	Session string
}

// Caller is an Access with what a Reach has found.
type Caller struct {
	Access
	// Servers are in the bundle's order, without those that have been removed.
	Servers []Access
	// Session is nil if the grant has none with that id. It is shared, and must not be changed.
	Session *Session
}

// At returns the access to the server that Reach.Alias picked, or else to the key's own
// server or bundle.
func (c Caller) At(alias string) Access {
	if len(c.Servers) == 1 && c.Servers[0].Place.Alias == alias {
		return c.Servers[0]
	}
	return c.Access
}

// IsBundleKey reports whether a key has the form of a bundle's.
func IsBundleKey(key string) bool {
	ids, ok := carriedIDs(key, KeyPrefix, 3)
	return ok && isBundleID(ids[1])
}

func (r Reach) places(bundle *Server) []Bundled {
	switch {
	case bundle == nil || bundle.Bundle == nil:
		return nil
	case r.All:
		return bundle.Bundle.Servers
	}
	if place := bundle.Bundle.ByAlias(r.Alias); place != nil {
		return []Bundled{*place}
	}
	return nil
}

// readBundle reads all that a bundle's key stands for. The bundle as it was last seen says
// which servers to ask for beside it, so only a change of those takes a second round trip.
func (a *Authenticator) readBundle(ctx context.Context, ids [3]string, reach Reach, check func(Access) error) (Caller, error) {
	tenant, bundle := ids[0], ServerKey(ids[0], ids[1])
	keys := append(make([]store.Key, 0, 6), TenantKey(tenant), bundle, GrantKey(tenant, ids[2]))
	if reach.Session != "" {
		keys = append(keys, Sessions{tenant: tenant, bundle: ids[1], grant: ids[2]}.key(reach.Session))
	}
	guess := reach.places(a.servers.last(bundle))
	docs, err := a.docs.Get(ctx, placeKeys(keys, tenant, guess)...)
	if err != nil {
		return Caller{}, fmt.Errorf("authenticating: %w", err)
	}
	var c Caller
	if c.Access, err = a.decode(docs[0], docs[1], store.Doc{}, docs[2]); err != nil {
		return Caller{}, err
	}
	if err := check(c.Access); err != nil {
		return Caller{}, err
	}
	if reach.Session != "" {
		if c.Session, err = a.sessions.decode(docs[3]); err != nil || !c.Session.has(reach.Session) {
			c.Session = nil // The client starts another.
		}
	}
	places, docs := reach.places(c.Server), docs[len(keys):]
	if len(places) > 0 && !slices.Equal(places, guess) {
		if docs, err = a.docs.Get(ctx, placeKeys(nil, tenant, places)...); err != nil {
			return Caller{}, fmt.Errorf("reading a bundle's servers: %w", err)
		}
	}
	c.Servers, err = c.through(places, docs, a.servers, a.states)
	return c, err
}

// Identify is Authenticate for a request that may need more of a bundle.
func (a *Authenticator) Identify(ctx context.Context, key, server string, reach Reach, now time.Time) (c Caller, err error) {
	ids, err := idsOfKey(key)
	if err != nil {
		return Caller{}, err
	}
	check := func(access Access) error { return access.check(key, server, now) }
	if isBundleID(ids[1]) {
		c, err = a.readBundle(ctx, ids, reach, check)
	} else if c.Access, err = a.read(ctx, ids[0], ids[1], ids[2]); err == nil {
		err = check(c.Access)
	}
	if err != nil {
		return Caller{}, err
	}
	a.wakeJobs(ctx, c.Tenant, now)
	return c, nil
}
