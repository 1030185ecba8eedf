package billing

import (
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// Summary counts the calls of some whole days by their audit.Class: its Denied includes
// those that a person denied. The amounts in its totals are not what is billed.
type Summary struct {
	Totals
	Outlook
	// Unsorted is how many of Held were sealed by a version that did not note a person's answer.
	Unsorted int64
	// CountedUntil, unless zero, is the time from which calls are left out.
	CountedUntil time.Time
	// CatchingUp is set if calls are left out, and the next Summary goes on from there.
	CatchingUp bool
}

// Summary is Usage without the cost of each row. That lets it use subtotals and add to
// them, so it reads only new and young records, for as long as more allows.
func (b Service) Summary(ctx context.Context, tenant account.Tenant, since, until time.Time, more func() bool) (Summary, error) {
	u, a, err := b.sealedUsage(ctx, tenant, since, until, "")
	if err != nil {
		return Summary{}, err
	}
	rates, err := b.tariffOf(ctx, a.Plans)
	if err != nil {
		return Summary{}, err
	}
	s, balance, free := Summary{Totals: u.Totals}, a.Last.After.Balance, a.Last.After.Free
	r, err := b.recountFrom(ctx, tenant.ID, a.SealedUntil, rates, func(period time.Time, part sum) {
		balance -= part.cost(rates, &free)
		if !period.Before(since) && period.Before(until) {
			s.merge(part.Totals)
			s.trim(4)
		}
	})
	if err != nil {
		return Summary{}, err
	}
	s.CountedUntil, err = r.readOn(ctx, b.latest(), more)
	s.CatchingUp = !s.CountedUntil.IsZero() && !r.young
	s.Outlook = a.outlook(rates.last().Terms, balance, free, a.held().Unpaid, b.now())
	s.applyAnswers()
	return s, err
}

func (s *Summary) applyAnswers() {
	s.Unsorted = s.All.Held
	for hour, row := range s.Answers {
		moved := Tally{Denied: row.Tally.Denied, Held: -row.Tally.Denied}
		s.All, s.Unsorted = s.All.plus(moved), s.Unsorted-row.Tally.Denied-row.Tally.Held
		s.Hours.add(hour, "", moved)
	}
}

// Subtotal brings the subtotals up to date while more allows, so that Summary has
// little left to read.
func (b Service) Subtotal(ctx context.Context, tenant account.Tenant, more func() bool) error {
	a, err := b.account(ctx, tenant)
	if err != nil {
		return err
	}
	rates, err := b.tariffOf(ctx, a.Plans)
	if err != nil {
		return err
	}
	r, err := b.recountFrom(ctx, tenant.ID, a.SealedUntil, rates, func(time.Time, sum) {})
	if err != nil {
		return err
	}
	_, err = r.readOn(ctx, b.now().Add(-Lateness), func() bool { return !r.young && more() })
	return err
}
