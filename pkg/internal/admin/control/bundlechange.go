package control

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// changeBundle applies a change to bundle, and says in words what that changed.
func (s *Service) changeBundle(ctx context.Context, who Caller, bundle *account.Server, in client.BundleChange) (changed []string, err error) {
	b := bundle.Bundle
	for _, name := range in.Remove {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return nil, err
		}
		if b.ByServer(server.ID) == nil {
			return nil, problem.Field("remove", "bundle %q does not have the server %q", bundle.Name, name)
		}
		b.Servers = slices.DeleteFunc(b.Servers, func(place account.Bundled) bool { return place.Server == server.ID })
		changed = append(changed, "removed "+name)
	}
	for _, entry := range in.Add {
		server, err := s.dir.Server(ctx, who.tenant.ID, entry.Server)
		if err != nil {
			return nil, err
		}
		place := b.ByServer(server.ID)
		if place == nil {
			b.Servers = append(b.Servers, account.Bundled{Server: server.ID})
			place = b.ByServer(server.ID)
		}
		before := *place
		id, err := policyID(server, entry.Policy)
		if err != nil {
			return nil, err
		}
		place.Alias, place.Policy = cmp.Or(entry.Alias, place.Alias, alias.Default(server.Name)), cmp.Or(id, place.Policy)
		if *place != before {
			changed = append(changed, server.Name+" as "+place.Alias+" under policy "+policyName(&server, place.Policy))
		}
	}
	if in.Policy != nil {
		id, err := policyID(*bundle, *in.Policy)
		if err != nil {
			return nil, err
		}
		if id != b.Policy {
			b.Policy, changed = id, append(changed, "policy "+orNone(*in.Policy))
		}
	}
	if in.Disabled != nil && *in.Disabled != bundle.Disabled {
		bundle.Disabled, changed = *in.Disabled, append(changed, s.serverStatus(account.Server{Disabled: *in.Disabled}, account.ServerState{}))
	}
	slices.SortFunc(b.Servers, func(x, y account.Bundled) int { return strings.Compare(x.Alias, y.Alias) })
	return changed, checkPlaces(b.Servers)
}

// checkPlaces takes them in the order of their aliases.
func checkPlaces(places []account.Bundled) error {
	if len(places) > account.MaxBundled {
		return problem.Field("servers", "a bundle holds at most %d servers", account.MaxBundled)
	}
	for i, place := range places {
		switch {
		case !alias.Valid(place.Alias):
			return problem.Field("alias", "%s cannot be an alias: use 1 to 63 lower-case letters, digits and -, starting with a letter or digit", account.Quoted(place.Alias))
		case i > 0 && place.Alias == places[i-1].Alias:
			return problem.Field("alias", "two servers would have the alias %q; give one of them another", place.Alias)
		}
	}
	return nil
}
