package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// UsageQuery selects the days, in UTC, that a stretch of time touches.
type UsageQuery struct {
	Since  time.Time `query:"since" doc:"By default the start of until's month"`
	Until  time.Time `query:"until" doc:"Exclusive; by default the end of today"`
	Bundle string    `query:"bundle" doc:"Only the calls that came through this bundle"`
}

const (
	usageDay = 24 * time.Hour
	// A week back from now touches eight days.
	mostHourlyDays = 8
	mostUsageDays  = 367
	// unsealedTime bounds the reading of calls that are not yet in the totals.
	unsealedTime = 10 * time.Second
)

func (q UsageQuery) days(now time.Time) (since, until time.Time, err error) {
	last := now
	if !q.Until.IsZero() {
		last = q.Until.Add(-time.Nanosecond)
	}
	last = last.UTC().Truncate(usageDay)
	since, until = q.Since.UTC().Truncate(usageDay), last.Add(usageDay)
	if q.Since.IsZero() {
		since = last.AddDate(0, 0, 1-last.Day())
	}
	switch {
	case !since.Before(until):
		err = problem.Field("since", "since must lie before until, which is %s", until.Format(time.DateOnly))
	case until.Sub(since) > mostUsageDays*usageDay:
		err = problem.Field("since", "usage covers at most a year at a time")
	}
	return since, until, err
}

func tallyView(t billing.Tally) client.Tally {
	return client.Tally{Calls: t.Calls, FreeCalls: t.FreeCalls, Refusals: t.Refusals, Unbilled: t.Unbilled, Seconds: t.Seconds, Amount: int64(t.Amount)}
}

func usageRows(rows []billing.Row) []client.UsageRow {
	return pageOf(rows, "", func(row billing.Row) client.UsageRow {
		return client.UsageRow{Name: row.Name, Label: row.Label, Server: row.Server, Tally: tallyView(row.Tally)}
	}).Items
}

// Usage sums the tenant's calls, those not yet sealed included.
func (s *Service) Usage(ctx context.Context, who Caller, q UsageQuery) (client.Usage, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Usage, error) {
		since, until, err := q.days(s.Now())
		if err == nil && q.Bundle != "" {
			err = account.CheckName("bundle", q.Bundle)
		}
		if err != nil {
			return client.Usage{}, err
		}
		reading, cancel := context.WithTimeout(ctx, unsealedTime)
		defer cancel()
		u, err := s.billing().Usage(ctx, who.tenant, q.Bundle, since, until, func() bool { return reading.Err() == nil })
		// A bundle that was removed is known by its calls. A slip must not pass for one with none.
		if err == nil && q.Bundle != "" && len(u.Days) == 0 {
			_, err = s.dir.Bundle(ctx, who.tenant.ID, q.Bundle)
		}
		if err != nil {
			return client.Usage{}, err
		}
		view := client.Usage{
			Since: since, Until: until, Tally: tallyView(u.All), Plan: u.Plan, Balance: int64(u.Balance), FreeCallsLeft: u.FreeCallsLeft,
			Exhausted: who.tenant.Standing.Exhausted, SealedUntil: u.SealedUntil, Partial: !u.CountedUntil.IsZero(), CountedUntil: u.CountedUntil,
			Found: u.Found, Withheld: u.Withheld,
			UsedUp: u.Exhausted, Low: u.Low, Bundle: q.Bundle, Bundles: usageRows(u.Bundles.BySize()), People: usageRows(u.People.BySize()),
			Days: usageRows(u.Days.ByName()), Servers: usageRows(u.Servers.BySize()), Grants: usageRows(u.Grants.BySize()), Tools: usageRows(u.Tools.BySize()),
		}
		if until.Sub(since) <= mostHourlyDays*usageDay {
			view.Hours = usageRows(u.Hours.ByName())
		}
		return view, s.nameServers(ctx, who, view.Grants)
	})
}

// nameServers gives each grant's row its server, where the totals do not.
func (s *Service) nameServers(ctx context.Context, who Caller, rows []client.UsageRow) error {
	if !slices.ContainsFunc(rows, func(row client.UsageRow) bool { return row.Label != "" && row.Server == "" }) {
		return nil
	}
	keys := make([]store.Key, len(rows))
	for i, row := range rows {
		keys[i] = account.GrantKey(who.tenant.ID, row.Name)
	}
	grants, err := store.LoadAll[account.Grant](ctx, s.deployment.Store.Docs, keys)
	if err != nil {
		return err
	}
	for i, grant := range grants {
		keys[i] = account.ServerKey(who.tenant.ID, grant.Value.Server)
	}
	servers, err := store.LoadAll[account.Server](ctx, s.deployment.Store.Docs, keys)
	for i, server := range servers {
		rows[i].Server = cmp.Or(rows[i].Server, server.Value.Name)
	}
	return err
}

// Statement returns a month of the tenant's ledger; an empty month is this one.
func (s *Service) Statement(ctx context.Context, who Caller, month string) (client.Statement, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Statement, error) {
		st, err := s.billing().Statement(ctx, who.tenant, month)
		return client.Statement{
			Tenant: who.tenant.Name, Month: st.Month, Final: st.Final, Opening: int64(st.Opening), Closing: int64(st.Closing),
			Tally: tallyView(st.Total), Days: usageRows(st.Days.ByName()), Entries: pageOf(st.Entries, "", entryView).Items,
		}, err
	})
}
