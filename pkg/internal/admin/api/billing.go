package api

import (
	"context"
	"io"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func (r *router) billingRoutes() {
	r.planRoutes()
	r.ledgerRoutes()
	route(r, "POST /v1/checkouts", "create-checkout", "Open a Stripe Checkout page that sells credit",
		func(ctx context.Context, who control.Caller, in *body[client.NewCheckout]) (client.Checkout, error) {
			return r.svc.BuyCredit(ctx, who, in.Body)
		})
	r.mux.HandleFunc("POST /stripe/webhook", r.stripeWebhook)
}

type planInput struct {
	Plan string `path:"plan"`
	Body client.PlanChange
}

type tenantInput[T any] struct {
	TenantPath
	Body T
}

func (r *router) planRoutes() {
	route(r, "GET /v1/plans", "list-plans", "List the plans",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.Plan], error) {
			return r.svc.Plans(ctx, who, *in)
		})
	route(r, "PATCH /v1/plans/{plan}", "set-plan", "Make a plan, or change it from now on",
		func(ctx context.Context, who control.Caller, in *planInput) (client.Plan, error) {
			return r.svc.SetPlan(ctx, who, in.Plan, in.Body)
		})
	route(r, "PUT /v1/tenants/{tenant}/plan", "set-tenant-plan", "Put a tenant on a plan from now on",
		func(ctx context.Context, who control.Caller, in *tenantInput[client.PlanChoice]) (client.Account, error) {
			return r.svc.SetTenantPlan(ctx, who, in.Tenant, in.Body)
		})
	route(r, "POST /v1/tenants/{tenant}/credits", "add-credit", "Change a tenant's balance, once for each key",
		func(ctx context.Context, who control.Caller, in *tenantInput[client.NewCredit]) (client.Credit, error) {
			return r.svc.AddCredit(ctx, who, in.Tenant, in.Body)
		})
}

type monthInput struct {
	Month string `query:"month" doc:"Such as 2026-12; by default this one"`
}

type checkInput struct {
	Cursor string `query:"cursor" doc:"The next of the answer before"`
}

func (r *router) ledgerRoutes() {
	route(r, "GET /v1/account", "get-account", "Show the tenant's plan and balance",
		func(ctx context.Context, who control.Caller, _ *none) (client.Account, error) {
			return r.svc.Account(ctx, who)
		})
	route(r, "GET /v1/usage", "get-usage", "Sum calls, refusals and cost",
		func(ctx context.Context, who control.Caller, in *control.UsageQuery) (client.Usage, error) {
			return r.svc.Usage(ctx, who, *in)
		})
	route(r, "GET /v1/statement", "get-statement", "Show a month's statement",
		func(ctx context.Context, who control.Caller, in *monthInput) (client.Statement, error) {
			return r.svc.Statement(ctx, who, in.Month)
		})
	route(r, "GET /v1/ledger", "list-ledger", "List the ledger's entries, the newest first",
		func(ctx context.Context, who control.Caller, in *control.Paging) (client.Page[client.LedgerEntry], error) {
			return r.svc.Ledger(ctx, who, *in)
		})
	route(r, "GET /v1/ledger/check", "check-ledger", "Check the ledger against the archives",
		func(ctx context.Context, who control.Caller, in *checkInput) (client.LedgerCheck, error) {
			return r.svc.CheckLedger(ctx, who, in.Cursor)
		})
	route(r, "POST /v1/ledger/run", "run-ledger", "Seal the periods that are due, for all tenants",
		func(ctx context.Context, who control.Caller, in *body[client.LedgerRunRequest]) (client.LedgerRun, error) {
			return r.svc.RunLedger(ctx, who, in.Body)
		})
}

// stripeWebhook answers 200 only once the event's effect is stored. Stripe
// sends it again after any other answer.
func (r *router) stripeWebhook(w http.ResponseWriter, req *http.Request) {
	const maxEvent = 1 << 20
	ctx, cancel := context.WithTimeout(req.Context(), control.RequestTime)
	defer cancel()
	event, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxEvent))
	if err != nil {
		err = problem.Invalid.Errorf("the event could not be read, or is larger than 1 MiB")
	} else {
		err = r.receiveEvent(ctx, event, req.Header.Get("Stripe-Signature"))
	}
	if err != nil {
		r.writeError(w, req, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"received":true}`))
}
