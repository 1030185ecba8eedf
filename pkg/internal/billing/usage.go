package billing

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Usage sums the calls of some whole days.
type Usage struct {
	Totals
	Days        Breakdown
	Plan        string
	SealedUntil time.Time
	// Balance and FreeCallsLeft are as of now, unsealed calls of any day included.
	Balance       money.Amount
	FreeCallsLeft int64
	// Partial says that not all the unsealed calls were read.
	Partial bool
}

var errPartial = errors.New("some calls were left out")

// Usage sums the days from since up to until, both at midnight UTC. It prices
// the unsealed calls as sealing will, for as long as more allows.
func (b Service) Usage(ctx context.Context, tenant account.Tenant, since, until time.Time, more func() bool) (Usage, error) {
	return b.usage(ctx, tenant, since, until, func(from time.Time, visit func(store.Record) error) error {
		// Another instance's clock may be ahead.
		return b.eachRecord(ctx, tenant.ID, from, b.now().Add(Period), func(record store.Record) error {
			if !more() {
				return errPartial
			}
			return visit(record)
		})
	})
}

// BoundedUsage is Usage at a bounded cost: of the unsealed calls it counts only the
// newest, at most so many.
func (b Service) BoundedUsage(ctx context.Context, tenant account.Tenant, since, until time.Time, most int) (Usage, error) {
	return b.usage(ctx, tenant, since, until, func(from time.Time, visit func(store.Record) error) error {
		records, err := b.Store.Calls.Records(ctx, store.Span{Tenant: tenant.ID, After: audit.IDBound(from), Reverse: true, Limit: most + 1})
		for _, record := range slices.Backward(records[:min(len(records), most)]) {
			if err := visit(record); err != nil {
				return err
			}
		}
		if len(records) > most {
			return errPartial
		}
		return err
	})
}

// unsealedReader visits the records from a time on, in order, and returns errPartial if
// it left some out.
type unsealedReader func(from time.Time, visit func(store.Record) error) error

func (b Service) usage(ctx context.Context, tenant account.Tenant, since, until time.Time, unsealed unsealedReader) (Usage, error) {
	u, a, err := b.sealedUsage(ctx, tenant, since, until)
	if err != nil {
		return Usage{}, err
	}
	rates, err := b.tariffOf(ctx, a.Plans)
	if err != nil {
		return Usage{}, err
	}
	prices := meter{tariff: rates, free: a.Last.After.Free}
	err = unsealed(a.SealedUntil, func(record store.Record) error {
		m, err := prices.read(record.Body)
		u.Balance -= m.tally.Amount
		if err == nil && !m.made.Before(since) && m.made.Before(until) {
			u.count(m)
			u.Days.add(m.made.Format(time.DateOnly), "", m.tally)
		}
		return err
	})
	u.Partial = errors.Is(err, errPartial)
	if err != nil && !u.Partial {
		return Usage{}, err
	}
	u.Plan, u.FreeCallsLeft = rates.last().Plan, prices.free.left(rates.last().Terms, b.now())
	return u, nil
}

// sealedUsage returns totals together with the account that they agree with. It
// starts again if a period is sealed meanwhile.
func (b Service) sealedUsage(ctx context.Context, tenant account.Tenant, since, until time.Time) (Usage, Account, error) {
	for {
		a, err := b.current(ctx, tenant)
		if err != nil {
			return Usage{}, Account{}, err
		}
		u, through, err := b.sumDays(ctx, tenant.ID, since, until)
		if err != nil {
			return Usage{}, Account{}, err
		}
		if through > a.Last.Seq {
			if again, err := b.account(ctx, tenant); err != nil {
				return Usage{}, Account{}, err
			} else if again.Last.Seq > a.Last.Seq {
				continue
			}
		}
		u.SealedUntil, u.Balance = a.SealedUntil, a.Last.After.Balance
		return u, a, nil
	}
}

// sumDays also returns the last entry that the totals have counted.
func (b Service) sumDays(ctx context.Context, tenant string, since, until time.Time) (u Usage, through int64, err error) {
	const daysAtOnce = 31
	for from := since; from.Before(until); from = from.Add(daysAtOnce * day) {
		var keys []store.Key
		for t := from; t.Before(until) && len(keys) < daysAtOnce; t = t.Add(day) {
			keys = append(keys, dayKey(tenant, t))
		}
		days, err := store.LoadAll[dayTotals](ctx, b.Store.Docs, keys)
		if err != nil {
			return Usage{}, 0, err
		}
		for _, it := range days {
			if it.Exists() {
				u.merge(it.Value.Totals)
				u.trim(4)
				u.Days.add(strings.TrimPrefix(it.Key.Sort, dayPrefix), "", it.Value.Totals.All)
				through = it.Value.Through
			}
		}
	}
	return u, through, nil
}
