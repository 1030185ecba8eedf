package approval

import (
	"context"
	"iter"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// ExpireAll ends every approval of a server that is pending or unused. It is for
// a store that has gone back in time, where their calls may have run since.
// Nothing else may be using that store.
func (st Store) ExpireAll(ctx context.Context, server string) error {
	for it, err := range st.expiredQueues(ctx, server) {
		if err == nil {
			_, err = store.Save(ctx, st.Docs, it)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Retire ends the approvals of a server or bundle that is being removed, and keeps what
// became of each. It stops when goOn says so, and can be run again for the rest.
func (st Store) Retire(ctx context.Context, id string, goOn func() bool) error {
	removed, err := store.Load[account.Server](ctx, st.Docs, account.ServerKey(st.Tenant, id))
	if err != nil {
		return err
	}
	if removed.Value.Bundle == nil {
		return st.retire(ctx, id, "", goOn)
	}
	for _, place := range removed.Value.Bundle.Servers {
		if err := st.retire(ctx, place.Server, removed.Value.Name, goOn); err != nil {
			return err
		}
	}
	return nil
}

// retire takes the queues that a bundle's grants have on a server, or with "" all of the server's.
func (st Store) retire(ctx context.Context, server, bundle string, goOn func() bool) error {
	for it, err := range st.expiredQueues(ctx, server) {
		if err != nil || !goOn() {
			return err
		}
		if bundle != "" && it.Value.Bundle != bundle {
			continue
		}
		for _, s := range it.Value.States {
			if err := st.copyToEntry(ctx, s); err != nil {
				return err
			}
		}
		if err := store.Remove(ctx, st.Docs, it.Key); err != nil {
			return err
		}
	}
	return nil
}

// expiredQueues yields a server's queues with their open approvals expired. It
// stores nothing.
func (st Store) expiredQueues(ctx context.Context, server string) iter.Seq2[store.Item[queue], error] {
	const page = 100
	all := st.queueKey(Ref{Server: server})
	return func(yield func(store.Item[queue], error) bool) {
		for listing := (store.Listing{Partition: all.Partition, Prefix: all.Sort, Limit: page}); ; {
			queues, err := store.List[queue](ctx, st.Docs, listing)
			if err != nil {
				yield(store.Item[queue]{}, err)
				return
			}
			for _, it := range queues {
				it.Value.expire(st.now())
				if !yield(it, nil) {
					return
				}
			}
			if len(queues) < page {
				return
			}
			listing.After = queues[page-1].Key.Sort
		}
	}
}
