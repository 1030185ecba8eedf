package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func policyView(holder account.Server, p account.Policy) client.Policy {
	view := client.Policy{ID: p.ID, Server: holder.Name, Name: p.Name, Version: p.Version, Hash: p.Hash, By: p.By, At: p.At, Restores: p.Restores}
	if holder.Bundle != nil {
		live := holder.Policies.ByID(holder.Bundle.Policy)
		view.Bundle, view.InForce = true, live != nil && live.ID == p.ID && live.Version == p.Version
	}
	return view
}

func (s *Service) livePolicy(ctx context.Context, who Caller, serverName, name string) (server account.Server, live account.Policy, history account.PolicyHistory, err error) {
	server, err = s.dir.ServerOrBundle(ctx, who.tenant.ID, serverName)
	if err == nil {
		live, err = namedPolicy(server, name)
	}
	return server, live, s.dir.PolicyHistory(who.tenant.ID, server.ID, live), err
}

func namedPolicy(server account.Server, name string) (account.Policy, error) {
	if err := account.CheckName("policy", name); err != nil {
		return account.Policy{}, err
	}
	if live := server.Policies.ByName(name); live != nil {
		return *live, nil
	}
	return account.Policy{}, problem.Advise(problem.NotFound.Errorf("%s %q has no policy %q", server.Kind(), server.Name, name), "`tollgate policy list "+server.Name+"` shows them", "")
}

// Policies lists a server's live policies, by name.
func (s *Service) Policies(ctx context.Context, who Caller, serverName string, paging Paging) (client.Page[client.Policy], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Page[client.Policy], error) {
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, serverName)
		return policyPage(server, paging), err
	})
}

func policyPage(server account.Server, paging Paging) client.Page[client.Policy] {
	all := pageOf(server.Policies, "", func(p account.Policy) client.Policy { return policyView(server, p) }).Items
	slices.SortFunc(all, func(a, b client.Policy) int { return strings.Compare(a.Name, b.Name) })
	return pageWithin(all, paging, func(p client.Policy) string { return p.Name })
}

// Policy returns a version of a policy with its content; 0 is the live one.
func (s *Service) Policy(ctx context.Context, who Caller, server, name string, version int) (client.PolicyDetail, error) {
	detail, err := s.PolicyRemains(ctx, who, server, name, version)
	if detail.Damaged {
		return client.PolicyDetail{}, damagedPolicy(server, name, detail.Version)
	}
	return detail, err
}

// PolicyHistory lists a policy's versions, the newest first.
func (s *Service) PolicyHistory(ctx context.Context, who Caller, serverName, name string, paging Paging) (client.Page[client.Policy], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (none client.Page[client.Policy], err error) {
		server, live, history, err := s.livePolicy(ctx, who, serverName, name)
		if err != nil {
			return none, err
		}
		versions, before := []account.Policy{live}, live.Version
		if paging.Cursor != "" {
			if before, err = strconv.Atoi(paging.Cursor); err != nil || before < 1 {
				return none, problem.Field("cursor", "the cursor must be the next of the page before")
			}
			versions = nil
		}
		older, err := history.Before(ctx, before, paging.size()+1)
		versions, next := store.Cut(append(versions, older...), paging.size(), func(p account.Policy) string { return strconv.Itoa(p.Version) })
		return pageOf(versions, next, func(p account.Policy) client.Policy { return policyView(server, p) }), err
	})
}

// DeletePolicy removes a policy. A grant, exception, bundle or access rule that still names it refuses its calls, and
// does not inherit one pushed later under the same name. But a bundle that has lost its own
// policy has none in force, so its next new one comes into force.
func (s *Service) DeletePolicy(ctx context.Context, who Caller, serverName, name string, in client.PolicyRemoval) (client.Removal, error) {
	return checkAndAudit(ctx, s, who, useCase{account.PolicyManager, "policy.delete", serverName + "/" + name}, func(*auditNote) (client.Removal, error) {
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, serverName)
		if err != nil {
			return client.Removal{}, err
		}
		var live account.Policy
		server, err = s.dir.Update(ctx, who.tenant.ID, server, func(server *account.Server) (err error) {
			if live, err = namedPolicy(*server, name); err != nil {
				return err
			}
			err = policyBase{in.BaseID, new(cmp.Or(in.Base, live.Version))}.check(server.Name, name, &live)
			if err == nil && !in.Force {
				err = s.checkPolicyUnused(ctx, who, *server, live)
			}
			if err == nil {
				server.Policies = slices.DeleteFunc(server.Policies, func(p account.Policy) bool { return p.ID == live.ID })
			}
			return err
		})
		if err != nil {
			return client.Removal{}, err
		}
		return client.Removal{Done: true}, s.dir.PolicyHistory(who.tenant.ID, server.ID, live).Erase(ctx, func() bool { return hasTime(ctx) })
	})
}

func (s *Service) checkPolicyUnused(ctx context.Context, who Caller, server account.Server, p account.Policy) error {
	if server.Bundle != nil && server.Bundle.Policy == p.ID {
		return problem.Advise(problem.Conflict.Errorf("policy %q is in force for the bundle %q", p.Name, server.Name),
			"first run `tollgate bundle update "+server.Name+"` with --policy OTHER or --no-policy, or add --force to have its every call refused",
			"first choose another policy, or none, on the bundle's page")
	}
	grants, grantsErr := s.grantsUsing(ctx, who, server, func(g account.Grant) bool { return g.Policy == p.ID })
	bundles, err := s.bundlesUsing(ctx, who, server, func(place account.Bundled) bool { return place.Policy == p.ID })
	rules := rulesUsing(server, p)
	if err = errors.Join(grantsErr, err); err != nil {
		return err
	}
	if grants+bundles+rules == "" {
		return s.checkNoException(ctx, who, server, p)
	}
	var how []string
	for _, user := range [][2]string{{grants, "grant attach"}, {bundles, "bundle update BUNDLE --add " + server.Name + "=OTHER"}, {rules, "access allow " + server.Name}} {
		if user[0] != "" {
			how = append(how, "`tollgate "+user[1]+"`")
		}
	}
	used, advice := usedBy("policy", p.Name, grants, bundles, rules), "give them another with "+strings.Join(how, " and ")+", or add --force to have their every call"
	if bundles+rules == "" {
		return problem.Advise(used, advice+" refused", "give each another policy on its page, or revoke it")
	}
	return problem.Advise(used, advice+" to this server refused", "give each another policy on its page")
}

// rulesUsing names the first of the server's access rules that have this policy, or returns "".
func rulesUsing(server account.Server, p account.Policy) string {
	var names []string
	for _, rule := range server.Access {
		if rule.Policy == p.ID {
			names = append(names, ruleView(&server, rule).Whom())
		}
	}
	return someOf(names)
}

// PolicyFromFile reports whether serve pushes this policy from a file, and so
// will replace any other version of it.
func (s *Service) PolicyFromFile(ctx context.Context, who Caller, serverName, name string) (bool, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (bool, error) {
		if name != DeclaredPolicy {
			return false, nil
		}
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, serverName)
		if err != nil || server.Bundle != nil {
			return false, err
		}
		known, err := s.declaration(ctx, who, server)
		return known.Exists(), err
	})
}
