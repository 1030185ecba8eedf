package control_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestGrantLimitsSayWhenASlidingCountFalls(t *testing.T) {
	s := newShop(t)
	grant := admintest.Must(s.Directory().Grant(s.ctx, s.tenant.ID, s.grant.ID))(t)
	var live *policy.Policy
	slide := func(sliding bool) {
		text := fmt.Sprintf(`{"version":"1","default":"deny","tools":{"a":{"limits":[{"counter":"c","window":"hour","max":3,"scope":"person","sliding":%v}]}}}`, sliding)
		admintest.Must(s.push("main", text, nil))(t)
		live = admintest.Must(policy.Compile([]byte(text)))(t)
	}
	call := func() {
		charges := live.Evaluate(policy.Request{Name: "a", Identity: &policy.Identity{Label: grant.Label}}, s.Now()).Charges
		admintest.Must(s.Store.Calls.Admit(s.ctx, store.Record{}, counter.Owner{Tenant: s.tenant.ID, Grant: &grant, At: s.Now()}.Charges(charges)))(t)
	}
	expect := func(when, want string) {
		t.Helper()
		l := admintest.Must(s.GrantLimits(s.ctx, s.Operator, grant.ID, control.Paging{}))(t).Items[0]
		falls := "no time"
		if !l.Resets.IsZero() {
			falls = l.Resets.Sub(s.Now()).String()
		}
		admintest.Equal(t, when, fmt.Sprint(l.Scope, " ", l.Sliding, " ", l.Used, "+", l.Left, " ", falls), want)
	}

	s.Advance(s.Now().Truncate(time.Hour).Add(100 * time.Minute).Sub(s.Now()))
	slide(true)
	expect("before any call", "grant true 0+3 no time")
	slide(false)
	call()
	slide(true)
	expect("once it slides", "grant true 1+2 20m0s")
	s.Advance(time.Hour)
	call()
	s.Advance(30 * time.Minute)
	call()
	expect("across the hour's edge", "grant true 2+1 30m0s")
	s.Advance(30 * time.Minute)
	expect("once a call has left", "grant true 1+2 30m0s")
	admintest.Must(s.ResetGrant(s.ctx, s.Operator, grant.ID))(t)
	expect("after a reset", "grant true 0+3 no time")
}
