package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// bundleEdit is a change whose servers have been looked up.
type bundleEdit struct {
	client.BundleChange
	additions []*addition
	profile   risk.Profile
}

// addition is a server to put into a bundle. An empty alias or policy leaves what it has there.
type addition struct {
	server account.Server
	alias  string
	policy account.Policy
}

// awaitedPolicy stands for the id of a profile's policy until that has been pushed.
const awaitedPolicy = "(awaited)"

// prepareEdit looks up what a change names, and tries it on a copy of the bundle, so that
// a change which is refused scans and pushes nothing. Then it applies the profile.
func (s *Service) prepareEdit(ctx context.Context, who Caller, bundle account.Server, in client.BundleChange) (edit bundleEdit, err error) {
	edit.BundleChange = in
	if edit.profile, err = profileNamed(in.Profile); err != nil {
		return edit, err
	}
	if n := max(len(in.Add), len(in.Remove)); n > account.MaxBundled {
		return edit, tooManyServers(n)
	}
	for _, entry := range in.Add {
		if err := s.lookUpAddition(ctx, who, &edit, entry); err != nil {
			return edit, err
		}
	}
	if in.Profile == "" || in.DryRun {
		return edit, nil
	}
	bundle.Bundle = new(*bundle.Bundle)
	if _, err := s.changeBundle(ctx, who, &bundle, edit); err != nil {
		return edit, err
	}
	return edit, s.applyProfile(ctx, who, &edit)
}

func (s *Service) lookUpAddition(ctx context.Context, who Caller, edit *bundleEdit, entry client.BundleEntry) error {
	server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, entry.Server)
	switch {
	case err != nil:
		return err
	case server.Bundle != nil:
		return problem.Field("servers", "%q is a bundle, and a bundle cannot hold another; name its servers instead", server.Name)
	case slices.Contains(edit.Remove, server.Name):
		return problem.Field("servers", "server %q is both added and removed; to change its alias or policy, only add it", server.Name)
	case slices.ContainsFunc(edit.additions, func(other *addition) bool { return other.server.ID == server.ID }):
		return problem.Field("servers", "server %q is named twice; a bundle has each server once, under one policy", server.Name)
	case entry.Alias != "" && !alias.Valid(entry.Alias):
		return problem.Field("alias", "%s cannot be an alias: use 1 to 63 lower-case letters, digits and -, starting with a letter or digit", account.Quoted(entry.Alias))
	}
	add := &addition{server: server, alias: entry.Alias, policy: account.Policy{Name: entry.Policy}}
	if entry.Policy == "" && edit.Profile != "" {
		add.policy = account.Policy{ID: awaitedPolicy, Name: "(from the profile " + edit.Profile + ")"}
	} else {
		add.policy.ID, err = policyID(server, entry.Policy)
	}
	edit.additions = append(edit.additions, add)
	return err
}

// changeBundle applies an edit to bundle, and says in words what that changed.
func (s *Service) changeBundle(ctx context.Context, who Caller, bundle *account.Server, edit bundleEdit) (changed []string, err error) {
	before, err := s.dir.BundledServers(ctx, &who.tenant, bundle, nil)
	if err != nil {
		return nil, err
	}
	policyBefore := bundle.Bundle.Policy
	if changed, err = changePlaces(bundle, before, edit); err != nil {
		return nil, err
	}
	if edit.Policy != nil {
		if bundle.Bundle.Policy, err = policyID(*bundle, *edit.Policy); err != nil {
			return nil, err
		}
	}
	if bundle.Bundle.Policy != policyBefore {
		changed = append(changed, "the bundle's policy is "+orNone(*edit.Policy))
	}
	if edit.Disabled != nil && *edit.Disabled != bundle.Disabled {
		bundle.Disabled = *edit.Disabled
		changed = append(changed, map[bool]string{true: "disabled", false: "enabled"}[bundle.Disabled])
	}
	return changed, s.checkRules(ctx, who, *bundle, before, policyBefore)
}

// changePlaces starts from the servers that exist, so the place of one that is gone is dropped.
func changePlaces(bundle *account.Server, before []account.Access, edit bundleEdit) (changed []string, err error) {
	b, names := bundle.Bundle, map[string]string{}
	b.Servers = nil
	for _, at := range before {
		names[at.Server.ID] = at.Server.Name
		if slices.Contains(edit.Remove, at.Server.Name) {
			changed = append(changed, "removed "+at.Server.Name)
		} else {
			b.Servers = append(b.Servers, at.Place)
		}
	}
	for _, name := range edit.Remove {
		if !slices.ContainsFunc(before, func(at account.Access) bool { return at.Server.Name == name }) {
			return nil, problem.Advise(problem.Field("remove", "bundle %q has no server %s", bundle.Name, account.Quoted(name)),
				"give a server's name and not its alias, as `tollgate bundle show "+bundle.Name+"` lists them", "")
		}
	}
	for _, add := range edit.additions {
		names[add.server.ID] = add.server.Name
		words, err := add.putInto(b)
		if err != nil {
			return nil, err
		}
		changed = append(changed, words...)
	}
	if len(b.Servers) == 0 && len(before) > 0 {
		return nil, problem.Advise(problem.Field("remove", "bundle %q would have no server left", bundle.Name),
			"add another, or remove the bundle with `tollgate bundle remove "+bundle.Name+"`", "keep one, or remove the bundle")
	}
	slices.SortStableFunc(b.Servers, func(x, y account.Bundled) int { return strings.Compare(x.Alias, y.Alias) })
	return changed, checkPlaces(b.Servers, names)
}

func (a *addition) putInto(b *account.Bundle) (changed []string, err error) {
	name, place := a.server.Name, b.ByServer(a.server.ID)
	if place == nil && a.policy.ID == "" {
		return nil, problem.Advise(problem.Field("policy", "server %q needs a policy to join the bundle", name),
			"name one as "+name+"=POLICY, or have one made with --profile read-only", "choose one, or a profile")
	}
	if place == nil {
		as := cmp.Or(a.alias, alias.Default(name))
		b.Servers = append(b.Servers, account.Bundled{Alias: as, Server: a.server.ID, Policy: a.policy.ID})
		return []string{fmt.Sprintf("added %s as %s, under policy %s", name, as, a.policy.Name)}, nil
	}
	if a.alias != "" && a.alias != place.Alias {
		place.Alias, changed = a.alias, append(changed, name+" has the alias "+a.alias)
	}
	if a.policy.ID != "" && a.policy.ID != place.Policy {
		place.Policy, changed = a.policy.ID, append(changed, name+" is under policy "+a.policy.Name)
	}
	return changed, nil
}

// checkPlaces takes them in the order of their aliases, and the servers' names by id.
func checkPlaces(places []account.Bundled, names map[string]string) error {
	if len(places) > account.MaxBundled {
		return tooManyServers(len(places))
	}
	for i := 1; i < len(places); i++ {
		if first, second := places[i-1], places[i]; first.Alias == second.Alias {
			return problem.Advise(problem.Field("alias", "the servers %q and %q would both have the alias %q", names[first.Server], names[second.Server], first.Alias),
				"give one of them another with --alias SERVER=ALIAS", "give one of them another")
		}
	}
	return nil
}

func tooManyServers(n int) error {
	return problem.Field("servers", "a bundle holds at most %d servers, not %d; put the rest into a second bundle", account.MaxBundled, n)
}
