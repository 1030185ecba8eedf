package billing_test

import (
	"fmt"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func finding(r audit.Record, found map[string]int) audit.Record {
	r.Found = found
	return r
}

func withheld() audit.Record {
	r := finding(relayed(), map[string]int{"private_key": 1})
	r.Outcome, r.WithheldBy = "withheld", "/results/block"
	return r
}

func TestFindsAreCountedAlikeBeforeAndAfterSealing(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 3})
	f.record(tenant, relayed())
	f.record(tenant, withheld())
	f.record(tenant, finding(refused("/all_tools/deny_if/0"), map[string]int{"card": 1}))
	f.record(tenant, finding(bundled("team", "s"), map[string]int{"card": 5, "employee": 2}))
	for _, then := range []func(){func() { f.advance(billing.Lateness * 2) }, func() {}, func() { f.seal() }, func() {}} {
		for what, totals := range map[string]billing.Totals{"usage": f.usage(tenant).Totals, "summary": f.summary(tenant, always).Totals} {
			same(t, what, totals.Found, billing.Finds{"any": 3, "private_key": 1, "card": 2, "employee": 1})
			same(t, what+": withheld, and calls", []int64{totals.Withheld, totals.All.Calls}, []int64{1, 3})
		}
		same(t, "the bundle", f.bundleUsage(tenant, "team").Found, billing.Finds{"any": 1, "card": 1, "employee": 1})
		then()
	}
	same(t, "the balance", f.balance(tenant), -9)
	same(t, "verification", f.verify(tenant).Difference, "")
}

func TestADayKeepsTheBusiestPatternsAndEveryDetector(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	f.record(tenant, finding(relayed(), map[string]int{"iban": 1}))
	for period := range 2 {
		for i := range 300 {
			f.record(tenant, finding(relayed(), map[string]int{fmt.Sprintf("p%d-%d", period, i): 1, "usual": 1}))
		}
		f.seal()
	}
	found := f.usage(tenant).Found
	same(t, "names", len(found), 64+3)
	same(t, "counts", []int64{found["any"], found["iban"], found["usual"], found[audit.OtherFinds]}, []int64{601, 1, 600, 600 - 63})
}

func TestArchivesAreSearchedByTheirFinds(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	want := withheld()
	want.Time = f.Now()
	want.ID = f.record(tenant, want)
	f.record(tenant, relayed())
	f.seal()
	f.advance(40 * day)
	for _, filter := range []audit.Filter{{Found: "private_key"}, {Found: audit.AnyFind}, {Outcome: "withheld"}} {
		page, err := audit.Search(f.ctx, f.Service, audit.Query{Tenant: tenant.ID, Limit: 9, Filter: filter})
		ok(t, err)
		same(t, "records", page.Records, []audit.Record{want})
	}
}
