package control

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// MakeException puts a grant's calls to one server under another policy for a time. It takes a
// policy manager, whose own grant it may be: that role can rewrite the standing policy anyway.
func (s *Service) MakeException(ctx context.Context, who Caller, id string, in client.NewException) (client.Grant, error) {
	var replaced *client.Exception
	view, err := s.changeGrant(ctx, who, useCase{account.PolicyManager, "grant.exception", id}, func(grant *account.Grant, holder account.Server) (string, error) {
		if in.ForMs < time.Second.Milliseconds() || in.ForMs > account.LongestException.Milliseconds() {
			return "", problem.Field("forMs", "an exception lasts from 1s to %s", timetext.Format(account.LongestException))
		}
		if err := s.checkNotEnded(ctx, who, *grant); err != nil {
			return "", err
		}
		server, err := s.serverAt(ctx, who, holder, in.Alias)
		if err != nil {
			return "", err
		}
		policy, err := namedPolicy(server, in.Policy)
		if err != nil {
			return "", err
		}
		made := account.Exception{Server: server.ID, Policy: policy.ID, Until: s.Now().Add(account.Millis(in.ForMs).Duration()).UTC(), By: who.member.Name}
		replaced = s.endException(grant, holder, server)
		if len(grant.Exceptions) >= account.MaxBundled {
			return "", problem.Conflict.Errorf("grant %q has %d exceptions, some for servers that have left the bundle; end them first", grant.Label, len(grant.Exceptions))
		}
		grant.Exceptions = append(grant.Exceptions, made)
		return exceptionText(exceptionView(made, holder, server)) + ending(replaced), nil
	})
	view.Replaced = replaced
	return view, err
}

// checkNotEnded refuses a signed-in grant that its next sign-in would revive, without its exceptions.
func (s *Service) checkNotEnded(ctx context.Context, who Caller, grant account.Grant) error {
	if !grant.SignedIn {
		return nil
	}
	person, err := s.dir.PersonByID(ctx, who.tenant.ID, grant.Person)
	if err == nil && grant.Ended(&person) {
		return problem.Conflict.Errorf("grant %q is revoked; it can have an exception once its person has signed in again", grant.Label)
	}
	return err
}

// serverAt returns a grant's own server, or the one that has an alias in its bundle.
func (s *Service) serverAt(ctx context.Context, who Caller, holder account.Server, alias string) (account.Server, error) {
	if holder.Bundle == nil {
		if alias != "" {
			return holder, problem.Field("alias", "%q is a server and not a bundle, so leave out the alias", holder.Name)
		}
		return holder, nil
	}
	aliases := someOf(aliasesOf(holder.Bundle.Servers))
	if alias == "" {
		return holder, problem.Advise(problem.Field("alias", "%q is a bundle, and an exception is for one of its servers (%s)", holder.Name, aliases),
			"write ALIAS=POLICY", "choose one")
	}
	place := holder.Bundle.ByAlias(alias)
	if place == nil {
		return holder, problem.Field("alias", "bundle %q has no server with the alias %s; it has %s", holder.Name, account.Quoted(alias), aliases)
	}
	return s.dir.ServerByID(ctx, who.tenant.ID, place.Server)
}

// endException takes from a grant its exception for a server, and returns it.
func (s *Service) endException(grant *account.Grant, holder, server account.Server) *client.Exception {
	i := slices.IndexFunc(grant.Exceptions, func(e account.Exception) bool { return e.Server == server.ID })
	if i < 0 {
		return nil
	}
	ended := exceptionView(grant.Exceptions[i], holder, server)
	grant.Exceptions = slices.Delete(grant.Exceptions, i, i+1)
	return &ended
}

// EndExceptions ends a grant's exception for the server with an alias or, with none, all that it
// has. A server that has no alias goes by its name.
func (s *Service) EndExceptions(ctx context.Context, who Caller, id, alias string) (client.Grant, error) {
	return s.changeGrant(ctx, who, useCase{account.PolicyManager, "grant.end-exception", id}, func(grant *account.Grant, holder account.Server) (string, error) {
		servers, err := s.serversOf(ctx, who, map[string]account.Server{holder.ID: holder}, *grant)
		if err != nil {
			return "", err
		}
		var ended []string
		grant.Exceptions = slices.DeleteFunc(grant.Exceptions, func(e account.Exception) bool {
			view := exceptionView(e, holder, servers[e.Server])
			ends := alias == "" || alias == cmp.Or(view.Alias, view.Server)
			if ends {
				ended = append(ended, exceptionText(view))
			}
			return ends
		})
		switch {
		case len(ended) > 0:
			return strings.Join(ended, ", "), nil
		case alias != "":
			return "", problem.Conflict.Errorf("grant %q has no running exception for %s", grant.Label, account.Quoted(alias))
		}
		return "", problem.Conflict.Errorf("grant %q has no running exception", grant.Label)
	})
}

// exceptionText is for the audit trail, as ending is.
func exceptionText(e client.Exception) string {
	return "policy " + cmp.Or(e.Server, "(removed)") + "/" + cmp.Or(e.Policy, "(removed)") + " until " + e.Until.Format(time.RFC3339)
}

func ending(e *client.Exception) string {
	if e == nil {
		return ""
	}
	return ", which ends the exception of " + exceptionText(*e)
}

func exceptionView(e account.Exception, holder, server account.Server) client.Exception {
	view := client.Exception{Server: server.Name, Policy: policyName(&server, e.Policy), Until: e.Until, By: e.By}
	if holder.Bundle != nil {
		if place := holder.Bundle.ByServer(server.ID); place != nil {
			view.Alias = place.Alias
		}
	}
	return view
}

// exceptionViews takes the servers by id, and leaves out an exception whose server has been removed.
func exceptionViews(exceptions []account.Exception, holder account.Server, servers map[string]account.Server) (views []client.Exception) {
	for _, e := range exceptions {
		if server := servers[e.Server]; server.ID != "" {
			views = append(views, exceptionView(e, holder, server))
		}
	}
	slices.SortFunc(views, func(a, b client.Exception) int { return strings.Compare(a.Server, b.Server) })
	return views
}

// exceptionsUsing names the first grants, of the server or of its bundles, whose running exception
// has this policy, or returns "".
func (s *Service) exceptionsUsing(ctx context.Context, who Caller, server account.Server, p account.Policy) (string, error) {
	holders := []account.Server{server}
	for bundle, err := range s.dir.AllBundles(ctx, who.tenant.ID) {
		if err != nil {
			return "", err
		}
		if bundle.Bundle.ByServer(server.ID) != nil {
			holders = append(holders, bundle)
		}
	}
	var names []string
	for _, holder := range holders {
		for grant, err := range s.dir.AllGrants(ctx, who.tenant.ID, holder.ID) {
			if err != nil || len(names) > mostNamed {
				return someOf(names), err
			}
			if grant.At(s.Now()).PolicyFor(server.ID, "") == p.ID {
				names = append(names, holder.Name+"/"+grant.Label)
			}
		}
	}
	return someOf(names), nil
}

func (s *Service) checkNoException(ctx context.Context, who Caller, server account.Server, p account.Policy) error {
	grants, err := s.exceptionsUsing(ctx, who, server, p)
	if err != nil || grants == "" {
		return err
	}
	return problem.Advise(problem.Conflict.Errorf("policy %q is used by running exceptions of the grants %s", p.Name, grants),
		"wait for their end, end them with `tollgate grant end-exception`, or add --force to have those calls refused until then",
		"wait for their end, or end each on its grant's page")
}

// BundledPolicies returns each policy of a bundle's servers as ALIAS=POLICY, which is what an
// exception of its grants can have.
func (s *Service) BundledPolicies(ctx context.Context, who Caller, name string) ([]string, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (choices []string, err error) {
		bundle, err := s.dir.Bundle(ctx, who.tenant.ID, name)
		if err != nil {
			return nil, err
		}
		servers, err := s.dir.BundledServers(ctx, &who.tenant, &bundle, nil)
		for _, at := range servers {
			for _, policy := range policyNames(*at.Server) {
				choices = append(choices, at.Place.Alias+"="+policy)
			}
		}
		return choices, err
	})
}
