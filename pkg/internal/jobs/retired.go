package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	// graceTime lies between an owner's end and that of its counters. A call that was
	// identified before the first must not find its limit empty.
	graceTime   = billing.SealDelay
	forgetPage  = 200
	countersJob = "counters"
)

// ClearCounters does a scheduled round's deleting of counters, for a few seconds at most.
func ClearCounters(ctx context.Context, d *deployment.Deployment) []Failure {
	const longest = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	agenda, err := d.Directory().Agenda(ctx)
	if err != nil {
		return []Failure{failed(ctx, d, countersJob, "", err)}
	}
	return clearRetired(ctx, d, agenda.Retired)
}

// clearRetired deletes the counters of owners that are gone, until ctx ends. Tenants
// take turns, a step each, and one that fails waits for the next round.
func clearRetired(ctx context.Context, d *deployment.Deployment, retired []store.Item[account.Retired]) (failures []Failure) {
	queues := map[string][]store.Item[account.Retired]{}
	for _, it := range retired {
		if seen := it.Value.Seen; d.Now().Sub(seen).Abs() >= graceTime {
			queues[it.Value.Owner.Tenant] = append(queues[it.Value.Owner.Tenant], it)
		}
	}
	for len(queues) > 0 {
		for tenant, queue := range queues {
			more, err := clearSome(ctx, d, queue[0])
			if ctx.Err() != nil {
				return failures
			}
			if err != nil && !errors.Is(err, store.ErrConflict) {
				failures = append(failures, failed(ctx, d, countersJob, tenant, err))
				delete(queues, tenant)
				continue
			}
			if !more {
				queues[tenant] = queue[1:]
			}
			if len(queues[tenant]) == 0 {
				delete(queues, tenant)
			}
		}
	}
	return failures
}

// clearSome takes one step for a retired owner, and reports whether another can follow at once.
func clearSome(ctx context.Context, d *deployment.Deployment, it store.Item[account.Retired]) (more bool, err error) {
	r := &it.Value
	gone, err := d.Directory().Gone(ctx, r.Owner)
	if err != nil {
		return false, err
	}
	if r.Seen.IsZero() || r.Seen.After(d.Now()) || gone && !r.Gone {
		r.Seen, r.Gone = d.Now().UTC().Truncate(time.Second), gone
		_, err := store.Save(ctx, d.Store.Docs, it)
		return false, err
	}
	// An owner that is still there outlived a removal that was not finished.
	if gone {
		if more, err := d.Store.Calls.Forget(ctx, r.Owner.Tenant, r.Owner.Path(), forgetPage); more || err != nil {
			return more, err
		}
	}
	return false, d.Store.Docs.Delete(ctx, it.Key, it.Rev)
}
