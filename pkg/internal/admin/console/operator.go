package console

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

func tenantsPage(req *request) error {
	tenants, err := req.svc.Tenants(req.ctx, req.who, req.paging(50))
	if err != nil {
		return err
	}
	return show(req, "tenants", "Tenants", tenants)
}

func createTenant(req *request) error {
	created, err := req.svc.CreateTenant(req.ctx, req.who, client.NewTenant{Name: req.Posted("name"), Email: req.Posted("email")})
	if err != nil {
		return err
	}
	return show(req, "secret", "Tenant "+created.Name+" is ready", shownSecret{
		"Token of its first admin", created.Token, req.invitationAdvice(req.Posted("email")), "tenants/" + created.Name,
	})
}

func (req *request) tenant() string { return req.in.PathValue("tenant") }

func tenantPage(req *request) error {
	tenant, account, err := req.svc.TenantAccount(req.ctx, req.who, req.tenant())
	if err != nil {
		return err
	}
	plans, err := req.plans()
	if err != nil {
		return err
	}
	names := []string{""}
	for _, plan := range plans {
		names = append(names, plan.Name)
	}
	return show(req, "tenant", tenant.Name, struct {
		client.Tenant
		Account client.Account
		Plans   []string
		// Key makes a form that is sent twice credit once.
		Key string
	}{tenant, account, names, "console-" + secret.NewID()})
}

func setTenantPlan(req *request) error {
	_, err := req.svc.SetTenantPlan(req.ctx, req.who, req.tenant(), client.PlanChoice{Plan: req.Posted("plan")})
	return req.done(saved(), err)
}

func addCredit(req *request) error {
	r := formReader{req: req}
	in := client.NewCredit{Amount: r.dollars("amount"), Deduct: req.Posted("deduct") != "", Key: req.Posted("key"), Note: req.Posted("note")}
	if r.err != nil {
		return r.err
	}
	_, err := req.svc.AddCredit(req.ctx, req.who, req.tenant(), in)
	return req.done(good("The balance was changed."), err)
}

func suspendTenant(req *request) error {
	_, err := req.svc.SuspendTenant(req.ctx, req.who, req.tenant(), req.Posted("suspended") == "true")
	return req.done(saved(), err)
}

func removeTenant(req *request) error {
	if err := req.checkConfirmed(req.tenant()); err != nil {
		return err
	}
	if err := checkRemoved(req.svc.DeleteTenant(req.ctx, req.who, req.tenant(), true)); err != nil {
		return err
	}
	return req.doneAt("tenants", good("Removed."), nil)
}

func (req *request) plans() ([]client.Plan, error) {
	page, err := req.svc.Plans(req.ctx, req.who, control.Paging{Limit: 1000})
	return page.Items, err
}

func plansPage(req *request) error {
	plans, err := req.plans()
	if err != nil {
		return err
	}
	var edited client.Plan
	for _, plan := range plans {
		if plan.Name == req.Query("edit") {
			edited = plan
		}
	}
	return show(req, "plans", "Plans", struct {
		Plans  []client.Plan
		Edited client.Plan
	}{plans, edited})
}

func setPlan(req *request) error {
	r := formReader{req: req}
	in := client.PlanChange{
		Default:   new(req.Posted("default") != ""),
		CallPrice: new(r.dollars("callPrice")), RefusalPrice: new(r.dollars("refusalPrice")), SecondPrice: new(r.dollars("secondPrice")),
		LowBalance: new(r.dollars("lowBalance")), IncludedSeconds: new(r.count("includedSeconds")), FreeCalls: new(r.count("freeCalls")),
		RequestsPerMinute: new(r.count("requestsPerMinute")), MaxServers: new(int(r.count("maxServers"))), MaxGrants: new(int(r.count("maxGrants"))),
	}
	if r.err != nil {
		return r.err
	}
	if plans, err := req.plans(); err != nil {
		return err
	} else if req.Query("edit") == "" && slices.ContainsFunc(plans, func(p client.Plan) bool { return p.Name == req.Posted("name") }) {
		return problem.Field("name", "there is a plan %q already; choose it in the list to change it", req.Posted("name"))
	}
	if _, err := req.svc.SetPlan(req.ctx, req.who, req.Posted("name"), in); err != nil {
		return err
	}
	return req.doneAt("plans", saved(), nil)
}
