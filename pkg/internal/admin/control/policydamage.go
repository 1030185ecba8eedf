package control

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

func damagedPolicy(server, name string, version int) error {
	return problem.Advise(problem.Unavailable.Errorf("the stored copy of version %d of policy %q is damaged", version, name),
		"push its file again with `tollgate policy push "+server+" "+name+" FILE`", "save its text again in the policy's editor")
}

// PolicyRemains is Policy that bears with damage: it sets Damaged, and leaves out
// the text or the document that is lost.
func (s *Service) PolicyRemains(ctx context.Context, who Caller, server, name string, version int) (client.PolicyDetail, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (none client.PolicyDetail, err error) {
		holder, _, history, err := s.livePolicy(ctx, who, server, name)
		if err != nil {
			return none, err
		}
		p, err := history.Version(ctx, version)
		if err != nil {
			return none, err
		}
		return s.readPolicy(ctx, who, holder, p)
	})
}

func (s *Service) readPolicy(ctx context.Context, who Caller, server account.Server, p account.Policy) (client.PolicyDetail, error) {
	text, textErr := s.deployment.Policies.Read(ctx, who.tenant.ID, p.Source)
	document, documentErr := s.deployment.Policies.Read(ctx, who.tenant.ID, p.Hash)
	detail := client.PolicyDetail{Policy: policyView(server, p), Text: string(text), Document: document}
	for _, err := range []error{textErr, documentErr} {
		if errors.Is(err, policystore.ErrDamaged) {
			detail.Damaged = true
		} else if err != nil {
			return client.PolicyDetail{}, err
		}
	}
	return detail, nil
}

// CheckedPolicies is Policies that reads each one from the store, whatever a
// gateway has in its cache, and marks those that are damaged.
func (s *Service) CheckedPolicies(ctx context.Context, who Caller, serverName string, paging Paging) (client.Page[client.Policy], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (none client.Page[client.Policy], err error) {
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, serverName)
		if err != nil {
			return none, err
		}
		paging.Limit = min(paging.size(), checkedAtOnce)
		page := policyPage(server, paging)
		listed := make([]*client.Policy, len(page.Items))
		for i := range listed {
			listed[i] = &page.Items[i]
		}
		return page, inParallel(listed, func(p *client.Policy) error {
			detail, err := s.readPolicy(ctx, who, server, *server.Policies.ByName(p.Name))
			p.Damaged = detail.Damaged
			return err
		})
	})
}

// checkedAtOnce bounds the policies that one request reads.
const checkedAtOnce = 100

// storePolicy stores a policy's JSON or text. What the live version has too
// is checked, and mended if need be.
func (s *Service) storePolicy(ctx context.Context, who Caller, live *account.Policy, content []byte) (mended bool, err error) {
	if hash := policystore.Hash(content); live != nil && (hash == live.Hash || hash == live.Source) {
		return s.mendPolicy(ctx, who, content)
	}
	_, err = s.deployment.Policies.Put(ctx, who.tenant.ID, content)
	return false, err
}

func (s *Service) mendPolicy(ctx context.Context, who Caller, content []byte) (mended bool, err error) {
	mended, err = s.deployment.Policies.Mend(ctx, who.tenant.ID, content)
	if errors.Is(err, policystore.ErrDamaged) {
		s.deployment.Log.ErrorContext(ctx, "a damaged policy could not be mended", "tenant", who.tenant.Name, "error", err)
		err = problem.Unavailable.Errorf("the stored policy is damaged, and the store did not take a whole copy, so no version was added; the deployment's process log has the cause")
	}
	return mended, err
}

// mendVersion sees to it that a version is whole before it goes live. Its JSON can be
// made again from a text that includes no file. Its text cannot be made again.
func (s *Service) mendVersion(ctx context.Context, who Caller, server account.Server, p account.Policy) (mended bool, err error) {
	remains, err := s.readPolicy(ctx, who, server, p)
	if err != nil || !remains.Damaged {
		return false, err
	}
	file, err := parseInTurn(ctx, client.PolicySource{Text: remains.Text})
	if err != nil || policystore.Hash(file.JSON) != p.Hash {
		return false, damagedPolicy(server.Name, p.Name, p.Version)
	}
	return s.mendPolicy(ctx, who, file.JSON)
}
