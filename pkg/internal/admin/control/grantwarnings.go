package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// A change of an access rule or of a bundle changes standing policies and ends no exception.
// Whoever makes it to stop an agent has to be told.

// exceptionWarnings names the grants of a server or bundle that have a running exception, and match.
func (s *Service) exceptionWarnings(ctx context.Context, who Caller, holder string, match func(judged *account.Grant) bool) []string {
	names, err := firstNames(s.dir.AllGrants(ctx, who.tenant.ID, holder), func(g account.Grant) (string, bool) {
		judged := g.At(s.Now())
		return g.Label, len(judged.InForce) > 0 && match(judged)
	})
	switch {
	case err != nil:
		s.deployment.Log.WarnContext(ctx, "looking for running exceptions", "error", err)
		return []string{"The grants could not be read, so some may stay under an exception."}
	case names == "":
		return nil
	}
	return []string{fmt.Sprintf("The grants %s stay under their exceptions, until those run out or are ended.", names)}
}

// ruleExceptions warns of the signed-in grants for which an exception replaces a rule's policy.
func (s *Service) ruleExceptions(ctx context.Context, who Caller, name, rule string) []string {
	server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, name)
	if err != nil || server.Bundle != nil {
		return nil // The rule stands, with or without a warning.
	}
	return s.exceptionWarnings(ctx, who, server.ID, func(g *account.Grant) bool {
		if !g.SignedIn {
			return false
		}
		person, err := s.dir.PersonByID(ctx, who.tenant.ID, g.Person)
		if err != nil {
			return true
		}
		theirs := server.RuleFor(&person, s.Now())
		return theirs != nil && theirs.ID == rule
	})
}

// placeExceptions warns of the bundle's grants for which an exception replaces a policy that an edit has chosen.
func (s *Service) placeExceptions(ctx context.Context, who Caller, bundle account.Server, edit bundleEdit) []string {
	if edit.Profile == "" && !slices.ContainsFunc(edit.Add, func(e client.BundleEntry) bool { return e.Policy != "" }) {
		return nil
	}
	return s.exceptionWarnings(ctx, who, bundle.ID, func(g *account.Grant) bool {
		return slices.ContainsFunc(edit.additions, func(add *addition) bool { return add.policy.ID != "" && g.PolicyFor(add.server.ID, "") != "" })
	})
}
