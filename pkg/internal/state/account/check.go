package account

import (
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

func errNoCredential(text string) error {
	switch {
	case text == "":
		return problem.Unauthenticated.Errorf("No API key was sent. Send this agent's Tollgate key as \"Authorization: Bearer KEY\" or \"X-Api-Key: KEY\".")
	case strings.HasPrefix(text, TokenPrefix):
		return errSignInEnded()
	}
	return problem.Unauthenticated.Errorf("This is not a Tollgate agent key, or not all of one. Keys start with %s and come from `tollgate grant create`.", KeyPrefix)
}

func errSignInEnded() error {
	return problem.Unauthenticated.Errorf("This sign-in has expired or was ended. Sign in again.")
}

func (s *readSet) errInvalid() error {
	if s.Family != nil {
		return errSignInEnded()
	}
	return problem.Unauthenticated.Errorf("This API key is not valid here. Check it, or ask whoever runs this gateway for a new one.")
}

// what names the credential in a refusal.
func (s *readSet) what() string {
	if s.Family != nil {
		return "sign-in"
	}
	return "API key"
}

// checkSecret comes first, so that only a credential's holder learns why it is refused.
func (s *readSet) checkSecret(text string, now time.Time) error {
	switch {
	case s.Family != nil && anyAccepts(s.Family.AccessTokens, secret.Hash(text), now), s.Family == nil && s.Grant.Accepts(text, now):
		return nil
	case s.Grant.replaced(text):
		return problem.Unauthenticated.Errorf("This API key was replaced by a new one. Ask whoever runs this gateway for it.")
	}
	return s.errInvalid()
}

// checkStanding asks whether all that the credential rests on still holds. It puts the grant's
// running exceptions in force, and gives a signed-in grant the policy of its person's rule.
func (s *readSet) checkStanding(now time.Time) error {
	s.Grant = s.Grant.At(now)
	refuse := problem.Unauthenticated.Errorf
	switch status := s.Grant.Status(now); {
	case s.Tenant.ID == "", s.Tenant.Deleting, s.Grant.ID == "", s.Server.ID != s.Grant.Server,
		s.Grant.Person != s.ids.Person, s.Person != nil && s.Person.ID == "":
		return s.errInvalid()
	case s.Person != nil && s.Person.Disabled:
		return refuse("This %s belongs to %s, who has been disabled. Ask whoever runs this gateway for access.", s.what(), s.Person.Email)
	case s.Family != nil && !s.Family.Works(s.Grant, now), s.Own() && s.Grant.Epoch != s.Person.Epoch:
		return s.errInvalid()
	case status != Active:
		return refuse("This %s is %s. Ask whoever runs this gateway for access.", s.what(), status)
	case s.Tenant.Suspended:
		return problem.Forbidden.Errorf("This account is suspended. Ask whoever runs this gateway to resume it.")
	case s.Family != nil && s.Family.KeyHash != "" && !s.Server.TakesKeys():
		return refuse("Signing in with a key is no longer allowed here. Ask whoever runs this gateway for access.")
	case s.Own():
		return s.applyRule(now)
	}
	return nil
}

func (s *readSet) applyRule(now time.Time) error {
	rule := s.Server.RuleFor(s.Person, now)
	switch {
	case rule == nil && len(s.Person.LapsedGroups(now)) > 0:
		return problem.Unauthenticated.Errorf("%s last signed in over 30 days ago, so their groups are not known. Tell them to sign in again, on their own page or with any client.", s.Person.Email)
	case rule == nil:
		return problem.Forbidden.Errorf("%s no longer has access to %s. Ask whoever runs this gateway for it.", s.Person.Email, s.Server.Name)
	}
	ruled := *s.Grant
	ruled.Policy, s.Grant = rule.Policy, &ruled
	return nil
}

// checkURL takes the name in the request's path, which may have a tenant's before it.
func (s *readSet) checkURL(named string, reach Reach) error {
	tenant, name := SplitName(named)
	alias := ""
	if s.Family != nil {
		alias = s.Family.Alias
	}
	if name == s.Server.Name && (tenant == "" || tenant == s.Tenant.Name) && (alias == "" || alias == reach.Alias && !reach.Merged) {
		return nil
	}
	path := "/mcp/" + s.Server.Name
	if s.Family != nil {
		path = strings.TrimSuffix(SignInPath(s.Tenant.Name, s.Server.Name)+"/"+alias, "/")
	}
	return problem.Unauthenticated.Errorf("This %s belongs to another server. Use it at %s.", s.what(), path)
}
