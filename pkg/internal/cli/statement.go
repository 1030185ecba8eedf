package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing/statement"
)

func (a *app) statementCommand() *cobra.Command {
	var month, format string
	cmd := a.remote("statement", "Print a month's statement", func(ctx context.Context, c *client.Client, _ []string) error {
		format = strings.ToLower(strings.TrimSpace(format))
		if format != "" && format != "table" && format != "csv" && format != "json" {
			return usagef("--format is %q; use table, csv or json", format)
		}
		s, err := c.Statement(ctx, a.month(month))
		if err != nil {
			return err
		}
		if !s.Final {
			defer a.advise("%s is not yet sealed to its end, so this statement is not final.", s.Month)
		}
		_, atTerminal := terminal(a.Stdout)
		switch {
		case a.json || format == "json":
			return writeJSON(a.Stdout, s, "  ")
		case format == "csv" || format == "" && !atTerminal:
			return statement.WriteCSV(a.Stdout, s)
		}
		return a.printStatement(s)
	})
	cmd.Example = "  tollgate statement --month 2026-12 > december.csv"
	cmd.Flags().StringVar(&month, "month", "", `such as 2026-12 or "last month" (default this month)`)
	cmd.Flags().StringVar(&format, "format", "", "table, csv or json (default a table at a terminal, and otherwise CSV)")
	return cmd
}

func (a *app) printStatement(s client.Statement) error {
	var rows [][]string
	for _, line := range statement.Lines(s) {
		rows = append(rows, []string{line.Date, line.Kind, line.Detail, line.Amount.String(), line.Balance.String()})
	}
	return a.table([]string{"DATE", "KIND", "DETAIL", "AMOUNT", "BALANCE"}, rows)
}
