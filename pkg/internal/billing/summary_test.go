package billing_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// summary covers the days that usage does.
func (f *fixture) summary(tenant account.Tenant, more func() bool) billing.Summary {
	f.t.Helper()
	since := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	s, err := f.Summary(f.ctx, tenant, since, since.Add(90*day), more)
	ok(f.t, err)
	return s
}

func upTo(records int) func() bool {
	return func() bool {
		records--
		return records >= 0
	}
}

// write stores a record under the id that it has.
func (f *fixture) write(tenant account.Tenant, r audit.Record) {
	f.t.Helper()
	ok(f.t, f.Store.Calls.Settle(f.ctx, store.Record{Tenant: tenant.ID, ID: r.ID, Body: r.Encode()}, nil))
}

func (f *fixture) subtotals(tenant account.Tenant) []store.Doc {
	f.t.Helper()
	docs, err := f.Store.Docs.List(f.ctx, store.Listing{Partition: store.Billing(tenant.ID), Prefix: "subtotal/", Limit: 1000})
	ok(f.t, err)
	return docs
}

func unsettled() audit.Record {
	r := relayed()
	r.Decision, r.Outcome = audit.Pending, audit.Unknown
	return r
}

// counts leaves out the prices, which a summary has only in its balance.
func counts(rows billing.Breakdown) map[string][3]int64 {
	all := map[string][3]int64{}
	for name, row := range rows {
		all[name] = [3]int64{row.Tally.Calls, row.Tally.Refusals, row.Tally.Unbilled}
	}
	return all
}

// Usage reads every unsealed record each time, so it knows the answer.
func TestASummaryAgreesWithUsageWhateverHappens(t *testing.T) {
	onEach(t, func(t *testing.T, f *fixture) {
		tenant := f.tenant("a", billing.Terms{CallPrice: 3, RefusalPrice: 1, FreeCalls: 40})
		random := rand.New(rand.NewPCG(1, 2))
		var running []audit.Record
		events := []func(){
			func() { f.calls(tenant, 2) },
			func() { f.record(tenant, refused("x")) },
			func() { f.advance(time.Duration(random.IntN(200_000)) * time.Millisecond) },
			func() { f.advance(time.Minute) },
			func() { f.run() },
			func() { ok(t, f.Subtotal(f.ctx, tenant, upTo(random.IntN(5)))) },
			func() { // It has waited for a person, and so is stored behind later ones.
				r := relayed()
				r.ID, r.Grant = f.ids.New(f.Now().Add(-time.Duration(random.Int64N(int64(billing.Lateness))))), "late"
				f.write(tenant, r)
			},
			func() {
				r := relayed()
				r.ID = f.record(tenant, unsettled())
				running = append(running, r)
			},
			func() {
				if len(running) > 1 {
					i := random.IntN(len(running))
					f.write(tenant, running[i])
					running = slices.Delete(running, i, i+1)
				}
			},
			func() {
				f.setPlan("a", billing.Terms{CallPrice: 3, RefusalPrice: 1, FreeCalls: random.Int64N(60)})
				f.advance(time.Millisecond)
			},
			func() { // One of the latest subtotals is lost or damaged.
				if docs := f.subtotals(tenant); len(docs) > 3 {
					doc := docs[len(docs)-1-random.IntN(3)]
					doc.Body = []byte("{")
					_, err := f.Store.Docs.Put(f.ctx, doc)
					ok(t, err)
				}
			},
		}
		for step := 0; step < 400 && !t.Failed(); step++ {
			events[random.IntN(len(events))]()
			if step%4 > 0 {
				continue
			}
			got, want := f.summary(tenant, always), f.usage(tenant)
			same(t, "grants", counts(got.Grants), counts(want.Grants))
			same(t, "hours", counts(got.Hours), counts(want.Hours))
			same(t, "outlook", got.Outlook, want.Outlook)
		}
	})
}

func TestASummaryReadsOnlyWhatIsNewYoungOrOpen(t *testing.T) {
	f := local(t)
	tenant, read := f.tenant("a", billing.Terms{}), storetest.CountReads(&f.Store)
	f.record(tenant, unsettled())
	for range 15 {
		f.calls(tenant, 200)
		f.advance(time.Minute)
	}
	f.advance(billing.Lateness)
	f.calls(tenant, 7)
	for _, want := range []int64{3008, 8, 8} {
		read.Store(0)
		s := f.summary(tenant, always)
		same(t, "tally", s.All, billing.Tally{Calls: 3007, Unbilled: 1})
		same(t, "records read", read.Load(), want)
	}
}

func TestASummaryThatIsBehindSaysHowFarAndCatchesUp(t *testing.T) {
	f := local(t)
	tenant, start := f.tenant("a", billing.Terms{}), f.Now()
	for range 5 {
		f.calls(tenant, 2)
		f.advance(2 * time.Minute)
	}
	for _, minutes := range []int64{4, 8} {
		s := f.summary(tenant, upTo(3))
		same(t, "counted until", s.CountedUntil, start.Add(time.Duration(minutes)*time.Minute))
		same(t, "calls before then", s.All.Calls, minutes)
	}
	s := f.summary(tenant, upTo(3))
	same(t, "counted until", s.CountedUntil, time.Time{})
	same(t, "calls", s.All.Calls, 10)
}

func TestASummaryThatCannotBeStoredPromisesNoCatchingUp(t *testing.T) {
	f := local(t)
	tenant, since := f.tenant("a", billing.Terms{}), f.Now().Truncate(day)
	for range 5 {
		f.calls(tenant, 2)
		f.advance(2 * time.Minute)
	}
	full := f.Service
	full.Store.Docs = dyingDocs{f.Store.Docs, &dying{}}
	s, err := full.Summary(f.ctx, tenant, since, since.Add(day), upTo(3))
	ok(t, err)
	same(t, "calls", s.All.Calls, 4)
	same(t, "catching up", s.CatchingUp, false)
	same(t, "catching up once it can be stored", f.summary(tenant, upTo(3)).CatchingUp, true)
}

func TestManyUnsettledCallsAreCountedAndNotAllListed(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{})
	var last string
	for range 500 {
		last = f.record(tenant, unsettled())
	}
	f.advance(2 * billing.Lateness)
	same(t, "tally", f.summary(tenant, always).All, billing.Tally{Unbilled: 500})
	if size := len(f.subtotals(tenant)[0].Body); size > 3000 {
		t.Errorf("the subtotal has %d bytes", size)
	}
	ended := relayed()
	ended.ID = last
	f.write(tenant, ended)
	same(t, "tally", f.summary(tenant, always).All, billing.Tally{Calls: 1, Unbilled: 499})
}

func TestAPersonsDenialCountsAsDeniedAndLeavesTheLedgerAsItWas(t *testing.T) {
	f := local(t)
	tenant := f.tenant("a", billing.Terms{RefusalPrice: 2})
	for _, status := range []string{"pending", "denied", "denied"} {
		r := refused("ask")
		r.Decision, r.ApprovalStatus = audit.Approval, status
		f.record(tenant, r)
	}
	for range 2 {
		s := f.summary(tenant, always)
		same(t, "tally", s.All, billing.Tally{Refusals: 3, Denied: 2, Held: 1, Amount: 6})
		same(t, "its hour", s.Hours.ByName()[0].Tally, s.All)
		same(t, "unsorted", s.Unsorted, 0)
		f.seal()
	}
	entries, err := f.Entries(f.ctx, tenant, 0, 1)
	ok(t, err)
	same(t, "the entry, which every version must work out alike", entries[0].Tally, billing.Tally{Refusals: 3, Held: 3, Amount: 6})
	same(t, "difference", f.verify(tenant).Difference, "")
}

func TestHeldCallsThatAnEarlierVersionSealedAreToldApart(t *testing.T) {
	f := local(t)
	tenant, r := f.tenant("a", billing.Terms{}), refused("ask")
	r.Decision, r.ApprovalStatus = audit.Approval, "denied"
	f.record(tenant, r)
	f.seal()
	docs, err := f.Store.Docs.Get(f.ctx, store.Key{Partition: store.Billing(tenant.ID), Sort: "day/2100-01-31"})
	ok(t, err)
	docs[0].Body = bytes.Replace(docs[0].Body, []byte(`"answers"`), []byte(`"unknown"`), 1)
	_, err = f.Store.Docs.Put(f.ctx, docs[0])
	ok(t, err)
	f.record(tenant, r)
	s := f.summary(tenant, always)
	same(t, "denied, held and unsorted", []int64{s.All.Denied, s.All.Held, s.Unsorted}, []int64{1, 1, 1})
}
