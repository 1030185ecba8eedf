package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
)

func (a *app) addBillingCommands(root *cobra.Command) {
	root.AddCommand(
		underHeading(groupWatch, a.usageCommand()), underHeading(groupOperate, a.statementCommand()),
		group("plan", "Set prices and caps (operator only)", groupOperate, a.planSet(), a.planList()),
		group("credit", "Show, buy or give prepaid credit", groupOperate, a.creditShow(), a.creditBuy(), a.creditAdd(false), a.creditAdd(true)),
		group("ledger", "List the ledger, or seal it by hand", groupOperate, a.ledgerList(), a.ledgerRun()),
	)
	child(root, "tenant").AddCommand(a.tenantSet())
	child(root, "logs").AddCommand(a.logsVerify())
}

func dollars(millionths int64) string { return money.Amount(millionths).String() }

func integer(n int64) string { return strconv.FormatInt(n, 10) }
