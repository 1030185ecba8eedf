package console

import (
	"bytes"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing/statement"
)

type breakdown struct {
	Title string
	Rows  []client.UsageRow
}

func usagePage(v *visit) error {
	usage, err := v.svc.Usage(v.ctx, v.who, control.UsageQuery{})
	if err != nil {
		return err
	}
	account, err := v.svc.Account(v.ctx, v.who)
	if err != nil {
		return err
	}
	const shown = 31
	return show(v, "usage", "Usage", struct {
		client.Usage
		Account    client.Account
		Breakdowns []breakdown
	}{usage, account, []breakdown{
		{"Day", usage.Days}, {"Server", first(usage.Servers, shown)}, {"Agent", first(usage.Grants, shown)}, {"Tool", first(usage.Tools, shown)},
	}})
}

func buyCredit(v *visit) error {
	r := reading{v: v}
	in := client.NewCheckout{Amount: r.dollars("amount")}
	if r.err != nil {
		return r.err
	}
	checkout, err := v.svc.BuyCredit(v.ctx, v.who, in)
	if err != nil {
		return err
	}
	return show(v, "checkout", "Add credit", checkout)
}

func statementPage(v *visit) error {
	month, err := v.svc.Statement(v.ctx, v.who, v.Query("month"))
	var lines []statement.Line
	if err != nil {
		v.Problem = v.explain(err)
	} else {
		lines = statement.Lines(month)
	}
	return show(v, "statement", "Statement", struct {
		client.Statement
		Lines []statement.Line
	}{month, lines})
}

func statementFile(v *visit) error {
	month, err := v.svc.Statement(v.ctx, v.who, v.Query("month"))
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := statement.WriteCSV(&file, month); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="tollgate-`+month.Tenant+"-"+month.Month+`.csv"`)
	v.w.Write(file.Bytes())
	return nil
}
