package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// InPolicyTurn runs read, which reads so many bytes of a policy's text, in its turn at heavy work.
func InPolicyTurn[T any](ctx context.Context, bytes int, read func() (T, error)) (none T, err error) {
	// Reading a text of many small values takes a hundred times its size, for a moment.
	const memoryFactor = 100
	account := budget.From(ctx)
	if account.BeginWork(ctx, memoryFactor*int64(bytes)) != nil {
		return none, problem.Unavailable.Errorf("the gateway is busy with other heavy work, so the policy was not read and nothing was changed; try again")
	}
	defer account.EndWork()
	return read()
}

func parseInTurn(ctx context.Context, in client.PolicySource) (*source.File, error) {
	bytes := len(in.Text)
	for _, text := range in.Includes {
		bytes += len(text)
	}
	return InPolicyTurn(ctx, bytes, func() (*source.File, error) { return ParsePolicy(in) })
}

// ParsePolicy reads a source, and never a file of this machine. Its problem has
// a detail for each mistake, whose field is "text" or an included file's path.
func ParsePolicy(in client.PolicySource) (*source.File, error) {
	file, err := source.Parse([]byte(in.Text), source.Options{Include: func(path string) ([]byte, error) {
		if text, given := in.Includes[path]; given {
			return []byte(text), nil
		}
		return nil, errors.New("it was not sent with the policy; push from a file with `tollgate policy push`")
	}})
	mistakes, invalid := errors.AsType[source.Diagnostics](err)
	if !invalid {
		return file, err
	}
	refusal := &problem.Error{Kind: problem.Invalid, Message: "the policy is invalid: " + mistakes[0].String()}
	if len(mistakes) > 1 {
		refusal.Message += fmt.Sprintf(" (and %d more)", len(mistakes)-1)
	}
	for _, m := range mistakes[:min(len(mistakes), maxDiagnostics)] {
		detail := problem.Detail{Field: m.File, Message: m.Message, Line: m.Line, Column: m.Column}
		if m.File == "" {
			detail.Field = "text"
		}
		refusal.Details = append(refusal.Details, detail)
	}
	return nil, refusal
}

// maxDiagnostics keeps the answer about a hopeless file within a reply.
const maxDiagnostics = 1000

func policyWarnings(diagnostics []source.Diagnostic) []client.PolicyWarning {
	warnings := make([]client.PolicyWarning, min(len(diagnostics), maxDiagnostics))
	for i := range warnings {
		warnings[i] = client.PolicyWarning(diagnostics[i])
	}
	return warnings
}

// PushPolicy makes a source the live version of a policy, which it creates if
// need be. Pushing what is live already adds no version, and mends its
// stored copy if that is damaged.
func (s *Service) PushPolicy(ctx context.Context, who Caller, server, name string, in client.PolicyPush) (client.PushedPolicy, error) {
	return checkAndAudit(ctx, s, who, pushUseCase(server, name), func(n *auditNote) (none client.PushedPolicy, err error) {
		if err := account.CheckName("policy", name); err != nil {
			return none, err
		}
		stored, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, server)
		if err != nil {
			return none, err
		}
		file, err := parseInTurn(ctx, in.PolicySource)
		if err != nil {
			return none, err
		}
		return s.pushFile(ctx, who, n, stored, name, file, policyBase{in.BaseID, in.Base})
	})
}

func pushUseCase(server, name string) useCase {
	return useCase{account.PolicyManager, "policy.push", server + "/" + name}
}

func (s *Service) pushFile(ctx context.Context, who Caller, n *auditNote, holder account.Server, name string, file *source.File, base policyBase) (none client.PushedPolicy, err error) {
	mended := false
	for _, content := range [][]byte{file.JSON, file.Text} {
		wasDamaged, err := s.storePolicy(ctx, who, holder.Policies.ByName(name), content)
		if err != nil {
			return none, err
		}
		mended = mended || wasDamaged
	}
	next := account.Policy{ID: secret.NewID(), Name: name, Hash: policystore.Hash(file.JSON), Source: policystore.Hash(file.Text)}
	pushed, err := s.makeLive(ctx, who, n, holder, next, base, file)
	if mended {
		s.noteMending(ctx, who, n, &pushed)
	}
	return pushed, err
}

// RollbackPolicy adds a version with an earlier one's content, so history only grows.
func (s *Service) RollbackPolicy(ctx context.Context, who Caller, server, name string, in client.PolicyRollback) (client.PushedPolicy, error) {
	return checkAndAudit(ctx, s, who, useCase{account.PolicyManager, "policy.rollback", server + "/" + name}, func(n *auditNote) (none client.PushedPolicy, err error) {
		holder, live, history, err := s.livePolicy(ctx, who, server, name)
		if err != nil {
			return none, err
		}
		if err := (policyBase{id: in.BaseID}).check(server, name, &live); err != nil {
			return none, err
		}
		if in.Version == 0 {
			in.Version = live.Version - 1
			if in.Version == 0 {
				return none, problem.Conflict.Errorf("policy %q has only one version, so there is none to go back to", name)
			}
		}
		earlier, err := history.Version(ctx, in.Version)
		if err != nil {
			return none, err
		}
		mended, err := s.mendVersion(ctx, who, holder, earlier)
		if err != nil {
			return none, err
		}
		earlier.Restores = earlier.Version
		pushed, err := s.makeLive(ctx, who, n, holder, earlier, policyBase{live.ID, cmp.Or(in.Base, &live.Version)}, nil)
		if mended {
			s.noteMending(ctx, who, n, &pushed)
		}
		return pushed, err
	})
}

// noteMending tells the caller, the audit trail and the process log.
func (s *Service) noteMending(ctx context.Context, who Caller, n *auditNote, pushed *client.PushedPolicy) {
	pushed.Mended, n.detail = true, n.detail+", mended"
	s.deployment.Log.WarnContext(ctx, "a stored policy was damaged, and has been mended", "tenant", who.tenant.Name, "server", pushed.Server, "policy", pushed.Name)
}

// makeLive gives next's content the next version number, in one compare-and-swap of the server.
// file is that content, or nil where the request has not parsed it.
func (s *Service) makeLive(
	ctx context.Context, who Caller, n *auditNote, holder account.Server, next account.Policy, base policyBase, file *source.File,
) (client.PushedPolicy, error) {
	var pushed client.PushedPolicy
	next.By, next.At, next.Version = who.member.Name, s.Now(), 1
	holder, err := s.dir.Update(ctx, who.tenant.ID, holder, func(server *account.Server) error {
		live := server.Policies.ByName(next.Name)
		if live != nil && live.Hash == next.Hash && live.Source == next.Source {
			pushed = client.PushedPolicy{Policy: policyView(*server, *live)}
			return store.ErrUnchanged
		}
		if err := base.check(server.Name, next.Name, live); err != nil {
			return err
		}
		if live == nil {
			server.Policies = append(server.Policies, next)
			if server.Bundle != nil && server.Policies.ByID(server.Bundle.Policy) == nil {
				server.Bundle.Policy = next.ID
			}
			pushed = client.PushedPolicy{Policy: policyView(*server, next), Changed: true}
			if len(server.Policies) > account.MaxPolicies {
				return problem.Advise(problem.Conflict.Errorf("a %s has at most %d policies", server.Kind(), account.MaxPolicies),
					"remove one with `tollgate policy remove`", "remove one on the page of its history")
			}
			return nil
		}
		replaced := *live
		*live = next
		live.ID, live.Version = replaced.ID, replaced.Version+1
		pushed = client.PushedPolicy{Policy: policyView(*server, *live), Changed: true, Replaced: new(policyView(*server, replaced))}
		return s.dir.PolicyHistory(who.tenant.ID, server.ID, replaced).KeepLive(ctx)
	})
	n.detail = fmt.Sprintf("version %d", pushed.Version)
	if !pushed.Changed {
		n.detail += ", unchanged"
	}
	if err == nil {
		pushed.Warnings = s.pushWarnings(ctx, who, holder, pushed, file)
	}
	return pushed, err
}

// pushWarnings adds to a policy's own warnings, or takes from them, what only its bundles can show.
func (s *Service) pushWarnings(ctx context.Context, who Caller, holder account.Server, pushed client.PushedPolicy, file *source.File) []client.PolicyWarning {
	var together []string
	var alone []source.Diagnostic
	live, marks := *holder.Policies.ByName(pushed.Name), s.markReader(who)
	if file != nil {
		alone = file.Warnings
		marks.know(live.Hash, file.Policy)
	}
	if holder.Bundle != nil {
		together = s.strayRules(ctx, who, holder, live)
	}
	aboutMarks, alone := marks.pushed(ctx, holder, live, pushed.Replaced, alone)
	warnings := policyWarnings(alone)
	for _, warning := range append(together, aboutMarks...) {
		warnings = append(warnings, client.PolicyWarning{Message: warning})
	}
	return warnings
}

// policyBase is what a caller believes to be live. What it leaves out is not checked.
type policyBase struct {
	id string
	// version is 0 for no policy at all.
	version *int
}

func (b policyBase) check(server, name string, live *account.Policy) error {
	conflict := problem.Conflict.Errorf
	switch {
	case live == nil && b.id == "" && (b.version == nil || *b.version == 0):
		return nil
	case live == nil:
		return problem.Advise(conflict("policy %q does not exist, or has been removed", name), "push it as a new one", "save it as a new one")
	case b.id != "" && b.id != live.ID:
		return conflict("policy %q was removed, and another has its name now, at version %d by %s; nothing was changed", name, live.Version, live.By)
	case b.version == nil || *b.version == live.Version:
		return nil
	case *b.version == 0:
		return conflict("policy %q exists already, at version %d by %s", name, live.Version, live.By)
	default:
		return problem.Advise(conflict("this change is based on version %d, but version %d, by %s, is live", *b.version, live.Version, live.By),
			fmt.Sprintf("see `tollgate policy diff %s %s %d`, and base the change on version %d", server, name, *b.version, live.Version),
			"nothing was changed, so look at that version first")
	}
}
