package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

// A bundle's own policy names tools by their servers' aliases, so a rule can stop
// applying without any edit of the policy. This file sees that it never does so silently.

func aliasesOf(places []account.Bundled) []string {
	aliases := make([]string, len(places))
	for i, place := range places {
		aliases[i] = place.Alias
	}
	return aliases
}

// inRules gives look the rules of one of a bundle's policies.
func inRules[T any](ctx context.Context, s *Service, who Caller, bundle string, p account.Policy, look func(*rules.Document) (T, error)) (none T, err error) {
	stored, err := s.deployment.Policies.Read(ctx, who.tenant.ID, p.Hash)
	if errors.Is(err, policystore.ErrDamaged) {
		return none, damagedPolicy(bundle, p.Name, p.Version)
	}
	if err != nil {
		return none, err
	}
	return InPolicyTurn(ctx, len(stored), func() (T, error) {
		doc, err := rules.Load(stored)
		if err != nil {
			return none, err
		}
		return look(doc)
	})
}

// strayRules warns of the first rules of a bundle's policy that name none of its aliases.
func (s *Service) strayRules(ctx context.Context, who Caller, bundle account.Server, p account.Policy) (warnings []string) {
	const most = 20
	stray, err := inRules(ctx, s, who, bundle.Name, p, func(doc *rules.Document) ([]rules.Mismatch, error) {
		return doc.WithoutAlias(aliasesOf(bundle.Bundle.Servers)), nil
	})
	if err != nil {
		s.deployment.Log.WarnContext(ctx, "reading a bundle's policy", "bundle", bundle.Name, "error", err)
		return []string{fmt.Sprintf("policy %q could not be read, so it was not compared with the bundle's aliases", p.Name)}
	}
	for _, m := range stray[:min(len(stray), most)] {
		warnings = append(warnings, fmt.Sprintf("in policy %q, %s", p.Name, m.Message))
	}
	if len(stray) > most {
		warnings = append(warnings, fmt.Sprintf("in policy %q, %d more names match nothing", p.Name, len(stray)-most))
	}
	return warnings
}

// checkRules refuses a change from before to bundle that takes a rule of the policy then
// in force away from its server. A rule that was stray already holds up no other change.
func (s *Service) checkRules(ctx context.Context, who Caller, bundle account.Server, before []account.Access, policyBefore string) error {
	b := bundle.Bundle
	live, switched := bundle.Policies.ByID(b.Policy), b.Policy != policyBefore
	moved := slices.DeleteFunc(slices.Clone(before), func(at account.Access) bool {
		place := b.ByServer(at.Server.ID)
		return place != nil && place.Alias == at.Place.Alias
	})
	if live == nil || !switched && len(moved) == 0 {
		return nil
	}
	loss, err := inRules(ctx, s, who, bundle.Name, *live, func(doc *rules.Document) (string, error) {
		if !switched {
			return lostRule(doc, b, moved), nil
		}
		if stray := doc.WithoutAlias(aliasesOf(b.Servers)); len(stray) > 0 {
			return account.Quoted(stray[0].Pattern) + " names no alias that the bundle would have", nil
		}
		return "", nil
	})
	if err != nil || loss == "" {
		return err
	}
	return problem.Advise(problem.Conflict.Errorf("nothing was changed, since in the bundle's policy %q, %s", live.Name, loss),
		"push rules that fit the new aliases under another name with `tollgate policy push "+bundle.Name+" NAME FILE`, and repeat this with --policy NAME",
		"first change that rule in the policy's editor")
}

// ruleLeftBehind is lostRule for the policy in force, and servers that have left the bundle.
func (s *Service) ruleLeftBehind(ctx context.Context, who Caller, bundle account.Server, away []account.Access) (string, error) {
	live := bundle.Policies.ByID(bundle.Bundle.Policy)
	if live == nil || len(away) == 0 {
		return "", nil
	}
	return inRules(ctx, s, who, bundle.Name, *live, func(doc *rules.Document) (string, error) { return lostRule(doc, bundle.Bundle, away), nil })
}

// lostRule describes a rule that one of the moved servers leaves behind, or returns "". One
// that leaves the bundle may hand its rules on to another that takes its alias.
func lostRule(doc *rules.Document, after *account.Bundle, moved []account.Access) string {
	for _, at := range moved {
		heirs, fate := aliasesOf(after.Servers), "would name an alias that is gone"
		if place := after.ByServer(at.Server.ID); place != nil {
			heirs, fate = []string{place.Alias}, fmt.Sprintf("would stop applying to server %q", at.Server.Name)
		}
		never := map[string]bool{}
		for _, m := range doc.WithoutAlias([]string{at.Place.Alias}) {
			never[m.Pattern] = true
		}
		for _, m := range doc.WithoutAlias(heirs) {
			if !never[m.Pattern] {
				return account.Quoted(m.Pattern) + " " + fate
			}
		}
	}
	return ""
}
