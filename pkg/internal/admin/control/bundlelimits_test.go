package control_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/jobs"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

func TestABundlesGrantHasTheCountsOfEachPolicyUntilTheBundleGoes(t *testing.T) {
	s := newBundled(t)
	limits := func(scope string, most int) string {
		return fmt.Sprintf(`{"version":"1","default":"allow","all_tools":{"limits":[{"counter":"own","window":"total","max":9},
			{"counter":"shared","window":"total","max":%d,"scope":%q}]}}`, most, scope)
	}
	s.pushTo("team", "all", limits("server", 7))
	s.pushTo("a", "main", limits("global", 8))
	s.pushTo("b", "main", limits("global", 5))
	id := admintest.Must(s.CreateGrant(s.ctx, s.Operator, client.NewGrant{Server: "team", Label: "ann"}))(t).ID
	grant, bundle := admintest.Must(s.Directory().Grant(s.ctx, s.tenant.ID, id))(t), s.stored("team")

	// One call to a is charged as the gateway does it.
	var counters []store.Counter
	for _, attached := range admintest.Must(s.Directory().BundledServers(s.ctx, &s.tenant, &bundle, &grant))(t)[0].Policies() {
		decision := admintest.Must(s.Deployment.Policies.Compiled(s.ctx, s.tenant.ID, attached.Live.Hash))(t).Evaluate(policy.Request{Name: "x"}, s.Now())
		charges := counter.Owner{Tenant: s.tenant.ID, Grant: &grant}.Under(attached).Charges(decision.Charges)
		admintest.Must(s.Store.Calls.Admit(s.ctx, store.Record{Tenant: s.tenant.ID, ID: attached.Live.ID}, charges))(t)
		counters = append(counters, charges[0].Counter, charges[1].Counter)
	}
	shown := walk(t, func(p control.Paging) (client.Page[client.Limit], error) {
		return s.GrantLimits(s.ctx, s.Operator, id, p)
	},
		func(l client.Limit) string { return fmt.Sprint(l.Server, " ", l.Scope, " ", l.Used, "/", l.Max) })
	admintest.Equal(t, "the limits", shown, []string{"team grant 1/9", "team server 1/7", "a grant 1/9", "b global 1/5", "b grant 0/9"})

	admintest.Must(s.RemoveBundle(s.ctx, s.Operator, "team", true))(t)
	for range 2 {
		admintest.Equal(t, "the jobs' failures", len(jobs.ClearCounters(s.ctx, s.Deployment)), 0)
		s.Advance(time.Hour)
	}
	admintest.Equal(t, "what is left", admintest.Must(s.Store.Calls.Used(s.ctx, counters))(t), []int64{0, 1_000_000, 0, 0})
}
