package billing_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func bundled(bundle, server string) audit.Record {
	r := relayed()
	r.Bundle, r.Server, r.Grant = bundle, server, "of-"+bundle
	return r
}

func (f *fixture) bundleUsage(tenant account.Tenant, bundle string) billing.Usage {
	f.t.Helper()
	since := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	u, err := f.Usage(f.ctx, tenant, bundle, since, since.Add(90*day), always)
	ok(f.t, err)
	return u
}

func TestABundlesUsageIsTheSameBeforeAndAfterSealing(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 3})
	for _, r := range []audit.Record{relayed(), bundled("team", "s"), bundled("team", "t"), bundled("ops", "t")} {
		f.record(tenant, r)
	}
	one, two := billing.Tally{Calls: 1, Amount: 3}, billing.Tally{Calls: 2, Amount: 6}
	for _, when := range []string{"unsealed", "sealed"} {
		all, team := f.usage(tenant), f.bundleUsage(tenant, "team")
		same(t, when+": servers", all.Servers, billing.Breakdown{"s": {Tally: two}, "t": {Tally: two}})
		same(t, when+": bundles", all.Bundles, billing.Breakdown{"team": {Tally: two}, "ops": {Tally: one}})
		same(t, when+": the bundle's grant", all.Grants["of-team"], billing.Row{Label: "agent", Server: "team", Tally: two})
		same(t, when+": the bundle's days", team.Days, billing.Breakdown{"2100-01-31": {Tally: two}})
		same(t, when+": the bundle's servers", team.Servers, billing.Breakdown{"s": {Tally: one}, "t": {Tally: one}})
		same(t, when+": the bundle's grants", slices.Collect(maps.Keys(team.Grants)), []string{"of-team"})
		same(t, when+": the balance", team.Balance, -12)
		f.seal()
	}
	same(t, "verification", f.verify(tenant).Difference, "")
}

func TestABundlesTotalsCountEachPeriodOnceThroughKills(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	for step := 1; ; step++ {
		f.record(tenant, bundled("team", "s"))
		f.advance(sealed)
		service, died := f.killedAt(step)
		_, _ = f.runOn(service)
		f.run()
		same(t, fmt.Sprint("calls after a kill at step ", step), f.bundleUsage(tenant, "team").All.Calls, int64(step))
		if !died() {
			return
		}
	}
}

func TestArchivesKeepWhatARecordSaysOfItsBundle(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	want := bundled("team", "s")
	want.BundlePolicy, want.BundlePolicyVersion, want.ByBundle, want.Time = "shared", 2, true, f.Now()
	want.ID = f.record(tenant, want)
	f.record(tenant, relayed())
	f.seal()
	f.advance(40 * day)
	page, err := audit.Search(f.ctx, f.Service, audit.Query{Tenant: tenant.ID, Limit: 9, Filter: audit.Filter{Bundle: "team"}})
	ok(t, err)
	same(t, "records", page.Records, []audit.Record{want})
}

func TestManyBundlesShareTheRowsOfAPeriod(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	for i := range 100 {
		f.record(tenant, bundled(fmt.Sprint("b", i), "s"))
		r := bundled("b0", "s")
		r.Tool, r.Grant = fmt.Sprint(i), fmt.Sprint(i)
		f.record(tenant, r)
	}
	f.seal()
	u := f.bundleUsage(tenant, "b0")
	same(t, "calls, and rows of grants and tools", []int{int(u.All.Calls), len(u.Grants), len(u.Tools)}, []int{101, 50, 30})
}

func TestADaysBundlesOutlastAVersionThatKnowsNone(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	f.record(tenant, bundled("team", "s"))
	f.seal()
	type earlierDay struct {
		Through int64 `json:"through"`
		Totals  struct {
			All billing.Tally `json:"all"`
		} `json:"totals"`
	}
	today := store.Key{Partition: store.Billing(tenant.ID), Sort: "day/2100-01-31"}
	rewritten, err := store.Update(f.ctx, f.Store.Docs, today, func(*store.Item[earlierDay]) error { return nil })
	ok(t, err)
	same(t, "the day", rewritten.Value.Totals.All, billing.Tally{Calls: 1})
	same(t, "its bundles", f.usage(tenant).Bundles, billing.Breakdown{"team": {Tally: billing.Tally{Calls: 1}}})
}
