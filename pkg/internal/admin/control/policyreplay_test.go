package control_test

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func ofTool(name string) func(*audit.Record) { return func(r *audit.Record) { r.Tool = name } }

func TestAReplayDoubtsTheMarksThatOtherPoliciesChange(t *testing.T) {
	m := newMall(t)
	admintest.Must(m.PushPolicy(m.ctx, m.Operator, "depot", "main", client.PolicyPush{PolicySource: allowing("tools: {dump: {mark: [{name: private, for: 1h}]}}")}))(t)
	m.called(m.depot)
	m.called(m.depot, ofTool("dump"), deniedCall)
	m.called(m.depot, ofTool("dump"), func(r *audit.Record) { r.Grant = "another" })
	m.called(m.server, ofTool("send"))
	m.called(m.depot, ofTool("dump"))
	m.called(m.server, ofTool("send"))
	m.Advance(time.Hour)
	m.called(m.server, ofTool("send"))
	m.called(m.server, ofTool("read"))
	m.called(m.server, ofTool("send"))
	draft := allowing("tools: {'*read': {mark: [{name: private, for: 1h}]}, '*send': {deny_if: [{conditions: [{marked: private}]}]}}")
	admintest.Equal(t, "a server's draft", m.replayed("shop", client.ReplayRequest{PolicySource: draft}),
		[]string{"3 same, 0 skipped", "1 mall send allow undetermined", "1 mall send allow deny"})
	admintest.Equal(t, "the bundle's", m.replayed("mall", client.ReplayRequest{PolicySource: draft}),
		[]string{"6 same, 1 skipped", "1 mall front_send allow undetermined", "1 mall front_send allow deny"})
}

func TestAReplayOfOneGrant(t *testing.T) {
	m := newMall(t)
	another := func(r *audit.Record) { r.Grant, r.Label = "another", "other" }
	m.called(m.server, ofTool("send"))
	m.called(m.server, ofTool("send"), another)
	// A draft that reads marks is shown every call of the tenant.
	for _, sections := range []string{"hide: [send]", "hide: [send]\nall_tools: {deny_if: [{conditions: [{marked: private}]}]}"} {
		admintest.Equal(t, sections, m.replayed("shop", client.ReplayRequest{PolicySource: allowing(sections), Grant: "mall/bot"}),
			[]string{"0 same, 0 skipped", "1 mall send allow deny"})
	}
	admintest.Refused(t, admintest.Err(m.ReplayPolicy(m.ctx, m.Operator, "shop", client.ReplayRequest{PolicySource: allowing(""), Grant: "bto"})),
		problem.Invalid, `no grant "bto"`)
}

func TestAReplayTakesAPersonsGroupsAsTheyAreToday(t *testing.T) {
	m := newMall(t)
	for _, person := range []string{"ann@example.com", "bob@example.com", "unknown@example.com", ""} {
		m.called(m.server, func(r *audit.Record) { r.Person = person })
	}
	admintest.Must(m.AddPerson(m.ctx, m.Operator, client.NewPerson{Email: "ann@example.com", Groups: []string{"sre"}}))(t)
	admintest.Must(m.AddPerson(m.ctx, m.Operator, client.NewPerson{Email: "bob@example.com"}))(t)
	draft := allowing("all_tools: {require: [{conditions: [{path: caller.groups, op: contains_item, value: sre}]}]}")
	admintest.Equal(t, "replay", m.replayed("shop", client.ReplayRequest{PolicySource: draft}),
		[]string{"1 same, 0 skipped", "2 mall list_orders allow deny", "1 mall list_orders allow undetermined"})
}
