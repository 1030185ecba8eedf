package billing_test

import (
	"crypto/rand"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// BenchmarkSealMillion seals one period of 1,000,000 records, each with a tool
// name of its own that does not compress.
func BenchmarkSealMillion(b *testing.B) {
	const records, mostMB = 1_000_000, 128
	for range b.N {
		b.StopTimer()
		f := newFixture(b, storetest.Local)
		tenant := f.tenant("a", billing.Terms{CallPrice: 1})
		for i := range records {
			r := relayed()
			r.Tool, r.Grant, r.Args = rand.Text()+rand.Text(), fmt.Sprint("g", i%10_000), []string{"session", "notes"}
			f.record(tenant, r)
			if i%4 == 0 {
				f.advance(time.Millisecond)
			}
		}
		b.StartTimer()
		same(b, "report", f.seal(), billing.Progress{Periods: 1, Records: records, Charged: records})
	}
	// Go's own statistics leave out SQLite's memory.
	var usage syscall.Rusage
	ok(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	peak := float64(usage.Maxrss) * 1024 / 1e6
	b.ReportMetric(peak, "peak-MB")
	if peak > mostMB {
		b.Errorf("took %.0f MB, above %d", peak, mostMB)
	}
}
