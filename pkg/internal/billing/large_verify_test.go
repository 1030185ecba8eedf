//go:build verify

package billing_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func TestLargePeriodIsSplitAndSearched(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	start := f.Now()
	var ids []string
	for range 50_003 {
		ids = append(ids, f.record(tenant, relayed()))
		f.advance(time.Millisecond)
	}
	f.seal()
	same(t, "parts", len(f.blobs(tenant.ID+"/archive/")), 2)
	same(t, "records", f.verify(tenant).Records, 50_003)

	f.advance(31 * day)
	q := audit.Query{Limit: 4, OldestFirst: true, Filter: audit.Filter{Since: start.Add(49_994 * time.Millisecond)}}
	same(t, "across the parts", f.search(tenant, q), ids[49_994:])
	q.OldestFirst = false
	slices.Reverse(ids)
	same(t, "backwards", f.search(tenant, q), ids[:9])
}
