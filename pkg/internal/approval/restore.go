package approval

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/store"
)

// ExpireAll ends every approval of a server that is pending or unused. It is for
// a store that has gone back in time, where their calls may have run since.
// Nothing else may be using that store.
func (d Desk) ExpireAll(ctx context.Context, server string) error {
	const page = 100
	all := d.queueKey(Ref{Server: server})
	for listing := (store.Listing{Partition: all.Partition, Prefix: all.Sort, Limit: page}); ; {
		queues, err := store.List[queue](ctx, d.Docs, listing)
		if err != nil {
			return err
		}
		for _, it := range queues {
			now := d.now()
			for i := range it.Value.States {
				if s := &it.Value.States[i]; s.Status == Pending || s.Status == Approved {
					s.Status, s.Version = Expired, s.Version+1
					if now.Before(s.Expires) {
						s.Expires = now
					}
				}
			}
			if _, err := store.Save(ctx, d.Docs, it); err != nil {
				return err
			}
		}
		if len(queues) < page {
			return nil
		}
		listing.After = queues[page-1].Key.Sort
	}
}
