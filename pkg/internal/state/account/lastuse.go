package account

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// useInterval is how often an instance writes one grant's last use.
const useInterval = 5 * time.Minute

type lastUse struct {
	At time.Time `json:"at"`
}

func lastUseKey(tenant, grant string) store.Key {
	return store.Key{Partition: store.State(tenant), Sort: "last-use/" + grant}
}

// LastUses keeps each grant's last use, to within five minutes.
type LastUses struct {
	docs  store.Docs
	noted *lru.Cache[string, time.Time]
}

// NewLastUses returns a LastUses over docs.
func NewLastUses(docs store.Docs) *LastUses {
	noted, _ := lru.New[string, time.Time](16384) // It fails only for a size below 1.
	return &LastUses{docs: docs, noted: noted}
}

// Record stores that a grant was used now, unless that was done lately.
func (u *LastUses) Record(ctx context.Context, tenant, grant string, now time.Time) error {
	if at, ok := u.noted.Get(grant); ok && now.Sub(at) < useInterval {
		return nil
	}
	u.noted.Add(grant, now)
	_, err := store.Update(ctx, u.docs, lastUseKey(tenant, grant), func(it *store.Item[lastUse]) error {
		// Many instances start together; one write serves for them all.
		if now.Sub(it.Value.At) < time.Minute {
			return store.ErrUnchanged
		}
		it.Value.At = now.UTC().Truncate(time.Second)
		return nil
	})
	return err
}

// LastUses returns each grant's last use, zero for one never used.
func (d Directory) LastUses(ctx context.Context, tenant string, grants []Grant) ([]time.Time, error) {
	keys := make([]store.Key, len(grants))
	for i, grant := range grants {
		keys[i] = lastUseKey(tenant, grant.ID)
	}
	items, err := store.LoadAll[lastUse](ctx, d.Docs, keys)
	times := make([]time.Time, len(items))
	for i, it := range items {
		times[i] = it.Value.At
	}
	return times, err
}
