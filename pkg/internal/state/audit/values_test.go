package audit

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

func newValues(t *testing.T) Values {
	t.Helper()
	vault, now := secret.File(filepath.Join(t.TempDir(), "root")), func() time.Time { return second(10) }
	must(t, vault.Save(t.Context(), secret.NewRoot()))
	return Values{Docs: storetest.Local(t, now).Docs, Ring: secret.NewRing(vault, now)}
}

func TestValuesAreKeptUntilTheyExpire(t *testing.T) {
	values := newValues(t)
	must(t, values.Put(t.Context(), "t", "kept", []byte("1"), second(11)))
	must(t, values.Put(t.Context(), "t", "expired", []byte("2"), second(10)))
	if got, err := values.Get(t.Context(), "t", strings.Fields("none kept expired")...); err != nil || got[0] != nil || string(got[1]) != "1" || got[2] != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestValuesAreSealedToTheirTenantAndRecord(t *testing.T) {
	values, ctx := newValues(t), t.Context()
	must(t, values.Put(ctx, "t", "r", []byte("hunter2"), second(11)))
	stored, err := values.Docs.Get(ctx, valuesKey("t", "r"))
	if err != nil || bytes.Contains(stored[0].Body, []byte("hunter2")) {
		t.Fatalf("stored as %+v, %v", stored, err)
	}
	for tenant, id := range map[string]string{"other": "r", "t": "other"} {
		_, err := values.Docs.Put(ctx, store.Doc{Key: valuesKey(tenant, id), Body: stored[0].Body})
		must(t, err)
		if got, err := values.Get(ctx, tenant, strings.Fields(id)...); !errors.Is(err, secret.ErrForged) {
			t.Errorf("copied to %s/%s, they read as %q, %v", tenant, id, got, err)
		}
	}
}
