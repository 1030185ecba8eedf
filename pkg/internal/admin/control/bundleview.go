package control

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func (s *Service) bundleView(who Caller, bundle account.Server, servers []account.Access) client.Bundle {
	view := client.Bundle{
		ID: bundle.ID, Name: bundle.Name, Created: bundle.Created, Endpoint: who.endpoint(bundle.Name), Disabled: bundle.Disabled,
		Servers: []client.BundledServer{}, Policy: policyName(&bundle, bundle.Bundle.Policy), Policies: policyNames(bundle),
	}
	view.PolicyRemoved = view.Policy == "" && bundle.Bundle.Policy != ""
	for _, at := range servers {
		view.Servers = append(view.Servers, client.BundledServer{
			BundleEntry: client.BundleEntry{Server: at.Server.Name, Alias: at.Place.Alias, Policy: policyName(at.Server, at.Place.Policy)},
			Endpoint:    view.Endpoint + "/" + at.Place.Alias, Status: s.serverStatus(*at.Server, *at.State), LeftOut: s.leftOut(*at.Server, *at.State),
		})
	}
	return view
}

// policyName returns "" for a policy that is gone.
func policyName(holder *account.Server, id string) string {
	if live := holder.Policies.ByID(id); live != nil {
		return live.Name
	}
	return ""
}

// leftOut returns what a bundle noted of a server, unless that is outdated.
func (s *Service) leftOut(server account.Server, state account.ServerState) *client.LeftOut {
	const telling = 24 * time.Hour
	noted := state.LeftOut
	if noted == nil || noted.At.Before(server.AccessChanged) || s.Now().Sub(noted.At) > telling {
		return nil
	}
	return &client.LeftOut{At: noted.At, Method: noted.Method, Why: noted.Why}
}

// bundleDetail is bundleView with what takes reading scans and policies. What cannot be read
// is only warned of, so that the bundle can still be seen, and a change is not said to have failed.
func (s *Service) bundleDetail(ctx context.Context, who Caller, bundle account.Server) (client.Bundle, error) {
	servers, err := s.dir.BundledServers(ctx, &who.tenant, &bundle, nil)
	if err != nil {
		return client.Bundle{}, err
	}
	view := s.bundleView(who, bundle, servers)
	live := bundle.Policies.ByID(bundle.Bundle.Policy)
	if live != nil {
		view.Warnings = s.strayRules(ctx, who, bundle, *live)
	}
	view.Warnings = append(view.Warnings, s.markReader(who).bundle(ctx, bundle, live, servers).Warnings()...)
	for i, at := range servers {
		if view.Servers[i].LongNames, err = s.longNames(ctx, at); err != nil {
			s.deployment.Log.WarnContext(ctx, "looking for long names", "bundle", bundle.Name, "server", at.Server.Name, "error", err)
			view.Warnings = append(view.Warnings, fmt.Sprintf("the length of the names of server %q was not checked, since its scan or a policy could not be read", at.Server.Name))
		}
	}
	return view, nil
}

// longNames returns the first merged names of a server's tools that are listed, and too long for clients.
func (s *Service) longNames(ctx context.Context, at account.Access) (names []string, err error) {
	const most, longest = 20, 200
	room := alias.MaxName - len(alias.Join(at.Place.Alias, ""))
	tools, err := s.scanner.NamesOver(ctx, at.Tenant.ID, *at.Server, room)
	if err != nil || len(tools) == 0 {
		return nil, err
	}
	for _, attached := range at.Policies() {
		compiled, err := s.deployment.Compiled(ctx, at.Tenant.ID, attached.Live)
		if err != nil {
			return nil, err
		}
		spent := new(policy.Budget)
		tools = slices.DeleteFunc(tools, func(tool string) bool {
			request := policy.Request{Name: tool, Budget: spent}
			if attached.Holder == at.Bundle {
				request = request.InBundle(at.Place.Alias)
			}
			return !compiled.Shadow() && compiled.Listing(request).Effect == policy.Deny
		})
	}
	for _, tool := range tools[:min(len(tools), most)] {
		names = append(names, risk.Printable(alias.Join(at.Place.Alias, tool), longest))
	}
	return names, nil
}
