package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// profilePush is a profile's policy on its way to a server that is being added.
type profilePush struct {
	to   *addition
	file *source.File
}

// applyProfile gives the profile's policy to the additions that await it. Nothing is
// pushed unless every scan succeeds.
func (s *Service) applyProfile(ctx context.Context, who Caller, edit *bundleEdit) error {
	var (
		pushes  []profilePush
		servers []account.Server
	)
	for _, add := range edit.additions {
		if add.policy.ID == awaitedPolicy {
			pushes, servers = append(pushes, profilePush{to: add}), append(servers, add.server)
		}
	}
	recommended, err := s.scanner.Recommend(ctx, who.tenant, servers, edit.profile)
	if err != nil {
		return err
	}
	for i, r := range recommended {
		if err = r.Err; err == nil {
			pushes[i].file, err = parseInTurn(ctx, client.PolicySource{Text: plain.JSON(r.Policy)})
		}
		if err != nil {
			return profileFailed(servers[i].Name, err)
		}
	}
	return inParallel(pushes, func(push profilePush) error { return s.pushProfile(ctx, who, push, edit.profile) })
}

func profileFailed(server string, err error) error {
	cause, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return fmt.Errorf("applying a profile to %s: %w", server, err)
	}
	why := func(text string) string { return strings.TrimPrefix(text, "scanning "+server+": ") }
	return problem.Advise(cause.Kind.Errorf("the bundle was not saved, since server %q could not be given the profile", server),
		why(cause.Message)+"; mend that (`tollgate server update "+server+"` sets its URL and headers), leave it out, or name a policy as "+server+"=POLICY",
		why(cause.ConsoleText())+"; mend that, leave the server out, or choose a policy for it")
}

// pushProfile never adds a version to a policy, which someone may have written and others
// may use. It takes the first of NAME, NAME-2 and so on that is free, or says the same.
func (s *Service) pushProfile(ctx context.Context, who Caller, push profilePush, profile risk.Profile) error {
	server, name := push.to.server, string(profile)
	for n := 2; ; n++ {
		live := server.Policies.ByName(name)
		if live == nil {
			break
		}
		if live.Hash == policystore.Hash(push.file.JSON) {
			push.to.policy = *live
			_, err := s.mendPolicy(ctx, who, push.file.JSON)
			return err
		}
		name = fmt.Sprintf("%s-%d", profile, n)
	}
	pushed, err := checkAndAudit(ctx, s, who, pushUseCase(server.Name, name), func(n *auditNote) (client.PushedPolicy, error) {
		return s.pushFile(ctx, who, n, server, name, push.file, policyBase{version: new(0)})
	})
	push.to.policy = account.Policy{ID: pushed.ID, Name: name}
	if err != nil {
		return profileFailed(server.Name, err)
	}
	return nil
}
