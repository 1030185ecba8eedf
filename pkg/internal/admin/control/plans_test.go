package control_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestCallsArePaidFromCredit(t *testing.T) {
	s := newShop(t)
	ctx, who := s.ctx, s.Operator
	admintest.Refused(t, admintest.Err(s.SetPlan(ctx, who, "basic", client.PlanChange{Default: new(true)})), problem.NotFound, `no plan "basic"`)
	admintest.Must(s.SetPlan(ctx, who, "basic", client.PlanChange{CallPrice: new(int64(30))}))(t)
	admintest.Equal(t, "exhausted with no credit", admintest.Must(s.SetTenantPlan(ctx, who, "default", client.PlanChoice{Plan: "basic"}))(t).Exhausted, true)
	for _, repeated := range []bool{false, true} {
		credit := admintest.Must(s.AddCredit(ctx, who, "default", client.NewCredit{Amount: 100, Key: "invoice-1"}))(t)
		if credit.Repeated != repeated || credit.Balance != 100 {
			t.Errorf("the credit is %+v", credit)
		}
	}
	since := s.Now()
	s.record("list_orders", `{}`)
	s.record("list_orders", `{}`)
	usage := admintest.Must(s.Usage(ctx, who, control.UsageQuery{Since: since}))(t)
	admintest.Equal(t, "the unsealed usage", usage.Tools, []client.UsageRow{{Name: "list_orders", Tally: client.Tally{Calls: 2, Amount: 60}}})
	admintest.Equal(t, "the ledger's balance before sealing", admintest.Must(s.Account(ctx, who))(t).Balance, 100)

	s.Advance(billing.SealDelay + 2*billing.Period)
	admintest.Equal(t, "the amount sealed", admintest.Must(s.RunLedger(ctx, who, client.LedgerRunRequest{}))(t).Amount, 60)
	admintest.Equal(t, "the closing balance", admintest.Must(s.Statement(ctx, who, ""))(t).Closing, 40)
	if check := admintest.Must(s.CheckLedger(ctx, who, ""))(t); !check.OK || check.Records != 2 || check.Balance != 40 {
		t.Errorf("the check is %+v", check)
	}
}

func TestAPlansCapsHoldInARace(t *testing.T) {
	s := newShop(t)
	admintest.Must(s.SetPlan(s.ctx, s.Operator, "small", client.PlanChange{MaxServers: new(1), MaxGrants: new(2)}))(t)
	admintest.Must(s.SetTenantPlan(s.ctx, s.Operator, "default", client.PlanChoice{Plan: "small"}))(t)
	who := s.As(s.Token())
	admintest.Refused(t, admintest.Err(s.AddServer(s.ctx, who, client.NewServer{Name: "second", URL: s.url})), problem.Conflict, "allows 1 servers")
	var made atomic.Int64
	var racing sync.WaitGroup
	for i := range 4 {
		racing.Go(func() {
			if _, err := s.CreateGrant(s.ctx, who, client.NewGrant{Server: "shop", Label: fmt.Sprint(i)}); err != nil {
				admintest.Refused(t, err, problem.Conflict, "allows 2 grants")
				return
			}
			made.Add(1)
		})
	}
	racing.Wait()
	if grants := admintest.Must(s.Grants(s.ctx, who, "", control.Paging{}))(t).Items; len(grants) > 2 || int64(len(grants)) != 1+made.Load() {
		t.Errorf("%d were made, and the grants are %+v", made.Load(), grants)
	}
}

func TestATenantStartsOnTheDefaultPlanAndLeavesOnlyItsLedger(t *testing.T) {
	t.Parallel()
	f, ctx := admintest.New(t, nil), t.Context()
	svc, who := f.Control, f.Operator
	admintest.Must(svc.SetPlan(ctx, who, "trial", client.PlanChange{FreeCalls: new(int64(5)), Default: new(true)}))(t)
	admintest.Must(svc.AddMember(ctx, f.As(f.AddTenant("acme")), client.NewMember{Name: "ann", Role: "viewer"}))(t)
	tenant, billed, err := svc.TenantAccount(ctx, who, "acme")
	admintest.OK(t, err)
	admintest.Equal(t, "the free calls", billed.FreeCallsLeft, 5)
	for _, name := range []string{"acme", "default"} {
		admintest.Refused(t, admintest.Err(svc.CreateTenant(ctx, who, client.NewTenant{Name: name})), problem.Conflict, "exists already")
	}
	admintest.Refused(t, admintest.Err(svc.DeleteTenant(ctx, who, "default", true)), problem.Conflict, "suspend it instead")

	admintest.Must(svc.DeleteTenant(ctx, who, "acme", false))(t)
	for partition, stays := range map[string]bool{store.Config(tenant.ID): false, store.Trail(tenant.ID): false, store.Billing(tenant.ID): true} {
		docs := admintest.Must(f.Store.Docs.List(ctx, store.Listing{Partition: partition, Limit: 1}))(t)
		admintest.Equal(t, partition+" has documents", len(docs) > 0, stays)
	}
}
