package cli

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const (
	usualLimit  = 100
	largestPage = 1000
)

// logsRun is one run of `tollgate logs`.
type logsRun struct {
	query        client.RecordQuery
	since, until momentFlag
	limit        int
	format       string
	follow       bool
}

func (a *app) logsCommand() *cobra.Command {
	var (
		run logsRun
		cmd *cobra.Command
	)
	cmd = a.remote("logs", "Search the log, which has a record of each call", func(ctx context.Context, c *client.Client, _ []string) error {
		run.query.Since, run.query.Until = run.since.Past(time.Now()), run.until.Past(time.Now())
		run.query.Decision = strings.ToLower(strings.TrimSpace(run.query.Decision))
		if !cmd.Flags().Changed("limit") && !run.query.Since.IsZero() {
			run.limit = 0
		}
		return a.logs(ctx, c, run)
	})
	cmd.Long = "Prints the latest records, the oldest of them first: as a table at a terminal, and\notherwise as one JSON object a line."
	cmd.Example = "  tollgate logs --decision limited --since 1h\n  tollgate logs --since 2026-01-01 --until 2026-02-01 --format csv > january.csv"
	flags := cmd.Flags()
	flags.StringVar(&run.query.Server, "server", "", "only calls to this server")
	flags.StringVar(&run.query.Grant, "grant", "", "only calls of the grant with this id or label")
	flags.StringVar(&run.query.Tool, "tool", "", "only calls of this tool")
	flags.StringVar(&run.query.Decision, "decision", "", "only allow, deny, limited, approval or pending")
	flags.Var(&run.since, "since", "from this time, or this long ago; prints all since then unless --limit is given")
	flags.Var(&run.until, "until", "before this time, or this long ago")
	flags.IntVar(&run.limit, "limit", usualLimit, "how many records; 0 for all")
	flags.StringVar(&run.query.Cursor, "before", "", "the page before the record with this id")
	flags.StringVar(&run.format, "format", "", "table, jsonl or csv")
	flags.BoolVarP(&run.follow, "follow", "f", false, "go on printing calls as they end")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	cmd.MarkFlagsMutuallyExclusive("follow", "before")
	cmd.AddCommand(a.logsShow())
	return underHeading(groupWatch, cmd)
}

func (a *app) logs(ctx context.Context, c *client.Client, run logsRun) error {
	if run.limit < 0 {
		return usagef("--limit cannot be negative")
	}
	write, err := a.recordWriter(run.format)
	if err != nil {
		return err
	}
	if run.follow {
		return a.followRecords(ctx, c, run, write)
	}
	printed := 0
	for record, err := range a.selectRecords(ctx, c, run) {
		if err == nil {
			err = write(record)
		}
		if err != nil {
			return err
		}
		printed++
	}
	if _, interactive := terminal(a.Stdout); printed == 0 && interactive {
		a.advise("No record matches.")
	}
	return nil
}

// selectRecords yields the records that run asks for, the oldest first. All of
// them are streamed; only a limited number is held.
func (a *app) selectRecords(ctx context.Context, c *client.Client, run logsRun) iter.Seq2[client.Record, error] {
	q := run.query
	if run.limit == 0 {
		q.OldestFirst, q.PageSize, q.Cursor = true, largestPage, ""
		return func(yield func(client.Record, error) bool) {
			for record, err := range c.Records(ctx, q) {
				if err == nil && run.query.Cursor != "" && record.ID >= run.query.Cursor || !yield(record, err) {
					return
				}
			}
		}
	}
	q.PageSize = min(run.limit, largestPage-1) + 1
	return func(yield func(client.Record, error) bool) {
		latest, more, err := first(c.Records(ctx, q), run.limit)
		if err != nil {
			yield(client.Record{}, err)
			return
		}
		for _, record := range slices.Backward(latest) {
			if !yield(record, nil) {
				return
			}
		}
		if more && !run.follow {
			a.advise("There are older records: add --before %s, or --limit 0 for all.", latest[len(latest)-1].ID)
		}
	}
}

// first returns up to limit items, all for 0, and whether there are more.
func first[T any](items iter.Seq2[T, error], limit int) (taken []T, more bool, err error) {
	for item, err := range items {
		if err != nil {
			return nil, false, err
		}
		if limit > 0 && len(taken) == limit {
			return taken, true, nil
		}
		taken = append(taken, item)
	}
	return taken, false, nil
}

func (a *app) logsShow() *cobra.Command {
	return a.remote("show ID", "Show one record, with the argument values that its policy kept", func(ctx context.Context, c *client.Client, args []string) error {
		r, err := c.Record(ctx, args[0])
		if err != nil {
			return err
		}
		return show(a, r, func() error {
			return a.fields("Record", r.ID, "Time", formatTime(r.Time, ""), "Server", r.Server, "Grant", r.Label+" ("+r.Grant+")",
				"Method", r.Method, "Tool", r.Tool, "Arguments", strings.Join(r.Args, ", "), "Kept values", string(r.Kept),
				"Policy", strings.TrimSpace(r.Policy+" "+unlessZero("version ", r.PolicyVersion)), "Decision", decisionOf(r.Record), "Rule", r.Rule,
				"Approval", strings.TrimSpace(r.Approval+" "+r.ApprovalStatus), "Outcome", r.Outcome, "Upstream status", unlessZero("", r.Status),
				"Duration", millis(r.DurationMs))
		})
	})
}

func unlessZero(prefix string, n int) string {
	if n == 0 {
		return ""
	}
	return prefix + strconv.Itoa(n)
}
