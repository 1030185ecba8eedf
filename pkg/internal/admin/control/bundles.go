package control

import (
	"context"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func (s *Service) bundleView(ctx context.Context, who Caller, bundle account.Server) (client.Bundle, error) {
	view := client.Bundle{
		ID: bundle.ID, Name: bundle.Name, Created: bundle.Created, Endpoint: who.endpoint(bundle.Name), Disabled: bundle.Disabled,
		Servers: []client.BundledServer{}, Policies: s.serverView(who, bundle, account.ServerState{}).Policies,
	}
	view.Policy = policyName(&bundle, bundle.Bundle.Policy)
	view.PolicyRemoved = view.Policy == "" && bundle.Bundle.Policy != ""
	servers, err := s.dir.BundledServers(ctx, &who.tenant, &bundle, nil)
	for _, at := range servers {
		server := s.serverView(who, *at.Server, *at.State)
		view.Servers = append(view.Servers, client.BundledServer{
			BundleEntry: client.BundleEntry{Server: server.Name, Alias: at.Place.Alias, Policy: policyName(at.Server, at.Place.Policy)},
			Endpoint:    view.Endpoint + "/" + at.Place.Alias, Status: server.Status, LeftOut: server.LeftOut,
		})
	}
	return view, err
}

// policyName returns "" for a policy that is gone.
func policyName(holder *account.Server, id string) string {
	if live := holder.Policies.ByID(id); live != nil {
		return live.Name
	}
	return ""
}

// CreateBundle makes a bundle of servers.
func (s *Service) CreateBundle(ctx context.Context, who Caller, in client.NewBundle) (client.Bundle, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "bundle.create", in.Name}, func(n *auditNote) (none client.Bundle, err error) {
		if err := account.CheckName("name", in.Name); err != nil {
			return none, err
		}
		bundle := s.newServer(in.Name)
		bundle.ID, bundle.Bundle = account.NewBundleID(), &account.Bundle{}
		changed, err := s.changeBundle(ctx, who, &bundle, client.BundleChange{Add: in.Servers})
		if err != nil {
			return none, err
		}
		n.detail = strings.Join(changed, "; ")
		if err := s.dir.CreateServer(ctx, who.tenant.ID, bundle); err != nil {
			return none, err
		}
		return s.bundleView(ctx, who, bundle)
	})
}

// Bundles lists the tenant's bundles.
func (s *Service) Bundles(ctx context.Context, who Caller, paging Paging) (client.Page[client.Bundle], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (out client.Page[client.Bundle], err error) {
		// Each takes a read of its servers.
		const most = 50
		page, err := s.dir.Bundles(ctx, who.tenant.ID, paging.Cursor, min(paging.size(), most))
		out = client.Page[client.Bundle]{Items: make([]client.Bundle, len(page.Items)), Next: page.Next}
		for i := 0; err == nil && i < len(page.Items); i++ {
			out.Items[i], err = s.bundleView(ctx, who, page.Items[i])
		}
		return out, err
	})
}

// Bundle returns one bundle.
func (s *Service) Bundle(ctx context.Context, who Caller, name string) (client.Bundle, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Bundle, error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err != nil {
			return client.Bundle{}, err
		}
		return s.bundleView(ctx, who, bundle)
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
		bundle, err = s.dir.Update(ctx, who.tenant.ID, bundle, func(bundle *account.Server) (err error) {
			if out.Changed, err = s.changeBundle(ctx, who, bundle, in); err == nil && (in.DryRun || len(out.Changed) == 0) {
				return store.ErrUnchanged
			}
			return err
		})
		if err != nil {
			return out, err
		}
		n.detail, out.Changed = strings.Join(out.Changed, "; "), append([]string{}, out.Changed...)
		out.Bundle, err = s.bundleView(ctx, who, bundle)
		return out, err
	})
}

// RemoveBundle deletes a bundle with its own policies and its grants.
func (s *Service) RemoveBundle(ctx context.Context, who Caller, name string, force bool) (client.Removal, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "bundle.remove", name}, func(*auditNote) (client.Removal, error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err == nil && !force {
			err = s.checkNoGrants(ctx, who, bundle)
		}
		if err != nil {
			return client.Removal{}, err
		}
		return removal(s.removeServer(ctx, who.tenant.ID, bundle))
	})
}
