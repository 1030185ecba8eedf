package control

import (
	"context"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// GrantLimits reads the counters of a grant's policy, in their present windows.
// per chooses a count of each limit that has as many per paths. That count
// tells whether a value was ever sent, so it is not for viewers.
func (s *Service) GrantLimits(ctx context.Context, who Caller, id string, paging Paging, per ...string) (client.Page[client.Limit], error) {
	role := account.Viewer
	if len(per) > 0 {
		role = account.PolicyManager
	}
	return checkAndRead(ctx, s, who, role, func() (out client.Page[client.Limit], err error) {
		grant, server, err := s.grantAndServer(ctx, who, id)
		if err != nil {
			return out, err
		}
		var compiled *policy.Policy
		if live := server.Policies.ByID(grant.Policy); live != nil {
			if compiled, err = s.deployment.Policies.Compiled(ctx, who.tenant.ID, live.Hash); err != nil {
				return out, err
			}
		}
		page, err := pageByPlace(compiled.Limits(s.Now(), per...), paging)
		if err != nil {
			return out, err
		}
		out.Next = page.Next
		out.Items, err = s.meters(ctx, counter.Owner{Tenant: who.tenant.ID, Grant: &grant, Shadow: compiled.Shadow()}, page.Items)
		return out, err
	})
}

func (s *Service) meters(ctx context.Context, owner counter.Owner, limits []policy.Charge) ([]client.Limit, error) {
	counters := make([]store.Counter, len(limits))
	for i, l := range limits {
		counters[i] = owner.Counter(l)
	}
	used, err := s.deployment.Store.Calls.Used(ctx, counters)
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	meters := make([]client.Limit, len(limits))
	for i, l := range limits {
		meters[i] = client.Limit{
			Counter: l.Counter, Scope: string(l.Scope), Window: l.Window, Rule: l.Rule, Max: l.Max.String(), Resets: l.End,
			Split: l.Per == policy.PerEach || l.Scope == policy.ScopeSession,
		}
		if !meters[i].Split {
			spent := policy.Amount(used[i])
			meters[i].Used, meters[i].Left = spent.String(), max(l.Max-spent, 0).String()
		}
	}
	return meters, nil
}
