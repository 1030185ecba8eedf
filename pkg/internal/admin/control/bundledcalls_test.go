package control_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// mall is a shop with a second server, depot. Its bundle mall has them as front and depot,
// and a grant that is labelled bot like the shop's own.
type mall struct {
	*shop
	depot client.Server
	agent client.GrantKey
}

func newMall(t *testing.T) *mall {
	m := &mall{shop: newShop(t)}
	m.depot = admintest.Must(m.AddServer(m.ctx, m.Operator, client.NewServer{Name: "depot", URL: m.url}))(t)
	admintest.Must(m.PushPolicy(m.ctx, m.Operator, "depot", "main", client.PolicyPush{PolicySource: client.PolicySource{Text: allowAll}}))(t)
	m.open()
	return m
}

func (m *mall) open() {
	m.Advance(time.Millisecond)
	servers := []client.BundleEntry{{Server: "shop", Alias: "front", Policy: "main"}, {Server: "depot", Policy: "main"}}
	admintest.Must(m.CreateBundle(m.ctx, m.Operator, client.NewBundle{Name: "mall", Servers: servers}))(m.t)
	m.agent = admintest.Must(m.CreateGrant(m.ctx, m.Operator, client.NewGrant{Server: "mall", Label: "bot"}))(m.t)
}

// called stores the record of a call of list_orders through the bundle.
func (m *mall) called(server client.Server, changes ...func(*audit.Record)) {
	m.Advance(time.Millisecond)
	r := audit.Record{
		ID: audit.NewIDs().New(m.Now()), Time: m.Now(), Server: server.Name, ServerID: server.ID, Bundle: "mall", Grant: m.agent.ID, Label: "bot", Policy: "main",
		Method: "tools/call", Tool: "list_orders", Decision: audit.Allow, Rule: "(default allow)", Outcome: "ok", Relayed: true,
	}
	for _, change := range changes {
		change(&r)
	}
	admintest.OK(m.t, m.Store.Calls.Settle(m.ctx, store.Record{Tenant: m.tenant.ID, ID: r.ID, Body: r.Encode(), Expires: r.Time.Add(m.Retention)}, nil))
}

func deniedCall(r *audit.Record)     { r.Decision, r.Outcome, r.Relayed = audit.Deny, audit.Refused, false }
func shadowedCall(r *audit.Record)   { r.Decision, r.Shadow = audit.Deny, true }
func byBundlePolicy(r *audit.Record) { r.BundlePolicy, r.ByBundle = "shared", true }

func allowing(sections string) client.PolicySource {
	return client.PolicySource{Text: "version: 1\ndefault: allow\n" + sections}
}

func (m *mall) replayed(holder string, in client.ReplayRequest) []string {
	r := admintest.Must(m.ReplayPolicy(m.ctx, m.Operator, holder, in))(m.t)
	lines := []string{fmt.Sprint(r.Same, " same, ", r.Skipped, " skipped")}
	for _, d := range r.Differences {
		lines = append(lines, fmt.Sprint(d.Calls, " ", d.Bundle, " ", d.Tool, " ", d.Was, " ", d.Now))
	}
	return lines
}

const twoCalls = "all_tools: {limits: [{counter: calls, window: total, max: 2, scope: server}]}\n"

func TestABundlesDraftIsReplayedOnItsOwnCalls(t *testing.T) {
	m := newMall(t)
	m.called(m.server)
	admintest.Must(m.RemoveBundle(m.ctx, m.Operator, "mall", true))(t)
	m.open()
	m.record("list_orders", "{}")
	m.called(m.server, deniedCall)
	m.called(client.Server{Name: "gone", ID: "gone"})
	m.called(m.server, shadowedCall)
	m.called(m.server, deniedCall, byBundlePolicy, func(r *audit.Record) { r.Tool, r.Rule = " drop", "(ambiguous name)" })
	m.called(m.depot, deniedCall, byBundlePolicy)
	m.called(m.server)
	m.called(m.depot, func(r *audit.Record) { r.Method = "prompts/get" })
	m.called(m.depot, func(r *audit.Record) { r.Method, r.Tool = "resources/read", "file:///a" })
	draft := allowing(twoCalls + `prompts: {deny: [depot_*]}` + "\n" + `resources: {deny: ["file:///a"]}`)
	admintest.Equal(t, "all calls", m.replayed("mall", client.ReplayRequest{PolicySource: draft}), []string{
		"2 same, 2 skipped", "1 mall depot_list_orders deny allow", "1 mall front_list_orders allow limited",
		"1 mall depot_list_orders allow deny", "1 mall file:///a allow deny",
	})
	admintest.Must(m.PushPolicy(m.ctx, m.Operator, "mall", "shared", client.PolicyPush{PolicySource: draft}))(t)
	admintest.Equal(t, "one policy's", m.replayed("mall", client.ReplayRequest{PolicySource: draft, Policy: "shared"}),
		[]string{"1 same, 0 skipped", "1 mall depot_list_orders deny allow"})
}

func TestAServersDraftIsNotBlamedForItsBundlesPolicy(t *testing.T) {
	m := newMall(t)
	m.called(m.server, deniedCall, byBundlePolicy)
	m.called(m.depot)
	m.called(m.server, shadowedCall, byBundlePolicy)
	m.record("list_orders", "{}")
	m.called(m.server)
	admintest.Equal(t, "replay", m.replayed("shop", client.ReplayRequest{PolicySource: allowing(twoCalls)}),
		[]string{"2 same, 1 skipped", "1 mall list_orders allow limited"})
}

func (m *mall) draft(sections string) *policy.Policy {
	return admintest.Must(control.ParsePolicy(allowing(sections)))(m.t).Policy
}

func (m *mall) tried(holder, id, sections, tool string) string {
	got := admintest.Must(m.TryCall(m.ctx, m.Operator, holder, control.DraftCall{Draft: m.draft(sections), Policy: id, Tool: tool, Args: []byte("{}")}))(m.t)
	if got.Obstacle != "" {
		return got.Obstacle
	}
	return fmt.Sprint(got.Effect, " ", got.Rule, " ", got.Full != nil, got.Spent)
}

func TestATrialFollowsABundlesCallToItsServer(t *testing.T) {
	m := newMall(t)
	admintest.Must(m.PushPolicy(m.ctx, m.Operator, "depot", "main", client.PolicyPush{PolicySource: allowing("mode: shadow\nhide: [drop]")}))(t)
	admintest.Must(m.push("main", allowing("hide: [drop]\ntools: {pay: {action: require_approval}}").Text, nil))(t)
	for _, c := range []struct{ draft, tool, want string }{
		{"", "front_read", "allow (default allow) false []"},
		{"hide: [read]", "front_read", "allow (default allow) false []"},
		{"hide: [front_read]", "front_read", "deny (hidden) false []"},
		{"", "front_ read", "deny (ambiguous name) false []"},
		{"", "shop_read", audit.UnknownAlias},
		{"", "front", audit.UnknownAlias},
		{"", "front_drop", control.RefusedByServer},
		{"mode: shadow", "front_drop", control.RefusedByServer},
		{"", "depot_drop", "allow (default allow) false []"},
		{"", "front_pay", "approval /tools/pay/action false []"},
		{"hide: [front_pay]", "front_pay", "deny (hidden) false []"},
		{"mode: shadow", "front_pay", control.HeldByServer},
	} {
		admintest.Equal(t, c.draft+" "+c.tool, m.tried("mall", "", c.draft, c.tool), c.want)
	}
	admintest.Must(m.Directory().UpdateServer(m.ctx, m.tenant.ID, "depot", func(s *account.Server) error {
		s.Disabled = true
		return nil
	}))(t)
	admintest.Equal(t, "disabled", m.tried("mall", "", "", "depot_read"), audit.ServerDisabled)

	admintest.Must(m.ScanServer(m.ctx, m.Operator, "shop", ""))(t)
	paths := admintest.Must(m.ArgumentPaths(m.ctx, m.Operator, "mall"))(t)
	admintest.Equal(t, "scanned tools", slices.Sorted(maps.Keys(paths)), []string{"front_delete_customer", "front_list_orders"})
}

func TestATrialReadsTheCountsOfABundlesGrants(t *testing.T) {
	const once, allowed = "all_tools: {rate_limit: 1/total}", "allow (default allow) "
	m := newMall(t)
	id := admintest.Must(m.push("main", allowing(once).Text, nil))(t).ID
	spend := func(server string) {
		grant := admintest.Must(m.Directory().Grant(m.ctx, m.tenant.ID, m.agent.ID))(t)
		charges := counter.Owner{Tenant: m.tenant.ID, Grant: &grant, Server: server}.Charges(m.draft(once).Evaluate(policy.Request{Name: "read"}, m.Now()).Charges)
		admintest.Must(m.Store.Calls.Admit(m.ctx, store.Record{Tenant: m.tenant.ID}, charges))(t)
	}
	spend(m.server.ID)
	admintest.Equal(t, "the server's draft", m.tried("shop", id, once, "read"), allowed+"false [mall/bot]")
	admintest.Equal(t, "the full server", m.tried("mall", "", once, "front_read"), control.RefusedByServer)
	admintest.Equal(t, "the other server", m.tried("mall", "", once, "depot_read"), allowed+"false []")
	spend("")
	admintest.Equal(t, "the full bundle", m.tried("mall", "", once, "depot_read"), allowed+"true [bot]")
}

func (m *mall) asked(server client.Server) string {
	m.Advance(time.Millisecond)
	facts := approval.Facts{
		ID: audit.NewIDs().New(m.Now()), Created: m.Now(), Server: server.Name, ServerID: server.ID, Bundle: "mall", ByBundle: true,
		Grant: m.agent.ID, Label: "bot", Tool: "delete_customer",
	}
	return admintest.Must(approval.For(m.Deployment, m.tenant.ID).Ask(m.ctx, approval.Call{Facts: facts, Arguments: []byte("{}"), TTL: time.Hour}))(m.t).Ref.ID
}

func TestABundlesApprovalsAreEachServersOwnAndEndWithIt(t *testing.T) {
	m := newMall(t)
	ids := []string{m.asked(m.server), m.asked(m.depot), m.ask("{}")}
	statuses := func() (all []string) {
		for _, id := range ids {
			all = append(all, admintest.Must(m.Approval(m.ctx, m.Operator, id))(t).Status)
		}
		return all
	}
	a := admintest.Must(m.Approve(m.ctx, m.Operator, ids[0], client.ApprovalVerdict{}))(t)
	admintest.Equal(t, "the approval", fmt.Sprint(a.Server, " ", a.Bundle, " ", a.ByBundle), "shop mall true")
	admintest.Equal(t, "the audit trail", m.newestChange().Detail, "shop (bundle mall), bot: delete_customer")
	admintest.Equal(t, "one approved", statuses(), []string{"approved", "pending", "pending"})
	admintest.Must(m.RemoveBundle(m.ctx, m.Operator, "mall", true))(t)
	admintest.Equal(t, "the bundle removed", statuses(), []string{"expired", "expired", "pending"})
}

func TestRecordsAndUsageAreSelectedByBundle(t *testing.T) {
	m := newMall(t)
	m.record("list_orders", "{}")
	m.called(m.server)
	m.called(m.depot)
	for q, want := range map[control.RecordQuery]int{
		{Bundle: "mall"}: 2, {Server: "mall"}: 2, {Server: "shop"}: 2, {Bundle: "mall", Server: "shop"}: 1, {Bundle: "shop"}: 0,
		{Grant: "mall/bot"}: 2, {Grant: "shop/bot"}: 1, {Grant: "depot/bot"}: 0, {Grant: "bot"}: 3,
	} {
		admintest.Equal(t, fmt.Sprintf("%+v", q), len(admintest.Must(m.Records(m.ctx, m.Operator, q))(t).Items), want)
	}
	viewer := m.As(m.TokenFor(account.Viewer))
	admintest.Refused(t, admintest.Err(m.Usage(m.ctx, viewer, control.UsageQuery{Bundle: "mal"})), problem.NotFound, `there is no bundle "mal"`)
	admintest.Refused(t, admintest.Err(m.Usage(m.ctx, viewer, control.UsageQuery{Bundle: "shop"})), problem.NotFound, "is a server")
	admintest.Must(m.RemoveBundle(m.ctx, m.Operator, "mall", true))(t)
	usage := admintest.Must(m.Usage(m.ctx, viewer, control.UsageQuery{Bundle: "mall", Since: m.Now().AddDate(0, 0, -1)}))(t)
	admintest.Equal(t, "a removed bundle's grants", usage.Grants, []client.UsageRow{{Name: m.agent.ID, Label: "bot", Server: "mall", Tally: client.Tally{Calls: 2}}})
}
