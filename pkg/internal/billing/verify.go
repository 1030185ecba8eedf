package billing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing/archive"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Verification is what one stretch of verifying found.
type Verification struct {
	Entries, Periods, Records int64
	Gaps                      []Entry
	// Last is the last entry found right.
	Last Entry
	// Difference, unless empty, names the first thing that does not agree.
	Difference string
	// Unfinished says that time ran out; go on after Last.
	Unfinished bool
}

// differenceError is a finding, where any other error is a failure to look.
type differenceError string

func (d differenceError) Error() string { return string(d) }

func differs(format string, args ...any) error { return differenceError(fmt.Sprintf(format, args...)) }

// Verify checks the entries after the one numbered after against each other,
// the archives, the totals and the account, for as long as more allows. It
// prices every archived record again.
func (b Service) Verify(ctx context.Context, tenant account.Tenant, after int64, more func() bool) (Verification, error) {
	v := verifier{service: b, tenant: tenant.ID}
	err := v.run(ctx, tenant, after, more)
	if _, found := errors.AsType[differenceError](err); found || errors.Is(err, archive.ErrAltered) || errors.Is(err, store.ErrNotFound) {
		v.Difference, err = err.Error(), nil
	}
	return v.Verification, err
}

type verifier struct {
	Verification
	service    Service
	tenant     string
	checkedDay time.Time
}

func (v *verifier) run(ctx context.Context, tenant account.Tenant, after int64, more func() bool) error {
	a, err := v.service.current(ctx, tenant)
	if err == nil && after > 0 {
		v.Last, err = v.entry(ctx, entryKey(v.tenant, after))
	}
	if err != nil {
		return err
	}
	for seq := after + 1; seq <= a.Last.Seq; seq++ {
		v.Unfinished = v.Entries > 0 && !more()
		if v.Unfinished {
			return nil
		}
		if err := v.check(ctx, seq); err != nil {
			return fmt.Errorf("entry %d: %w", seq, err)
		}
	}
	if v.Last.Hash() != a.Last.Hash() {
		return differs("the account, with a balance of %s, does not agree with entry %d, which leaves %s", a.Last.After.Balance, v.Last.Seq, v.Last.After.Balance)
	}
	return v.checkEnd(ctx, tenant)
}

// checkEnd finds an account that was put back to an earlier state. An entry is
// in the account before it is in the ledger, so they are read the other way round.
func (v *verifier) checkEnd(ctx context.Context, tenant account.Tenant) error {
	newest, err := v.service.Entries(ctx, tenant, 0, 1)
	if err != nil || len(newest) == 0 {
		return err
	}
	a, err := v.service.account(ctx, tenant)
	if err == nil && newest[0].Seq > a.Last.Seq {
		return differs("the ledger goes on to entry %d, but the account ends at entry %d", newest[0].Seq, a.Last.Seq)
	}
	return err
}

func (v *verifier) entry(ctx context.Context, k store.Key) (Entry, error) {
	docs, err := v.service.Store.Docs.Get(ctx, k)
	if err != nil {
		return Entry{}, err
	}
	it, err := store.Decode[Entry](docs[0])
	if err != nil || !it.Exists() {
		return Entry{}, differs("the document %q is missing or unreadable", k.Sort)
	}
	return it.Value, nil
}

func (v *verifier) check(ctx context.Context, seq int64) error {
	entry, err := v.entry(ctx, entryKey(v.tenant, seq))
	if err != nil {
		return err
	}
	want := entry
	if entry.Kind == KindUsage {
		if want, err = v.reprice(ctx, entry); err != nil {
			return err
		}
	}
	want = want.following(v.Last)
	switch {
	case entry.Amount != want.Amount:
		return differs("the ledger has %s for the period from %s, but its archives come to %s", -entry.Amount, stamp(entry.From), -want.Amount)
	case entry.After.Balance != want.After.Balance:
		return differs("it leaves a balance of %s, but the entries up to it come to %s", entry.After.Balance, want.After.Balance)
	case entry.Previous != want.Previous:
		return differs("the entry before it has been changed")
	case entry.Hash() != want.Hash():
		return differs("it does not agree with its archives or with the entry before it")
	}
	if err := v.checkCopies(ctx, entry); err != nil {
		return err
	}
	v.accept(entry)
	return nil
}

func (v *verifier) accept(entry Entry) {
	v.Last, v.Entries, v.Records = entry, v.Entries+1, v.Records+entry.Tally.records()
	switch entry.Kind {
	case KindUsage:
		v.Periods++
	case KindGap:
		v.Gaps = append(v.Gaps, entry)
	}
}

// reprice returns the entry that a period's archives call for.
func (v *verifier) reprice(ctx context.Context, entry Entry) (Entry, error) {
	period, err := v.service.readManifest(ctx, entry.After.Head)
	if err != nil {
		return Entry{}, err
	}
	if period.Tenant != v.tenant || period.Previous != v.Last.After.Head {
		return Entry{}, differs("the manifest %s does not follow that of the period before", entry.After.Head)
	}
	prices := meter{tariff: period.Tariff, free: v.Last.After.Free}
	var tally Tally
	var lastID string
	for _, part := range period.Parts {
		err := v.service.archive().ReadPart(ctx, part.Key, func(line []byte) error {
			m, err := prices.read(line)
			if err != nil || m.ID <= lastID || !m.made.Truncate(Period).Equal(period.From) {
				return differs("in %s, the record after %q is unreadable, repeated or of another period", part.Key, lastID)
			}
			tally, lastID = tally.plus(m.tally), m.ID
			return nil
		})
		if err != nil {
			return Entry{}, err
		}
	}
	want := usageEntry(period, entry.After.Head, tally, prices.free)
	want.Time = entry.Time
	return want, nil
}

func (v *verifier) checkCopies(ctx context.Context, entry Entry) error {
	keys := []store.Key{key(v.tenant, ledgerPrefix+entry.Source)}
	if entry.Kind != KindUsage {
		keys = append(keys, creditKey(v.tenant, entry))
	}
	for _, k := range keys {
		if twin, err := v.entry(ctx, k); err != nil {
			return err
		} else if twin.Hash() != entry.Hash() {
			return differs("it does not agree with its copy %q", k.Sort)
		}
	}
	if today := entry.From.Truncate(day); entry.Kind == KindUsage && !today.Equal(v.checkedDay) {
		v.checkedDay = today
		return v.checkDay(ctx, entry)
	}
	return nil
}

// checkDay compares the totals of an entry's day with the day's entries.
func (v *verifier) checkDay(ctx context.Context, first Entry) error {
	date := first.From.Format(time.DateOnly)
	entries, err := store.List[Entry](ctx, v.service.Store.Docs,
		store.Listing{Partition: store.Billing(v.tenant), Prefix: ledgerPrefix + periodSource + date, Limit: int(day / Period)})
	if err != nil {
		return err
	}
	totals, err := store.Load[dayTotals](ctx, v.service.Store.Docs, dayKey(v.tenant, "", first.From))
	if err != nil {
		return err
	}
	var sum Tally
	var last int64
	for _, it := range entries {
		sum, last = sum.plus(it.Value.Tally), it.Value.Seq
	}
	// Totals that are ahead have counted a period that is being sealed right now.
	if totals.Value.Through <= last && totals.Value.Totals.All != sum {
		return differs("the totals of %s do not agree with that day's entries", date)
	}
	return nil
}
