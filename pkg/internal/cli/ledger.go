package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing/statement"
)

func (a *app) ledgerList() *cobra.Command {
	var limit uint
	cmd := a.remote("list", "List the ledger's entries, the newest first", func(ctx context.Context, c *client.Client, _ []string) error {
		var entries []client.LedgerEntry
		for entry, err := range c.Ledger(ctx) {
			if err != nil {
				return err
			}
			entries = append(entries, entry)
			if uint(len(entries)) == limit {
				break
			}
		}
		return showItems(a, entries, listing[client.LedgerEntry]{
			empty:   "The ledger is empty. A call enters it about 20 minutes after it was made.",
			headers: []string{"ENTRY", "POSTED", "KIND", "AMOUNT", "BALANCE", "DETAIL"},
			row: func(e client.LedgerEntry) []string {
				return []string{integer(e.Seq), formatTime(e.Time, ""), e.Kind, dollars(e.Amount), dollars(e.Balance), statement.Detail(e)}
			},
		})
	})
	cmd.Flags().UintVar(&limit, "limit", 50, "the most entries to list; 0 is all")
	return cmd
}

func (a *app) ledgerRun() *cobra.Command {
	return a.remote("run", "Seal the periods that are due, for all tenants (operator only)", func(ctx context.Context, c *client.Client, _ []string) error {
		run, err := c.RunLedger(ctx)
		if err != nil {
			return err
		}
		for _, gap := range run.Gaps {
			a.advise("tollgate: tenant %s: any records from %s to %s expired before they were sealed", gap.Tenant, formatTime(gap.From, ""), formatTime(gap.Until, ""))
		}
		for _, failure := range run.Failures {
			a.advise("tollgate: tenant %s: %s", failure.Tenant, failure.Message)
		}
		err = result(a, run, "Periods sealed: %d. Records: %d. Charged: %s.", run.Periods, run.Records, dollars(run.Amount))
		if err == nil && len(run.Failures) > 0 {
			return errReported
		}
		return err
	})
}

func (a *app) logsVerify() *cobra.Command {
	return a.remote("verify", "Check the chain of archives, and the ledger against them", func(ctx context.Context, c *client.Client, _ []string) error {
		check, err := c.VerifyLedger(ctx)
		if err != nil {
			return err
		}
		for _, gap := range check.Gaps {
			a.advise("Entry %d: %s.", gap.Seq, statement.Detail(gap))
		}
		if !check.OK {
			a.advise("tollgate: the books do not agree: %s", plain.Line(check.Difference))
			if err := result(a, check, "Entries found right before that: %d.", check.Entries); err != nil {
				return err
			}
			return errReported
		}
		return show(a, check, func() error {
			return a.fields("Result", "the ledger and the archives agree", "Entries", integer(check.Entries), "Periods", integer(check.Periods),
				"Records", integer(check.Records), "Balance", dollars(check.Balance), "Last hash", check.Hash)
		})
	})
}
