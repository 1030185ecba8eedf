package control

import (
	"context"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func (c Caller) signInURL(server string) string {
	return c.base + account.SignInPath(c.tenant.Name, server)
}

func ruleView(server *account.Server, r account.AccessRule) client.AccessRule {
	return client.AccessRule{ID: r.ID, Allowance: client.Allowance{Person: r.Person, Group: r.Group, Domain: r.Domain, Keys: r.Keys, Policy: policyName(server, r.Policy)}}
}

func (s *Service) accessView(who Caller, server account.Server) client.Access {
	rules := pageOf(server.Access, "", func(r account.AccessRule) client.AccessRule { return ruleView(&server, r) }).Items
	view := client.Access{Server: server.Name, Bundle: server.Bundle != nil, URL: who.signInURL(server.Name), Rules: rules}
	if len(rules) > 0 {
		view.Warnings = append(s.signInWarnings(who, server), ruleWarnings(view)...)
	}
	return view
}

// Access returns who may sign in to a server or bundle.
func (s *Service) Access(ctx context.Context, who Caller, name string) (client.Access, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Access, error) {
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, name)
		return s.accessView(who, server), err
	})
}

// ruleEdit changes a server's rules, and returns the one that it was about, if one.
type ruleEdit func(*account.Server) (account.AccessRule, error)

// changeAccess changes the rules of the server or bundle that use targets, in one write.
func (s *Service) changeAccess(ctx context.Context, who Caller, use useCase, edit ruleEdit) (client.ChangedAccess, error) {
	return checkAndAudit(ctx, s, who, use, func(n *auditNote) (out client.ChangedAccess, err error) {
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, use.target)
		if err != nil {
			return out, err
		}
		var rule account.AccessRule
		server, err = s.dir.Update(ctx, who.tenant.ID, server, func(server *account.Server) (err error) {
			before := server.Access
			server.Access = slices.Clone(before)
			if rule, err = edit(server); err == nil && len(server.Access) > account.MaxAccessRules {
				return problem.Conflict.Errorf("a %s may have %d access rules; put people into groups", server.Kind(), account.MaxAccessRules)
			}
			out.Changed = !slices.Equal(before, server.Access)
			return err
		})
		if err != nil {
			return out, err
		}
		out.Access = s.accessView(who, server)
		n.detail = rulesText(out.Rules...)
		if rule.ID != "" {
			out.Rule = new(ruleView(&server, rule))
			n.detail = rulesText(*out.Rule)
		}
		return out, nil
	})
}

// rulesText words rules for the audit trail.
func rulesText(rules ...client.AccessRule) string {
	texts := make([]string, len(rules))
	for i, r := range rules {
		texts[i] = strings.TrimSuffix(r.Whom()+" under "+r.Policy, " under ")
	}
	return orNone(strings.Join(texts, "; "))
}

// AllowAccess adds a rule, or changes the one that admits the same people.
func (s *Service) AllowAccess(ctx context.Context, who Caller, name string, in client.NewAccessRule) (client.ChangedAccess, error) {
	out, err := s.changeAccess(ctx, who, useCase{account.Admin, "access.allow", name}, func(server *account.Server) (account.AccessRule, error) {
		rule, err := parseRule(server, withHeldPolicy(server, in.Allowance))
		if err != nil {
			return rule, err
		}
		place := len(server.Access)
		if held := placeOfRule(server, rule.ID); held >= 0 {
			place, server.Access = held, slices.Delete(server.Access, held, held+1)
		}
		if in.Before != "" && in.Before != rule.ID {
			if place = placeOfRule(server, in.Before); place < 0 {
				return rule, noRule(server, in.Before)
			}
		}
		server.Access = slices.Insert(server.Access, place, rule)
		return rule, nil
	})
	if err == nil {
		out.Warnings = append(out.Warnings, s.reachWarnings(ctx, who, out.Rules, *out.Rule)...)
		out.Warnings = append(out.Warnings, s.ruleExceptions(ctx, who, out.Server, out.Rule.ID)...)
	}
	return out, err
}

// withHeldPolicy lets a rule be moved without naming its policy again.
func withHeldPolicy(server *account.Server, in client.Allowance) client.Allowance {
	rule, _ := parseWhom(in) // One that is wrong matches none, and parseRule reports it.
	if i := slices.IndexFunc(server.Access, admitsAs(rule)); i >= 0 && in.Policy == "" {
		in.Policy = policyName(server, server.Access[i].Policy)
	}
	return in
}

// SetAccess replaces all the rules of a server or bundle.
func (s *Service) SetAccess(ctx context.Context, who Caller, name string, in client.AccessList) (client.ChangedAccess, error) {
	return s.changeAccess(ctx, who, useCase{account.Admin, "access.set", name}, func(server *account.Server) (none account.AccessRule, err error) {
		var rules []account.AccessRule
		for _, allowance := range in.Rules[:min(len(in.Rules), account.MaxAccessRules+1)] {
			rule, err := parseRule(server, allowance)
			if err != nil {
				return none, err
			}
			if slices.ContainsFunc(rules, admitsAs(rule)) {
				return none, problem.Field("rules", "%s has two rules, of which the second could never match", allowance.Whom())
			}
			rules = append(rules, rule)
		}
		server.Access = rules
		return none, nil
	})
}

// RemoveAccessRule takes one rule away.
func (s *Service) RemoveAccessRule(ctx context.Context, who Caller, name, id string) (client.ChangedAccess, error) {
	return s.changeAccess(ctx, who, useCase{account.Admin, "access.remove", name}, func(server *account.Server) (account.AccessRule, error) {
		i := placeOfRule(server, id)
		if i < 0 {
			return account.AccessRule{}, noRule(server, id)
		}
		rule := server.Access[i]
		server.Access = slices.Delete(server.Access, i, i+1)
		return rule, nil
	})
}

func placeOfRule(server *account.Server, id string) int {
	return slices.IndexFunc(server.Access, func(r account.AccessRule) bool { return r.ID == id })
}

func noRule(server *account.Server, id string) error {
	return problem.Advise(problem.NotFound.Errorf("%s %q has no access rule %s", server.Kind(), server.Name, account.Quoted(id)),
		"`tollgate access list "+server.Name+"` shows their ids", "")
}

// admitsAs picks the rules that admit the same people as rule.
func admitsAs(rule account.AccessRule) func(account.AccessRule) bool {
	return func(other account.AccessRule) bool {
		other.ID, other.Policy = rule.ID, rule.Policy
		return other == rule
	}
}

// parseRule returns the rule that is asked for, under the id of any that admits the same people.
func parseRule(server *account.Server, in client.Allowance) (account.AccessRule, error) {
	rule, err := parseWhom(in)
	if err != nil {
		return rule, err
	}
	rule.ID = secret.NewID()
	if i := slices.IndexFunc(server.Access, admitsAs(rule)); i >= 0 {
		rule.ID = server.Access[i].ID
	}
	rule.Policy, err = rulePolicy(server, in)
	return rule, err
}

func parseWhom(in client.Allowance) (rule account.AccessRule, err error) {
	in.Policy = ""
	switch in {
	case client.Allowance{Keys: true}:
		rule.Keys = true
	case client.Allowance{}:
		err = problem.Field("person", "a rule needs a person, a group, a domain or keys")
	case client.Allowance{Person: in.Person}:
		rule.Person, err = parsePerson("person", in.Person)
	case client.Allowance{Group: in.Group}:
		rule.Group, err = account.ParseGroup(in.Group)
	case client.Allowance{Domain: in.Domain}:
		rule.Domain, err = account.ParseDomain(in.Domain)
	default:
		err = problem.Field("person", "a rule takes only one of a person, a group, a domain and keys")
	}
	return rule, err
}

func rulePolicy(server *account.Server, in client.Allowance) (string, error) {
	switch takesNone := in.Keys || server.Bundle != nil; {
	case takesNone && in.Policy == "":
		return "", nil
	case in.Keys:
		return "", problem.Field("policy", "a rule for agents' keys takes no policy, since that of the key's grant holds")
	case takesNone:
		return "", problem.Field("policy", "%q is a bundle, whose rules take no policy, since the bundle's hold; make a second bundle for another level of access", server.Name)
	case in.Policy != "":
		return policyID(*server, in.Policy)
	case len(server.Policies) == 1:
		return server.Policies[0].ID, nil
	case len(server.Policies) == 0:
		return "", problem.Advise(problem.Field("policy", "a rule needs a policy, and server %q has none", server.Name),
			"push one with `tollgate policy push "+server.Name+" NAME FILE`", "give it one first")
	}
	several := problem.Field("policy", "a rule needs a policy, and server %q has %d", server.Name, len(server.Policies))
	return "", problem.Advise(several, "add --policy with one of those that `tollgate policy list "+server.Name+"` shows", "choose one")
}
