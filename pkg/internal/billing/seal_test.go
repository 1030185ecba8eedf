package billing_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestPeriodIsSealedFifteenMinutesAfterItEnds(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	f.calls(tenant, 1)
	f.advance(billing.Period - time.Millisecond)
	f.calls(tenant, 1)
	f.advance(time.Millisecond)
	f.calls(tenant, 1)
	f.advance(billing.SealDelay - time.Millisecond)
	same(t, "a millisecond early", f.run(), billing.Progress{})
	f.advance(time.Millisecond)
	same(t, "on time", f.run(), billing.Progress{Periods: 1, Records: 2, Charged: 2})

	keys := f.blobs(tenant.ID + "/archive/")
	if len(keys) != 1 || !regexp.MustCompile(`/date=2100-01-31/2300-0001-[0-9a-f]{64}\.jsonl\.gz$`).MatchString(keys[0]) {
		t.Errorf("archives: %q", keys)
	}
	f.advance(9 * day)
	f.calls(tenant, 1)
	same(t, "after days of not running", f.seal(), billing.Progress{Periods: 2, Records: 2, Charged: 2})
	same(t, "entries", f.verify(tenant).Entries, 3)
}

func TestRecordsThatExpiredUnsealedAreReportedOnce(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	lost := f.Now()
	f.calls(tenant, 5)
	f.advance(2 * day)
	f.calls(tenant, 1)
	f.advance(29 * day)
	if gaps := f.run().Gaps; len(gaps) != 1 || gaps[0].From.After(lost) || !gaps[0].Until.After(lost) {
		t.Errorf("gaps: %+v", gaps)
	}
	same(t, "balance", f.balance(tenant), -1)
	same(t, "the next run", f.seal(), billing.Progress{})
	verification := f.verify(tenant)
	same(t, "difference", verification.Difference, "")
	same(t, "gaps in the verification", len(verification.Gaps), 1)
}

func TestUnreadableRecordStopsSealingAndShowsAsLag(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	ok(t, f.Store.Calls.Settle(f.ctx, store.Record{Tenant: tenant.ID, ID: f.ids.New(f.Now()), Body: []byte("{")}, nil))
	f.advance(sealed + time.Hour)
	progress, err := f.Seal(f.ctx, tenant, always)
	if lag, _ := f.Lag(f.ctx, tenant); err == nil || lag < time.Hour {
		t.Errorf("got %+v, %v", progress, err)
	}
}

func TestLedgerAheadOfTheClockIsReported(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	f.advance(day)
	f.run()
	f.advance(-billing.SealDelay)
	f.run()
	f.advance(-time.Millisecond)
	if _, err := f.Seal(f.ctx, tenant, always); err == nil || !strings.Contains(err.Error(), "the clock is or was wrong") {
		t.Errorf("got %v", err)
	}
}

func TestSealAndVerifyAdvanceEvenWithNoTime(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	for range 3 {
		f.calls(tenant, 1)
		f.advance(sealed)
	}
	for step := range 4 {
		progress, err := f.Seal(f.ctx, tenant, never)
		ok(t, err)
		same(t, "periods", progress.Periods, int64(min(3-step, 1)))
	}
	var verification billing.Verification
	for step := range 3 {
		var err error
		verification, err = f.Verify(f.ctx, tenant, verification.Last.Seq, never)
		ok(t, err)
		same(t, "unfinished", verification.Unfinished, step < 2)
	}
	same(t, "balance", verification.Last.After.Balance, -3)
}

func TestTotalsStayBoundedAndStillAddUp(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 3, RefusalPrice: 1})
	for period := range 2 {
		f.calls(tenant, 2)
		for i := range 700 {
			r := refused("(default deny)")
			r.Tool = fmt.Sprint(period, i, strings.Repeat(`"`, 120))
			r.Server, r.Grant, r.Label = fmt.Sprintf("%063d", i), fmt.Sprintf("%d%025d", period, i), strings.Repeat(`"`, 100)
			r.Bundle = r.Server
			f.record(tenant, r)
		}
		f.seal()
	}
	u := f.usage(tenant)
	for name, rows := range map[string]billing.Breakdown{"days": u.Days, "hours": u.Hours, "servers": u.Servers, "grants": u.Grants, "tools": u.Tools} {
		var sum money.Amount
		for _, row := range rows {
			sum += row.Tally.Amount
		}
		same(t, name, sum, 1412)
	}
	same(t, "the real tool", u.Tools["save"].Tally, billing.Tally{Calls: 4, Amount: 12})
}

func TestUsageSaysWhenItLeftCallsOut(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 1})
	since := f.Now().Truncate(day)
	f.calls(tenant, 2)
	f.seal()
	f.calls(tenant, 1)
	u, err := f.Usage(f.ctx, tenant, "", since, since.Add(day), never)
	ok(t, err)
	same(t, "counted until", u.CountedUntil, f.Now())
	same(t, "calls", u.All.Calls, 2)
	same(t, "balance", u.Balance, -2)
}

func TestStatementsFollowTheMonthOfTheCall(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{CallPrice: 10})
	f.credit(tenant, "january", 100)
	f.advance(time.Hour - time.Second)
	f.calls(tenant, 3)
	f.advance(time.Second)
	f.calls(tenant, 1)
	f.credit(tenant, "february", 5)
	f.seal()
	for month, want := range map[string][]money.Amount{"2099-12": {0, 0, 0}, "2100-1": {0, 30, 70}, "": {70, 10, 65}} {
		s, err := f.Statement(f.ctx, tenant, month)
		ok(t, err)
		same(t, month+": opening, usage, closing", []money.Amount{s.Opening, s.Total.Amount, s.Closing}, want)
		same(t, month+": final", s.Final, month != "")
	}
	for _, month := range []string{"2100-13", "January", "2100-03"} {
		if _, err := f.Statement(f.ctx, tenant, month); !problem.Invalid.Is(err) {
			t.Errorf("%s: %v", month, err)
		}
	}
}

func (f *fixture) search(tenant account.Tenant, q audit.Query) []string {
	f.t.Helper()
	var ids []string
	for q.Tenant = tenant.ID; ; {
		page, err := audit.Search(f.ctx, f.Service, q)
		ok(f.t, err)
		for _, record := range page.Records {
			ids = append(ids, record.ID)
		}
		q.Cursor = page.Next
		if q.Cursor == "" {
			return ids
		}
	}
}

func TestSearchReadsArchivesPastTheRetention(t *testing.T) {
	onEach(t, func(t *testing.T, f *fixture) {
		tenant := f.tenant("a", billing.Terms{})
		var ids []string
		var times []time.Time
		for _, pause := range []time.Duration{0, time.Hour, 20 * day, 11 * day} {
			f.advance(pause)
			f.run()
			for range 5 {
				f.advance(2 * time.Minute)
				ids, times = append(ids, f.record(tenant, relayed())), append(times, f.Now())
			}
		}
		stored, err := f.Store.Calls.Records(f.ctx, store.Span{Tenant: tenant.ID, Limit: 99})
		ok(t, err)
		same(t, "records left in the store", len(stored), 10)

		for _, limit := range []int{3, 100} {
			for _, span := range [][2]int{{0, 19}, {2, 7}, {6, 13}} {
				q := audit.Query{Limit: limit, OldestFirst: true, Filter: audit.Filter{Since: times[span[0]], Until: times[span[1]]}}
				want := slices.Clone(ids[span[0]:span[1]])
				same(t, fmt.Sprint("oldest first ", limit, span), f.search(tenant, q), want)
				q.OldestFirst = false
				slices.Reverse(want)
				same(t, fmt.Sprint("newest first ", limit, span), f.search(tenant, q), want)
			}
		}
		same(t, "unbounded", f.search(tenant, audit.Query{Limit: 7, OldestFirst: true}), ids)
		found, err := audit.Find(f.ctx, f.Service, tenant.ID, ids[3])
		ok(t, err)
		same(t, "one record", found.ID, ids[3])
	})
}
