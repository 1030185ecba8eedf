package console

import (
	"cmp"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
)

const (
	// shownRows is the length of each of the overview's lists.
	shownRows = 6
	// meteredGrants is how many of the busiest grants, and again of those used
	// last, have their limits read.
	meteredGrants = 10
	nearEnd       = 80
)

type overview struct {
	Days          int
	Total         billing.Tally
	Chart         chart
	Tools, Grants []rankingRow
	// Partial is how many of the newest calls were counted, if not all were.
	Partial   int64
	Limits    []meter
	Pending   []client.Approval
	Attention []serverRow
	HasServer bool
	Exhausted bool
}

// rankingRow is a row of a ranking, with a bar as long as its calls.
type rankingRow struct {
	billing.Row
	All              int64
	Allowed, Stopped float64
}

func overviewPage(req *request) error {
	o := overview{Days: 1}
	if days, _ := strconv.Atoi(req.Query("days")); days == 7 || days == 30 {
		o.Days = days
	}
	var group errgroup.Group
	group.Go(func() error { return o.readTraffic(req) })
	group.Go(func() error {
		servers, err := req.serverRows(control.Paging{})
		o.HasServer = len(servers.Items) > 0
		o.Attention = first(slices.DeleteFunc(servers.Items, func(s serverRow) bool { return s.Trouble() == "" }), shownRows)
		return err
	})
	group.Go(func() error {
		pending, err := req.svc.Approvals(req.ctx, req.who, control.ApprovalQuery{Status: "pending", Paging: control.Paging{Limit: shownRows}})
		o.Pending = pending.Items
		return err
	})
	group.Go(func() error {
		account, err := req.svc.Account(req.ctx, req.who)
		o.Exhausted = account.Exhausted
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return show(req, "overview", "Overview", o)
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

func (o *overview) readTraffic(req *request) error {
	usage, since, err := req.svc.UsageSummary(req.ctx, req.who, o.Days)
	if err != nil {
		return err
	}
	busiest := ranking(usage.Grants)
	o.Total, o.Chart = usage.All, drawChart(usage.Hours, since, o.Days)
	o.Tools, o.Grants = first(ranking(usage.Tools), shownRows), first(busiest, shownRows)
	if usage.Partial {
		o.Partial = control.SummaryCalls
	}
	grants, err := req.watchedGrants(first(busiest, meteredGrants))
	if err != nil {
		return err
	}
	meters, err := req.metersOf(grants)
	near := slices.DeleteFunc(slices.Concat(meters...), func(m meter) bool { return m.Percent < nearEnd })
	slices.SortStableFunc(near, func(a, b meter) int { return cmp.Compare(b.Percent, a.Percent) })
	o.Limits = first(near, shownRows)
	return err
}

func ranking(breakdown billing.Breakdown) []rankingRow {
	var rows []rankingRow
	for _, row := range breakdown.ByName() {
		if row.Name != billing.Other {
			rows = append(rows, rankingRow{Row: row, All: row.Tally.Calls + row.Tally.Refusals + row.Tally.Unbilled})
		}
	}
	slices.SortStableFunc(rows, func(a, b rankingRow) int { return cmp.Compare(b.All, a.All) })
	for i := range rows {
		s, longest := &rows[i], float64(max(rows[0].All, 1))
		s.Allowed, s.Stopped = 100*float64(s.Tally.Calls)/longest, 100*float64(s.Tally.Refusals)/longest
	}
	return rows
}

// watchedGrants returns the busiest grants, and those of the first page that
// were used last.
func (req *request) watchedGrants(busiest []rankingRow) ([]client.Grant, error) {
	page, err := req.svc.Grants(req.ctx, req.who, "", control.Paging{})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(page.Items, func(a, b client.Grant) int { return b.LastUse.Compare(a.LastUse) })
	grants := slices.Clone(first(page.Items, meteredGrants))
	for _, busy := range busiest {
		if slices.ContainsFunc(grants, func(g client.Grant) bool { return g.ID == busy.Name }) {
			continue
		}
		if grant, err := req.svc.Grant(req.ctx, req.who, busy.Name); err == nil {
			grants = append(grants, grant)
		} else if !problem.NotFound.Is(err) {
			return nil, err
		}
	}
	return grants, nil
}
