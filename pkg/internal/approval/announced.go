package approval

import (
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Announced notes that the notifications of a pending approval are stored.
func (st Store) Announced(ctx context.Context, id string) error {
	_, err := store.Update(ctx, st.Docs, st.key(pendingPrefix+id), func(it *store.Item[entry]) error {
		if !it.Exists() || it.Value.Announced {
			return store.ErrUnchanged
		}
		it.Value.Announced = true
		return nil
	})
	return err
}

// Unannounced returns the oldest pending approvals, about a page of them at
// most, that were opened before a time and never Announced.
func (st Store) Unannounced(ctx context.Context, before time.Time) (found []Approval, err error) {
	const page = 100
	for listing := (store.Listing{Partition: store.State(st.Tenant), Prefix: pendingPrefix, Limit: page}); len(found) < page; {
		entries, err := store.List[entry](ctx, st.Docs, listing)
		if err != nil {
			return nil, err
		}
		approvals, err := st.resolve(ctx, slices.DeleteFunc(slices.Clone(entries), func(it store.Item[entry]) bool {
			return it.Value.Announced || !it.Value.Facts.Created.Before(before)
		}))
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(approvals, func(a Approval) bool { return a.State.Status != Pending })...)
		if len(entries) < page {
			break
		}
		listing.After = entries[page-1].Key.Sort
	}
	return found, nil
}
