package control

import (
	"context"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// CreateBundle makes a bundle of servers.
func (s *Service) CreateBundle(ctx context.Context, who Caller, in client.NewBundle) (client.Bundle, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "bundle.create", in.Name}, func(n *auditNote) (none client.Bundle, err error) {
		if err := account.CheckName("name", in.Name); err != nil {
			return none, err
		}
		if len(in.Servers) == 0 {
			return none, problem.Field("servers", "a bundle needs at least one server")
		}
		bundle := s.newServer(in.Name)
		bundle.ID, bundle.Bundle = account.NewBundleID(), &account.Bundle{}
		err = s.bundleCap(ctx, who.tenant).create(ctx, bundle.ID, func(ctx context.Context) (err error) {
			n.detail, err = s.fillAndStore(ctx, who, &bundle, in)
			return err
		})
		if err != nil {
			return none, err
		}
		return s.bundleDetail(ctx, who, bundle)
	})
}

func (s *Service) fillAndStore(ctx context.Context, who Caller, bundle *account.Server, in client.NewBundle) (detail string, err error) {
	// Storing would refuse a name that is taken too, but only after a profile had been applied.
	if holder, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, in.Name); err == nil {
		return "", account.NameTaken(holder, *bundle)
	}
	edit, err := s.prepareEdit(ctx, who, *bundle, client.BundleChange{Add: in.Servers, Profile: in.Profile})
	if err != nil {
		return "", err
	}
	changed, err := s.changeBundle(ctx, who, bundle, edit)
	if err != nil {
		return "", err
	}
	return strings.Join(changed, "; "), s.dir.CreateServer(ctx, who.tenant.ID, *bundle)
}

// Bundles lists the tenant's bundles.
func (s *Service) Bundles(ctx context.Context, who Caller, paging Paging) (client.Page[client.Bundle], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (out client.Page[client.Bundle], err error) {
		// Each takes a read of its servers.
		const most = 50
		page, err := s.dir.Bundles(ctx, who.tenant.ID, paging.Cursor, min(paging.size(), most))
		if err != nil {
			return out, err
		}
		out = client.Page[client.Bundle]{Items: make([]client.Bundle, len(page.Items)), Next: page.Next}
		for i, bundle := range page.Items {
			servers, err := s.dir.BundledServers(ctx, &who.tenant, &bundle, nil)
			if err != nil {
				return out, err
			}
			out.Items[i] = s.bundleView(who, bundle, servers)
		}
		return out, nil
	})
}

// Bundle returns one bundle, with its long names and warnings.
func (s *Service) Bundle(ctx context.Context, who Caller, name string) (client.Bundle, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Bundle, error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err != nil {
			return client.Bundle{}, err
		}
		return s.bundleDetail(ctx, who, bundle)
	})
}

// UpdateBundle changes a bundle in one compare-and-swap.
func (s *Service) UpdateBundle(ctx context.Context, who Caller, name string, in client.BundleChange) (client.ChangedBundle, error) {
	use := useCase{account.Admin, "bundle.update", name}
	if in.DryRun {
		use.action = ""
	}
	return checkAndAudit(ctx, s, who, use, func(n *auditNote) (out client.ChangedBundle, err error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err != nil {
			return out, err
		}
		edit, err := s.prepareEdit(ctx, who, bundle, in)
		if err != nil {
			return out, err
		}
		bundle, err = s.dir.Update(ctx, who.tenant.ID, bundle, func(bundle *account.Server) (err error) {
			if out.Changed, err = s.changeBundle(ctx, who, bundle, edit); err == nil && (in.DryRun || len(out.Changed) == 0) {
				return store.ErrUnchanged
			}
			return err
		})
		if err == nil && in.Disabled != nil && !in.DryRun {
			err = s.forgetWithdrawal(ctx, who, bundle)
		}
		if err != nil {
			return out, err
		}
		n.detail, out.Changed = strings.Join(out.Changed, "; "), append([]string{}, out.Changed...)
		out.Notes = s.placeExceptions(ctx, who, bundle, edit)
		out.Bundle, err = s.bundleDetail(ctx, who, bundle)
		return out, err
	})
}

// RemoveBundle deletes a bundle with its own policies and its grants.
func (s *Service) RemoveBundle(ctx context.Context, who Caller, name string, force bool) (client.Removal, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "bundle.remove", name}, func(*auditNote) (client.Removal, error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err == nil && !force {
			err = s.checkUnused(ctx, who, bundle)
		}
		if err != nil {
			return client.Removal{}, err
		}
		return removal(s.removeServer(ctx, who.tenant.ID, bundle))
	})
}

// bundlesUsing names the first of the bundles in which the server has a place that matches, or returns "".
func (s *Service) bundlesUsing(ctx context.Context, who Caller, server account.Server, match func(account.Bundled) bool) (string, error) {
	return firstNames(s.dir.AllBundles(ctx, who.tenant.ID), func(bundle account.Server) (string, bool) {
		place := bundle.Bundle.ByServer(server.ID)
		return bundle.Name, place != nil && match(*place)
	})
}

// leaveBundles takes a server that is being removed out of every bundle.
func (s *Service) leaveBundles(ctx context.Context, tenant string, server account.Server) error {
	for bundle, err := range s.dir.AllBundles(ctx, tenant) {
		if err != nil {
			return err
		}
		if bundle.Bundle.ByServer(server.ID) == nil {
			continue
		}
		if !hasTime(ctx) {
			return errUnfinished
		}
		_, err = s.dir.Update(ctx, tenant, bundle, func(bundle *account.Server) error {
			bundle.Bundle.Servers = slices.DeleteFunc(bundle.Bundle.Servers, func(place account.Bundled) bool { return place.Server == server.ID })
			return nil
		})
		if err != nil && !problem.NotFound.Is(err) {
			return err
		}
	}
	return nil
}
