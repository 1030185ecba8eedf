package account

import (
	"errors"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

func TestAGrantsSessionsAreBoundedAndOneInUseStays(t *testing.T) {
	t.Parallel()
	ctx, now := t.Context(), noon()
	docs := storetest.Local(t, noon).Docs
	sessions := Directory{Docs: docs}.Sessions("tenant", &Grant{ID: "grant", Server: NewBundleID()})
	open := func() string {
		token := secret.NewToken()
		id, err := sessions.Create(ctx, Session{Hash: secret.Hash(token)}, token, now)
		must(t, err)
		now = now.Add(time.Second)
		return id
	}
	use := func(id string) error {
		_, err := sessions.Update(ctx, id, now, func(*Session) error { return nil })
		return err
	}
	used := open()
	for i := range MaxSessions + 100 {
		if open(); i%100 == 0 {
			must(t, use(used))
		}
	}
	stored, err := docs.List(ctx, store.Listing{Partition: store.State("tenant"), Limit: 2 * MaxSessions})
	if must(t, err); len(stored) > MaxSessions {
		t.Errorf("%d sessions are stored", len(stored))
	}
	must(t, sessions.End(ctx, used))
	if err := use(used); !errors.Is(err, ErrNoSession) {
		t.Errorf("an ended session: %v", err)
	}
}
