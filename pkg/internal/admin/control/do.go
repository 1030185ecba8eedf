package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// operatorOnly is the need of work that no member may do. Its changes go to
// the operator's own trail.
const operatorOnly account.Role = "operator"

// op describes a use case to do. Its zero value is allowed to nobody.
type op struct {
	need account.Role
	// action, such as "grant.revoke", is empty for work that changes nothing.
	action string
	target string
}

// note is a change's entry in the trail, to which the work may add. It must not
// be given a secret.
type note struct {
	target, detail string
}

// read does work that changes nothing.
func read[T any](ctx context.Context, s *Service, who Caller, need account.Role, work func() (T, error)) (T, error) {
	return do(ctx, s, who, op{need: need}, func(*note) (T, error) { return work() })
}

// do checks that who may do o, and does it between two writes of the trail.
func do[T any](ctx context.Context, s *Service, who Caller, o op, work func(*note) (T, error)) (T, error) {
	var none T
	if err := who.allowed(o.need); err != nil {
		return none, err
	}
	n := &note{}
	if o.action == "" {
		return work(n)
	}
	trail := audit.Trail{Docs: s.deployment.Store.Docs, Owner: who.tenant.ID}
	if o.need == operatorOnly {
		trail.Owner = store.System
	}
	now := s.Now()
	entry, err := trail.Begin(ctx, audit.Change{
		ID: s.ids.New(now), Time: now, Actor: who.member.Name, ActorID: who.member.ID, Action: o.action, Target: trailText(unchecked(o.target)),
	})
	if err != nil {
		return none, fmt.Errorf("writing the trail: %w", err)
	}
	result, err := work(n)
	if err == nil && n.target == "" {
		n.target = o.target
	}
	s.finish(ctx, trail, entry, n, err)
	return result, err
}

func (c Caller) allowed(need account.Role) error {
	switch {
	case need == operatorOnly && c.operator, c.May(need):
		return nil
	case need == operatorOnly:
		return problem.Forbidden.Errorf("only the operator of this deployment may do this")
	}
	return problem.Forbidden.Errorf("this needs the role %s, and %q has the role %s; ask an admin", need, c.member.Name, c.member.Role)
}

// finish stores a change's outcome. If it cannot, the change still stands in
// the trail, as of unknown outcome.
func (s *Service) finish(ctx context.Context, trail audit.Trail, entry audit.Entry, n *note, err error) {
	entry.Value.Target, entry.Value.Detail = cmp.Or(trailText(n.target), entry.Value.Target), trailText(n.detail)
	if refusal, refused := errors.AsType[*problem.Error](err); refused {
		entry.Value.Outcome, entry.Value.Detail = audit.Refused, trailText(quotation.ReplaceAllStringFunc(refusal.Message, unchecked))
	} else if err == nil {
		entry.Value.Outcome = audit.Done
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := trail.Finish(ctx, entry); err != nil {
		s.deployment.Log.ErrorContext(ctx, "finishing an entry of the trail", "change", entry.Value.ID, "error", err)
	}
}

// trailText bounds a text and drops any key or token that was typed where a
// name belongs.
func trailText(text string) string { return plain.Cut(account.WithoutSecrets(text), 400) }

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// unchecked returns what the trail may keep of a text that no use case has
// accepted. Every viewer reads the trail.
func unchecked(text string) string {
	if account.LooksLikeAddress(text) {
		return account.Withheld
	}
	return text
}
