package console

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

func tenantsPage(v *visit) error {
	tenants, err := v.svc.Tenants(v.ctx, v.who, v.paging(50))
	if err != nil {
		return err
	}
	return show(v, "tenants", "Tenants", tenants)
}

func createTenant(v *visit) error {
	created, err := v.svc.CreateTenant(v.ctx, v.who, client.NewTenant{Name: v.Posted("name"), Email: v.Posted("email")})
	if err != nil {
		return err
	}
	return show(v, "secret", "Tenant "+created.Name+" is ready", revealed{
		"Token of its first admin", created.Token, v.invitation(v.Posted("email")), "tenants/" + created.Name,
	})
}

func (v *visit) tenant() string { return v.r.PathValue("tenant") }

func tenantPage(v *visit) error {
	tenant, account, err := v.svc.TenantAccount(v.ctx, v.who, v.tenant())
	if err != nil {
		return err
	}
	plans, err := v.plans()
	if err != nil {
		return err
	}
	names := []string{""}
	for _, plan := range plans {
		names = append(names, plan.Name)
	}
	return show(v, "tenant", tenant.Name, struct {
		client.Tenant
		Account client.Account
		Plans   []string
		// Key makes a form that is sent twice credit once.
		Key string
	}{tenant, account, names, "console-" + secret.NewID()})
}

func setTenantPlan(v *visit) error {
	_, err := v.svc.SetTenantPlan(v.ctx, v.who, v.tenant(), client.PlanChoice{Plan: v.Posted("plan")})
	return v.done("saved", err)
}

func addCredit(v *visit) error {
	r := reading{v: v}
	in := client.NewCredit{Amount: r.dollars("amount"), Deduct: v.Posted("deduct") != "", Key: v.Posted("key"), Note: v.Posted("note")}
	if r.err != nil {
		return r.err
	}
	_, err := v.svc.AddCredit(v.ctx, v.who, v.tenant(), in)
	return v.done("credited", err)
}

func suspendTenant(v *visit) error {
	_, err := v.svc.SuspendTenant(v.ctx, v.who, v.tenant(), v.Posted("suspended") == "true")
	return v.done("saved", err)
}

func deleteTenant(v *visit) error {
	if err := v.confirmed(v.tenant()); err != nil {
		return err
	}
	if err := removed(v.svc.DeleteTenant(v.ctx, v.who, v.tenant(), true)); err != nil {
		return err
	}
	return v.redirect("tenants", "done", "removed")
}

func (v *visit) plans() ([]client.Plan, error) {
	page, err := v.svc.Plans(v.ctx, v.who, control.Paging{Limit: 1000})
	return page.Items, err
}

func plansPage(v *visit) error {
	plans, err := v.plans()
	if err != nil {
		return err
	}
	var edited client.Plan
	for _, plan := range plans {
		if plan.Name == v.Query("edit") {
			edited = plan
		}
	}
	return show(v, "plans", "Plans", struct {
		Plans  []client.Plan
		Edited client.Plan
	}{plans, edited})
}

func setPlan(v *visit) error {
	r := reading{v: v}
	in := client.PlanChange{
		Default:   new(v.Posted("default") != ""),
		CallPrice: new(r.dollars("callPrice")), RefusalPrice: new(r.dollars("refusalPrice")), SecondPrice: new(r.dollars("secondPrice")),
		LowBalance: new(r.dollars("lowBalance")), IncludedSeconds: new(r.count("includedSeconds")), FreeCalls: new(r.count("freeCalls")),
		RequestsPerMinute: new(r.count("requestsPerMinute")), MaxServers: new(int(r.count("maxServers"))), MaxGrants: new(int(r.count("maxGrants"))),
	}
	if r.err != nil {
		return r.err
	}
	if plans, err := v.plans(); err != nil {
		return err
	} else if v.Query("edit") == "" && slices.ContainsFunc(plans, func(p client.Plan) bool { return p.Name == v.Posted("name") }) {
		return problem.Field("name", "there is a plan %q already; choose it in the list to change it", v.Posted("name"))
	}
	if _, err := v.svc.SetPlan(v.ctx, v.who, v.Posted("name"), in); err != nil {
		return err
	}
	return v.redirect("plans", "done", "saved")
}
