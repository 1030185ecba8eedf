package control_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// learnt says what a learnt policy decides on each tool.
func (s *shop) learnt(holder, grant string, tools ...string) string {
	s.t.Helper()
	draft := admintest.Must(s.LearnPolicy(s.ctx, s.Operator, holder, client.LearnRequest{Grant: grant}))(s.t)
	p := admintest.Must(control.ParsePolicy(client.PolicySource{Text: draft.Text}))(s.t).Policy
	var effects []string
	for _, tool := range tools {
		effects = append(effects, p.Evaluate(policy.Request{Name: tool}, s.Now()).Effect.String())
	}
	return strings.Join(effects, " ")
}

func TestLearningFromABundlesCalls(t *testing.T) {
	m := newMall(t)
	named := func(tool string) func(*audit.Record) { return func(r *audit.Record) { r.Tool = tool } }
	m.record("direct", `{"args":{}}`)
	m.called(m.server)
	m.called(m.server, named("refused"), deniedCall, byBundlePolicy)
	m.called(m.server, named("flagged"), shadowedCall, byBundlePolicy)
	m.called(m.depot, named("count"))
	m.called(client.Server{Name: "gone", ID: "gone"})
	admintest.Must(m.PushPolicy(m.ctx, m.Operator, "mall", "shared", client.PolicyPush{PolicySource: allowing("tools: {depot_*: {action: require_approval}}")}))(t)

	admintest.Equal(t, "the server's", m.learnt("shop", "", "direct", "list_orders", "flagged", "refused", "count"), "allow allow allow deny deny")
	admintest.Equal(t, "one grant's", m.learnt("shop", "mall/bot", "direct", "list_orders"), "deny allow")
	admintest.Equal(t, "the bundle's", m.learnt("mall", "", "front_list_orders", "depot_count", "front_flagged", "front_direct", "list_orders"), "allow approval deny deny deny")
}

func TestLearningGoesByTheGrantsPolicyOfToday(t *testing.T) {
	s := newShop(t)
	s.record("list_orders", `{"args":{}}`)
	s.record("delete_customer", `{"args":{}}`)
	admintest.Must(s.push("careful", allowing("hide: [delete_customer]\ntools: {list_orders: {action: require_approval}}").Text, nil))(t)
	admintest.Equal(t, "before", s.learnt("shop", "bot", "list_orders", "delete_customer"), "allow allow")
	admintest.Must(s.AttachPolicy(s.ctx, s.Operator, s.grant.ID, "careful"))(t)
	admintest.Equal(t, "after", s.learnt("shop", "bot", "list_orders", "delete_customer"), "approval deny")
}

func TestAPolicyMadeAnewIsNotTheOneThatJudgedEarlierCalls(t *testing.T) {
	m := newMall(t)
	direct := func(r *audit.Record) { r.Bundle, r.Grant, r.PolicyVersion = "", m.grant.ID, 1 }
	m.called(m.server, direct, ofTool("drop"))
	m.called(m.server, direct, ofTool("pay"), func(r *audit.Record) { r.Approval, r.ApprovalStatus = "a1", "approved" })
	m.Advance(time.Second)
	admintest.Must(m.DeletePolicy(m.ctx, m.Operator, "shop", "main", client.PolicyRemoval{Force: true}))(t)
	admintest.Must(m.push("main", allowing("tools: {drop: {action: deny}}").Text, nil))(t)
	admintest.Must(m.AttachPolicy(m.ctx, m.Operator, m.grant.ID, "main"))(t)
	admintest.Equal(t, "the draft", m.learnt("shop", "", "drop", "pay"), "deny approval")
}

func TestLearningLeavesOutWhatTodaysPolicyRefusesAPerson(t *testing.T) {
	m := newMall(t)
	admintest.Must(m.AddPerson(m.ctx, m.Operator, client.NewPerson{Email: "ann@example.com", Groups: []string{"dev"}}))(t)
	for _, tool := range []string{"read", "restart"} {
		m.called(m.server, ofTool(tool), func(r *audit.Record) { r.Person = "ann@example.com" })
	}
	admintest.Must(m.push("main", allowing("tools: {restart: {require: [{conditions: [{path: caller.groups, op: contains_item, value: sre}]}]}}").Text, nil))(t)
	draft := admintest.Must(m.LearnPolicy(m.ctx, m.Operator, "shop", client.LearnRequest{}))(t)
	admintest.Equal(t, "learnt from and left out", []int{draft.Calls, draft.LeftOut}, []int{1, 1})
}

func TestLearningFromNothing(t *testing.T) {
	s := newShop(t)
	s.record("list_orders", `{"args":{}}`)
	s.Advance(8 * 24 * time.Hour)
	for want, in := range map[string]client.LearnRequest{
		"nothing to learn from": {Grant: "bot"},
		`no grant "bto"`:        {Grant: "bto"},
		"in the future":         {Since: s.Now().Add(time.Hour)},
		"the cursor must be":    {Cursor: "made up"},
	} {
		admintest.Refused(t, admintest.Err(s.LearnPolicy(s.ctx, s.Operator, "shop", in)), problem.Invalid, want)
	}
}

func TestLearningGoesOnInAnotherRequest(t *testing.T) {
	s := newShop(t)
	for range 10 {
		s.record("sum", `{"args":{"terms":[`+strings.Repeat("1,", 30_000)+`1]}}`)
	}
	first := admintest.Must(s.LearnPolicy(s.ctx, s.Operator, "shop", client.LearnRequest{}))(t)
	if first.Next == "" || first.Text != "" {
		t.Fatalf("one request read all %d calls", first.Calls)
	}
	rest := client.LearnRequest{Cursor: first.Next}
	if last := admintest.Must(s.LearnPolicy(s.ctx, s.Operator, "shop", rest))(t); last.Calls != 10 || !strings.Contains(last.Text, "max_items, value: 60002") {
		t.Errorf("from %d calls:\n%s", last.Calls, last.Text)
	}
	admintest.Refused(t, admintest.Err(s.LearnPolicy(s.ctx, s.Operator, "shop", client.LearnRequest{Cursor: first.Next, Grant: "bot"})), problem.Invalid, "same grant")
	admintest.Must(s.push("main", denyAll, nil))(t)
	admintest.Refused(t, admintest.Err(s.LearnPolicy(s.ctx, s.Operator, "shop", rest)), problem.Invalid, "no policy may have changed")
}
