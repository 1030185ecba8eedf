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

func usagePage(req *request) error {
	usage, err := req.svc.Usage(req.ctx, req.who, control.UsageQuery{})
	if err != nil {
		return err
	}
	account, err := req.svc.Account(req.ctx, req.who)
	if err != nil {
		return err
	}
	const shown = 31
	return show(req, "usage", "Usage", struct {
		client.Usage
		Account    client.Account
		Breakdowns []breakdown
	}{usage, account, []breakdown{
		{"Day", usage.Days}, {"Server", first(usage.Servers, shown)}, {"Grant", first(usage.Grants, shown)}, {"Tool", first(usage.Tools, shown)},
	}})
}

func buyCredit(req *request) error {
	r := formReader{req: req}
	in := client.NewCheckout{Amount: r.dollars("amount")}
	if r.err != nil {
		return r.err
	}
	checkout, err := req.svc.BuyCredit(req.ctx, req.who, in)
	if err != nil {
		return err
	}
	return show(req, "checkout", "Add credit", checkout)
}

func statementPage(req *request) error {
	month, err := req.svc.Statement(req.ctx, req.who, req.Query("month"))
	var lines []statement.Line
	if err != nil {
		req.Problem = req.explain(err)
	} else {
		lines = statement.Lines(month)
	}
	return show(req, "statement", "Statement", struct {
		client.Statement
		Lines []statement.Line
	}{month, lines})
}

func statementFile(req *request) error {
	month, err := req.svc.Statement(req.ctx, req.who, req.Query("month"))
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := statement.WriteCSV(&file, month); err != nil {
		return err
	}
	req.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	req.w.Header().Set("Content-Disposition", `attachment; filename="tollgate-`+month.Tenant+"-"+month.Month+`.csv"`)
	req.w.Write(file.Bytes())
	return nil
}
