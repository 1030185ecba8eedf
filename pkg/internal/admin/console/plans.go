package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func (req *request) plans() ([]client.Plan, error) {
	page, err := req.svc.Plans(req.ctx, req.who, control.Paging{Limit: 1000})
	return page.Items, err
}

// planNamed returns the zero plan if there is none of that name.
func planNamed(plans []client.Plan, name string) client.Plan {
	for _, plan := range plans {
		if plan.Name == name {
			return plan
		}
	}
	return client.Plan{}
}

func plansPage(req *request) error {
	plans, err := req.plans()
	if err != nil {
		return err
	}
	return show(req, "plans", "Plans", struct {
		Plans  []client.Plan
		Edited client.Plan
	}{plans, planNamed(plans, req.Query("edit"))})
}

func (req *request) postedPlan() (client.PlanChange, error) {
	r := formReader{req: req}
	dollars := func(name string) *int64 { return ifChanged(req, name, r.dollars(name)) }
	number := func(name string) *int64 { return ifChanged(req, name, r.count(name)) }
	most := func(name string) *int { return ifChanged(req, name, int(r.count(name))) }
	in := client.PlanChange{
		Default:   req.ifToggled("default"),
		CallPrice: dollars("callPrice"), RefusalPrice: dollars("refusalPrice"), SecondPrice: dollars("secondPrice"), LowBalance: dollars("lowBalance"),
		IncludedSeconds: number("includedSeconds"), FreeCalls: number("freeCalls"), RequestsPerMinute: number("requestsPerMinute"),
		MaxServers: most("maxServers"), MaxGrants: most("maxGrants"),
	}
	return in, r.err
}

func setPlan(req *request) error {
	in, err := req.postedPlan()
	if err != nil {
		return err
	}
	plans, err := req.plans()
	if err != nil {
		return err
	}
	before := planNamed(plans, req.Posted("name"))
	if req.Query("edit") == "" && before.Name != "" {
		return problem.Field("name", "there is a plan %q already; choose it in the list to change it", before.Name)
	}
	if before.Name == "" && in.CallPrice == nil {
		in.CallPrice = new(int64) // With no term at all, the name would be taken for a slip.
	}
	if err := req.checkSeen("the plan", revisionOf(before)); err != nil || in == (client.PlanChange{}) {
		return req.done(unchanged(), err)
	}
	plan, err := req.svc.SetPlan(req.ctx, req.who, req.Posted("name"), in)
	return req.doneAt("plans", good("Saved. The terms of %s apply from now on, to every tenant that has it.", plan.Name), err)
}
