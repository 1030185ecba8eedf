package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
)

func (a *app) usageCommand() *cobra.Command {
	var since, until momentFlag
	var by, month string
	cmd := a.remote("usage", "Sum calls, refusals and cost", func(ctx context.Context, c *client.Client, _ []string) error {
		by = strings.ToLower(strings.TrimSpace(by))
		if _, ok := breakdowns(client.Usage{})[by]; !ok {
			return usagef("--by is %q; use day, hour, server, grant or tool", by)
		}
		now := build.Clock(a.Getenv)()
		from, to := since.Past(now), until.Past(now)
		if month != "" {
			var err error
			if from, err = time.Parse("2006-1", strings.TrimSpace(month)); err != nil {
				return usagef("--month is %q; write it like %s", month, now.Format("2006-01"))
			}
			to = from.AddDate(0, 1, 0)
		}
		if by == "hour" && from.IsZero() && to.IsZero() {
			from = now
		}
		usage, err := c.Usage(ctx, from, to)
		if err != nil {
			return err
		}
		if by == "hour" && len(usage.Hours) < len(usage.Days) {
			return usagef("--by hour covers at most a week; narrow --since and --until")
		}
		return show(a, usage, func() error { return a.printUsage(usage, by) })
	})
	cmd.Long = "Sums whole days in UTC, by default this month's, up to the latest call. With --json\nall breakdowns are given, and amounts are millionths of a dollar."
	cmd.Example = "  tollgate usage --by tool\n  tollgate usage --since 7d --by grant"
	cmd.Flags().StringVar(&by, "by", "day", "day, hour, server, grant or tool")
	cmd.Flags().Var(&since, "since", "from this day, or the day this long ago")
	cmd.Flags().Var(&until, "until", "before this day")
	cmd.Flags().StringVar(&month, "month", "", "a whole month, such as 2026-12")
	cmd.MarkFlagsMutuallyExclusive("month", "since")
	cmd.MarkFlagsMutuallyExclusive("month", "until")
	return cmd
}

func breakdowns(u client.Usage) map[string][]client.UsageRow {
	return map[string][]client.UsageRow{"day": u.Days, "hour": u.Hours, "server": u.Servers, "grant": u.Grants, "tool": u.Tools}
}

func (a *app) printUsage(u client.Usage, by string) error {
	var rows [][]string
	for _, row := range append(breakdowns(u)[by], client.UsageRow{Name: "Total", Tally: u.Tally}) {
		if row.Label != "" {
			row.Name = fmt.Sprintf("%s (%s)", row.Label, row.Name)
		}
		rows = append(rows, []string{row.Name, integer(row.Calls), integer(row.Refusals), integer(row.Unbilled), dollars(row.Amount)})
	}
	if err := a.table([]string{strings.ToUpper(by), "CALLS", "REFUSALS", "UNBILLED", "COST"}, rows); err != nil {
		return err
	}
	if u.Partial {
		defer a.advise("There were too many calls since %s to count them all yet.", formatTime(u.SealedUntil, ""))
	}
	if u.Exhausted {
		defer a.advise(exhaustedAdvice)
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
