package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// BundleOutline is Bundle without the long names and warnings, which take reading scans and policies.
func (s *Service) BundleOutline(ctx context.Context, who Caller, name string) (client.Bundle, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Bundle, error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err != nil {
			return client.Bundle{}, err
		}
		servers, err := s.dir.BundledServers(ctx, &who.tenant, &bundle, nil)
		return s.bundleView(who, bundle, servers), err
	})
}

// IsDeclared reports whether a server or bundle is one that serve keeps in step with its own configuration.
func (s *Service) IsDeclared(ctx context.Context, who Caller, name string) (bool, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (bool, error) {
		holder, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, name)
		if err != nil {
			return false, err
		}
		known, err := s.declaration(ctx, who, holder)
		return known.Exists(), err
	})
}

// Place is a server's place in a bundle.
type Place struct {
	Bundle, Alias string
	// Policy is the server's policy there, and BundlePolicy the bundle's own. Either may be empty.
	Policy, BundlePolicy string
	// Refused is set if the server has none, or the bundle's has been removed, so that no call gets through.
	Refused bool
	// Closed is set in the latter case, which no exception lifts.
	Closed bool
}

// Places returns a server's place in each bundle that has it, by the bundle's name.
func (s *Service) Places(ctx context.Context, who Caller, name string) ([]Place, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (places []Place, err error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return nil, err
		}
		for bundle, err := range s.dir.AllBundles(ctx, who.tenant.ID) {
			if err != nil {
				return nil, err
			}
			if at := bundle.Bundle.ByServer(server.ID); at != nil {
				p := Place{Bundle: bundle.Name, Alias: at.Alias, Policy: policyName(&server, at.Policy), BundlePolicy: policyName(&bundle, bundle.Bundle.Policy)}
				p.Closed = p.BundlePolicy == "" && bundle.Bundle.Policy != ""
				p.Refused = p.Policy == "" || p.Closed
				places = append(places, p)
			}
		}
		return places, nil
	})
}
