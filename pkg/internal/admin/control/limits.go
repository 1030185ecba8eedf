package control

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// GrantLimits reads the counters of a grant's policies, in their present windows.
// per chooses a count of each limit that has as many per paths. That count
// tells whether a value was ever sent, so it is not for viewers.
func (s *Service) GrantLimits(ctx context.Context, who Caller, id string, paging Paging, per ...string) (client.Page[client.Limit], error) {
	role := account.Viewer
	if len(per) > 0 {
		role = account.PolicyManager
	}
	return checkAndRead(ctx, s, who, role, func() (out client.Page[client.Limit], err error) {
		grant, server, person, err := s.grantParts(ctx, who, id)
		if err != nil {
			return out, err
		}
		grant = s.asJudged(grant, server, person)
		limits, err := s.limitsOf(ctx, account.Access{Tenant: &who.tenant, Server: &server, Grant: &grant}, per)
		if err != nil {
			return out, err
		}
		page, err := pageByPlace(limits, paging)
		if err != nil {
			return out, err
		}
		out.Next = page.Next
		out.Items, err = s.meters(ctx, page.Items)
		return out, err
	})
}

// grantLimit is a limit with the counter that a grant's calls fall on.
type grantLimit struct {
	policy.Charge
	counter store.Counter
	// holder names the server or bundle whose policy has it, for a bundle's grant.
	holder string
}

// falls returns when the count next goes down. A sliding limit goes by its window's
// counter while that is ahead of its log, as it is when sliding has just been turned on.
func (l grantLimit) falls(used int64, log store.Log) time.Time {
	if !l.Sliding || used > log.Total() {
		return l.End
	}
	return log.FallsTo(used - 1)
}

// limitsOf returns each counter once. Of policies that share one, the lowest maximum stands.
func (s *Service) limitsOf(ctx context.Context, access account.Access, per []string) (limits []grantLimit, err error) {
	policies, err := s.policiesOf(ctx, access)
	if err != nil {
		return nil, err
	}
	now, places := s.Now(), map[store.Counter]int{}
	for _, attached := range policies {
		compiled, err := s.deployment.Compiled(ctx, access.Tenant.ID, attached.Live)
		if err != nil {
			return nil, err
		}
		owner := counter.Owner{Tenant: access.Tenant.ID, Grant: access.Grant, Shadow: compiled.Shadow()}.Under(attached)
		for _, charge := range compiled.Limits(now, per...) {
			limit := grantLimit{Charge: owner.Resolve(charge), counter: owner.Counter(charge)}
			if access.Server.Bundle != nil {
				limit.holder = attached.Holder.Name
			}
			if i, known := places[limit.counter]; !known {
				places[limit.counter], limits = len(limits), append(limits, limit)
			} else if limit.Max < limits[i].Max {
				limits[i] = limit
			}
		}
	}
	return limits, nil
}

// policiesOf returns all that a grant's calls may meet: a bundle's own policy, and then its servers'.
func (s *Service) policiesOf(ctx context.Context, access account.Access) ([]account.Attached, error) {
	policies := access.Policies()
	if access.Server.Bundle == nil {
		return policies, nil
	}
	servers, err := s.dir.BundledServers(ctx, access.Tenant, access.Server, access.Grant)
	for _, at := range servers {
		policies = append(policies, at.Policies()[0])
	}
	return policies, err
}

func (s *Service) meters(ctx context.Context, limits []grantLimit) ([]client.Limit, error) {
	counters := make([]store.Counter, len(limits))
	for i, l := range limits {
		counters[i] = l.counter
	}
	used, err := s.deployment.Store.Calls.Used(ctx, counters)
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	logs, err := s.deployment.Store.Calls.Logs(ctx, counters)
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	meters := make([]client.Limit, len(limits))
	for i, l := range limits {
		meters[i] = client.Limit{
			Server: l.holder, Counter: l.Counter, Scope: string(l.Scope), Window: l.Window, Sliding: l.Sliding, Rule: l.Rule, Max: l.Max.String(),
			Resets: l.falls(used[i], logs[i]), Split: l.Per == policy.PerEach || l.Scope == policy.ScopeSession,
		}
		if !meters[i].Split {
			spent := policy.Amount(used[i])
			meters[i].Used, meters[i].Left = spent.String(), max(l.Max-spent, 0).String()
		}
	}
	return meters, nil
}
