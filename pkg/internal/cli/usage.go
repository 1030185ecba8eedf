package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func (a *app) usageCommand() *cobra.Command {
	var since, until momentFlag
	var by, bundle, month, format string
	cmd := a.remote("usage", "Sum calls, refusals and cost", func(ctx context.Context, c *client.Client, _ []string) error {
		by = strings.ToLower(strings.TrimSpace(by))
		if _, ok := breakdowns(client.Usage{})[by]; !ok {
			return usagef("--by is %q; use day, hour, server, bundle, grant, person or tool", by)
		}
		write, err := a.usageWriter(format)
		if err != nil {
			return err
		}
		now := a.now()
		from, to := a.between(since, until)
		if month != "" {
			if from, err = time.Parse("2006-1", a.month(month)); err != nil {
				return usagef("--month is %q; write it like %s", month, now.Format("2006-01"))
			}
			to = from.AddDate(0, 1, 0)
		}
		if by == "hour" && from.IsZero() && to.IsZero() {
			from = now
		}
		usage, err := c.BundleUsage(ctx, audit.ReadName(bundle), from, to)
		if err != nil {
			return err
		}
		if by == "hour" && len(usage.Hours) < len(usage.Days) {
			return usagef("--by hour covers at most a week; narrow --since and --until")
		}
		if usage.Partial {
			defer a.advise("There are too many recent calls to count them all yet, so those from %s on are left out.", formatTime(usage.CountedUntil, ""))
		}
		return write(usage, by)
	})
	cmd.Long = "Sums whole days in UTC, by default this month's, up to the latest call. With --json\nall breakdowns are given, and amounts are millionths of a dollar."
	cmd.Example = "  tollgate usage --by tool\n  tollgate usage --bundle team --by server\n  tollgate usage --since yesterday --by grant\n  tollgate usage --month \"last month\" --by grant --format csv"
	cmd.Flags().StringVar(&by, "by", "day", "day, hour, server, bundle, grant, person or tool")
	cmd.Flags().StringVar(&bundle, "bundle", "", "only calls that came through this bundle")
	cmd.Flags().Var(&since, "since", "from this day, such as yesterday or 2026-01-31, or the day this long ago")
	cmd.Flags().Var(&until, "until", "before this day; the same day as --since means that day")
	cmd.Flags().StringVar(&month, "month", "", `a whole month, such as 2026-12 or "last month"`)
	cmd.Flags().StringVar(&format, "format", "", "table, csv or json")
	cmd.MarkFlagsMutuallyExclusive("month", "since")
	cmd.MarkFlagsMutuallyExclusive("month", "until")
	return cmd
}

func breakdowns(u client.Usage) map[string][]client.UsageRow {
	return map[string][]client.UsageRow{
		"day": u.Days, "hour": u.Hours, "server": u.Servers, "grant": u.Grants, "tool": u.Tools,
		"bundle": withRest(u, u.Bundles, "(no bundle)"), "person": withRest(u, u.People, "(no person)"),
	}
}

// withRest adds a row with this name for the calls that are in no other, so that the rows sum to the total.
func withRest(u client.Usage, rows []client.UsageRow, name string) []client.UsageRow {
	rest := client.Tally{Calls: u.Calls, Refusals: u.Refusals, Unbilled: u.Unbilled, Amount: u.Amount}
	for _, row := range rows {
		rest.Calls, rest.Refusals = rest.Calls-row.Calls, rest.Refusals-row.Refusals
		rest.Unbilled, rest.Amount = rest.Unbilled-row.Unbilled, rest.Amount-row.Amount
	}
	if rest == (client.Tally{}) {
		return rows
	}
	return append(slices.Clone(rows), client.UsageRow{Name: name, Tally: rest})
}

func (a *app) usageWriter(format string) (func(u client.Usage, by string) error, error) {
	switch format = strings.ToLower(strings.TrimSpace(format)); {
	case format == "json", format == "" && a.json:
		return func(u client.Usage, _ string) error { return writeJSON(a.Stdout, u, "  ") }, nil
	case a.json:
		return nil, usagef("--json and --format %s contradict each other", format)
	case format == "csv":
		return a.usageCSV, nil
	case format == "table", format == "":
		return a.printUsage, nil
	}
	return nil, usagef("--format takes table, csv or json, not %q", format)
}

// usageCSV has no row for the total, so that a column can be summed.
func (a *app) usageCSV(u client.Usage, by string) error {
	names, header := func(row client.UsageRow) []string { return []string{row.Name} }, []string{by}
	if by == "grant" {
		names, header = func(row client.UsageRow) []string { return []string{row.Name, row.Label, row.Server} }, []string{by, "label", "server"}
	}
	rows := [][]string{append(header, "calls", "refusals", "unbilled", "cost")}
	for _, row := range breakdowns(u)[by] {
		rows = append(rows, append(names(row), integer(row.Calls), integer(row.Refusals), integer(row.Unbilled), money.Amount(row.Amount).Decimal()))
	}
	return a.writeCSV(rows...)
}

func (a *app) printUsage(u client.Usage, by string) error {
	header := []string{strings.ToUpper(by), "CALLS", "REFUSALS", "UNBILLED", "COST"}
	if by == "grant" {
		header = slices.Insert(header, 1, "SERVER")
	}
	var rows [][]string
	for _, row := range append(breakdowns(u)[by], client.UsageRow{Name: "Total", Tally: u.Tally}) {
		if row.Label != "" {
			row.Name, row.Server = fmt.Sprintf("%s (%s)", row.Label, row.Name), cmp.Or(row.Server, "(removed)")
		}
		cells := []string{row.Name, integer(row.Calls), integer(row.Refusals), integer(row.Unbilled), dollars(row.Amount)}
		if by == "grant" {
			cells = slices.Insert(cells, 1, row.Server)
		}
		rows = append(rows, cells)
	}
	if err := a.table(header, rows); err != nil {
		return err
	}
	if err := a.printFinds(u); err != nil {
		return err
	}
	if u.Exhausted {
		defer a.advise(exhaustedAdvice)
	} else if u.UsedUp {
		defer a.advise("The credit is used up. Calls will be refused once the latest are billed, unless you add some.")
	}
	days := fmt.Sprintf("\n%s to %s, UTC.", u.Since.Format(time.DateOnly), u.Until.Add(-time.Second).Format(time.DateOnly))
	switch {
	case u.Plan == "":
		return a.say("%s There is no plan, so calls are counted and not charged.", days)
	case u.FreeCallsLeft > 0:
		return a.say("%s Plan %s. Balance: %s. Free calls left: %d.", days, u.Plan, dollars(u.Balance), u.FreeCallsLeft)
	}
	return a.say("%s Plan %s. Balance: %s.", days, u.Plan, dollars(u.Balance))
}
