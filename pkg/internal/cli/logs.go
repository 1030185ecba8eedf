package cli

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/logfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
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
		run.query.Since, run.query.Until = a.between(run.since, run.until)
		for _, word := range []*string{&run.query.Decision, &run.query.Outcome, &run.query.CountedAs, &run.query.Found, &run.format} {
			*word = strings.ToLower(strings.TrimSpace(*word))
		}
		for _, name := range []*string{&run.query.Server, &run.query.Bundle, &run.query.Grant, &run.query.Person, &run.query.Tool, &run.query.Cursor} {
			*name = audit.ReadName(*name)
		}
		if !cmd.Flags().Changed("limit") && !run.query.Since.IsZero() {
			run.limit = 0
		}
		return a.logs(ctx, c, run)
	})
	cmd.Long = "Prints the latest records, the oldest of them first: as a table at a terminal, and\notherwise as one JSON object a line."
	cmd.Example = "  tollgate logs --decision limited --since 1h\n  tollgate logs --found secret --follow\n  tollgate logs --grant ci-bot --since yesterday --until today\n  tollgate logs --since 2026-01-01 --until 2026-02-01 --format csv > january.csv"
	cmd.Annotations = map[string]string{notEmpty: "found"}
	flags := cmd.Flags()
	flags.StringVar(&run.query.Server, "server", "", "only calls to this server")
	flags.StringVar(&run.query.Bundle, "bundle", "", "only calls that came through this bundle")
	flags.StringVar(&run.query.Grant, "grant", "", "only calls of the grant with this id, label, SERVER/LABEL or BUNDLE/LABEL")
	flags.StringVar(&run.query.Person, "person", "", "only calls of the grants that belong to this e-mail address")
	flags.StringVar(&run.query.Tool, "tool", "", "only calls of this tool")
	flags.StringVar(&run.query.Decision, "decision", "", "only allow, deny, limited, approval or pending")
	flags.StringVar(&run.query.Outcome, "outcome", "", "only calls that ended so, such as ok, tool_error, refused, withheld, timeout or unknown")
	flags.StringVar(&run.query.Found, "found", "", "only calls in which this detector or custom pattern found something, such as secret or card; any for all finds")
	flags.StringVar(&run.query.CountedAs, "counted-as", "", "only calls that usage counts as allowed, refused (limited, denied or held) or unbilled")
	flags.Var(&run.since, "since", sinceHelp+"; prints all since then unless --limit is given")
	flags.Var(&run.until, "until", untilHelp)
	flags.IntVar(&run.limit, "limit", usualLimit, "how many records; 0 for all")
	flags.StringVar(&run.query.Cursor, "before", "", "the page before the record with this id")
	flags.StringVar(&run.format, "format", "", "table, jsonl or csv")
	flags.BoolVarP(&run.follow, "follow", "f", false, "go on printing calls as they end")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	cmd.MarkFlagsMutuallyExclusive("follow", "before")
	cmd.MarkFlagsMutuallyExclusive("follow", "counted-as")
	cmd.AddCommand(a.logsShow())
	return underHeading(groupWatch, cmd)
}

func (a *app) logs(ctx context.Context, c *client.Client, run logsRun) error {
	if run.limit < 0 {
		return usagef("--limit cannot be negative")
	}
	if _, ok := audit.TimeOf(run.query.Cursor); run.query.Cursor != "" && !ok {
		return usagef("--before takes a record's id; for a time, use --until")
	}
	write, err := a.recordWriter(run.format)
	if err != nil {
		return err
	}
	if run.follow {
		return a.followRecords(ctx, c, run, write)
	}
	var batch []client.Record
	found := false
	for record, err := range a.selectRecords(ctx, c, run) {
		if err != nil && !found {
			return err
		} else if err != nil {
			return errors.Join(write(batch), err)
		}
		batch, found = append(batch, record), true
		if len(batch) == largestPage {
			if err := write(batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if !found {
		a.explainNoRecords(ctx, c, run.query)
	}
	return write(batch)
}

// explainNoRecords only advises: to a script, a search that finds nothing has succeeded.
func (a *app) explainNoRecords(ctx context.Context, c *client.Client, q client.RecordQuery) {
	unknown := a.adviseUnknownNames(ctx, c, q)
	_, interactive := terminal(a.Stdout)
	switch {
	case !q.Since.IsZero() && q.Since.Equal(q.Until):
		a.advise("No record can match: --until is exclusive, and is the same time as --since.")
	case q.Since.After(a.now()):
		a.advise("No record can match: --since lies in the future.")
	case interactive && len(unknown) == 0:
		a.advise("No record matches.")
	}
}

// adviseUnknownNames says which names of a search stand for nothing, and returns them.
func (a *app) adviseUnknownNames(ctx context.Context, c *client.Client, q client.RecordQuery) []client.ProblemDetail {
	if q.Server+q.Bundle+q.Grant+q.Person+q.Tool+q.Found == "" {
		return nil
	}
	check, _ := c.CheckRecordFilter(ctx, q) // The search itself worked, and its result stands.
	advice := map[string]string{
		"server": "`tollgate server list` shows them", "bundle": "`tollgate bundle list` shows them",
		"grant": "`tollgate grant list` shows them", "person": "`tollgate person list` shows them",
		"tool": "`tollgate usage --by tool` shows those that were called",
	}
	for _, unknown := range check.Unknown {
		if where := advice[unknown.Field]; where != "" {
			unknown.Message += "; " + where
		}
		a.advise("tollgate: %s", unknown.Message)
	}
	return check.Unknown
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
	return a.remote("show ID", "Show one record, by the id in `logs --json`, with the argument values that were kept", func(ctx context.Context, c *client.Client, args []string) error {
		r, err := c.Record(ctx, args[0])
		if err != nil {
			return err
		}
		return show(a, r, func() error {
			return a.fields("Record", r.ID, "Time", formatTime(r.Time, ""), "Server", r.Server, "Bundle", r.Bundle, "Grant", r.Label+" ("+r.Grant+")", "Person", r.Person,
				"Method", r.Method, "Tool", r.Tool, "Arguments", strings.Join(r.Args, ", "), "Kept values", string(r.Kept),
				"Policy", strings.TrimSpace(r.Policy+" "+unlessZero("version ", r.PolicyVersion)),
				"Bundle's policy", strings.TrimSpace(r.BundlePolicy+" "+unlessZero("version ", r.BundlePolicyVersion)),
				"Decision", decisionOf(r.Record), "Rule", ruleCell(r.Rule, r.ByBundle),
				"Approval", strings.TrimSpace(r.Approval+" "+r.ApprovalStatus), "Found", foundIn(r.Record), "Withheld by", withheldBy(r.Record),
				"Outcome", r.Outcome, "Relayed", relayedOf(r.Record), "Upstream status", unlessZero("", r.Status),
				"Duration", millis(r.DurationMs))
		})
	})
}

func foundIn(r client.Record) string {
	if r.Redacted {
		return logfile.Finds(r.Found) + " (redacted in what came back)"
	}
	return logfile.Finds(r.Found)
}

func withheldBy(r client.Record) string {
	if r.WithheldBy == "" || relay.Class(r.Outcome) == relay.Blocked {
		return r.WithheldBy
	}
	return r.WithheldBy + " (not the answer, or only in shadow mode)"
}

func relayedOf(r client.Record) string {
	if r.FollowUp {
		return "not as a call: this is a later part of one, which has its own record"
	}
	if r.Outcome == string(audit.Unknown) {
		return "perhaps: the call is running, or its gateway stopped before it could say"
	}
	return yesNo(r.Relayed)
}

func unlessZero(prefix string, n int) string {
	if n == 0 {
		return ""
	}
	return prefix + strconv.Itoa(n)
}
