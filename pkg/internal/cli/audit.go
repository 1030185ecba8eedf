package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func (a *app) auditCommand() *cobra.Command {
	var (
		limit        int
		since, until momentFlag
		operator     bool
	)
	cmd := a.remote("audit", "Show the audit trail of administrative changes", func(ctx context.Context, c *client.Client, _ []string) error {
		if limit < 0 {
			return usagef("--limit cannot be negative")
		}
		all := c.Changes(ctx)
		from, to := a.between(since, until)
		if !to.IsZero() && to.Before(from) {
			return usagef("--until lies before --since, so no change could match")
		}
		if operator {
			all = c.OperatorChanges(ctx)
		}
		changes, more, err := first(func(yield func(client.Change, error) bool) {
			all(func(change client.Change, err error) bool {
				if err == nil && !to.IsZero() && !change.Time.Before(to) {
					return true
				}
				return (err != nil || !change.Time.Before(from)) && yield(change, err)
			})
		}, limit)
		if err != nil {
			return err
		}
		if more {
			defer a.advise("There are older changes: add --limit 0 for all.")
		}
		slices.Reverse(changes)
		return showItems(a, changes, listing[client.Change]{
			empty:   "Nothing was changed.",
			headers: []string{"TIME", "BY", "ACTION", "TARGET", "OUTCOME", "DETAIL"},
			row: func(c client.Change) []string {
				return []string{formatTime(c.Time, ""), c.Actor, c.Action, c.Target, c.Outcome, c.Detail}
			},
		})
	})
	cmd.Flags().IntVar(&limit, "limit", usualLimit, "how many changes; 0 for all")
	cmd.Flags().Var(&since, "since", sinceHelp)
	cmd.Flags().Var(&until, "until", untilHelp)
	cmd.Flags().BoolVar(&operator, "operator", false, "list the operator's changes to tenants, plans and the deployment")
	return underHeading(groupWatch, cmd)
}
