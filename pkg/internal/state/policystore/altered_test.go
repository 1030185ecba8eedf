package policystore

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

func TestAnAlteredBlobIsNeverAPolicy(t *testing.T) {
	blobs := storetest.Local(t, time.Now).Blobs
	hash := Hash([]byte(`{"version":"1","default":"deny"}`))
	if err := blobs.Put(t.Context(), name{"t", hash}.key(), strings.NewReader(`{"version":"1","default":"allow"}`)); err != nil {
		t.Fatal(err)
	}
	if p, err := New(blobs).Compiled(t.Context(), "t", hash); p != nil || !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "altered") {
		t.Errorf("got %v, %v", p, err)
	}
	if p, err := New(blobs).Compiled(t.Context(), "other", hash); p != nil || !errors.Is(err, ErrDamaged) {
		t.Errorf("a missing blob gave %v, %v", p, err)
	}
}
