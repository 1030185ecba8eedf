package control_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/gateway"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// street is a mall with a gateway. The policies main of shop and depot refuse everything, and open allow it.
type street struct {
	*mall
	gateway http.Handler
}

func newStreet(t *testing.T) street {
	s := street{mall: newMall(t)}
	g := gateway.New(s.Deployment)
	t.Cleanup(g.Close)
	s.gateway = g.Handler()
	for _, server := range []string{"shop", "depot"} {
		s.give(server, "main", denyAll)
		s.give(server, "open", allowAll)
	}
	return s
}

func (s street) give(holder, name, text string) {
	s.t.Helper()
	admintest.Must(s.PushPolicy(s.ctx, s.Operator, holder, name, client.PolicyPush{PolicySource: client.PolicySource{Text: text}}))(s.t)
}

// answer has an agent call a tool at a path below /mcp/.
func (s street) answer(key, path, tool, arguments string) string {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
	request, answer := httptest.NewRequestWithContext(s.ctx, http.MethodPost, "/mcp/"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	s.gateway.ServeHTTP(answer, request)
	return answer.Body.String()
}

func hasRun(answer string) bool { return strings.Contains(answer, `"content":[]`) }

func (s street) wantRun(want bool, key, path, tool string) {
	s.t.Helper()
	got := s.answer(key, path, tool, "{}")
	if ran := hasRun(got); ran != want {
		s.t.Errorf("%s at %s ran: %t; the answer is %s", tool, path, ran, got)
	}
}

func (s street) except(id, alias, policy string, length time.Duration) (client.Grant, error) {
	return s.MakeException(s.ctx, s.Operator, id, client.NewException{Alias: alias, Policy: policy, ForMs: length.Milliseconds()})
}

// exceptions words those of a grant, alone and as a list has them.
func (s street) exceptions(id string) (words []string) {
	s.t.Helper()
	grant := admintest.Must(s.Grant(s.ctx, s.Operator, id))(s.t)
	for _, listed := range admintest.Must(s.Grants(s.ctx, s.Operator, "", control.Paging{}))(s.t).Items {
		if listed.ID == id {
			admintest.Equal(s.t, "the list's exceptions", listed.Running(), grant.Running())
		}
	}
	for _, e := range grant.Running() {
		words = append(words, fmt.Sprintf("%s:%s=%s for %s", e.Alias, e.Server, e.Policy, e.Until.Sub(s.Now())))
	}
	return words
}

func TestAnExceptionIsReplacedOrEndedAndTheTrailSaysSo(t *testing.T) {
	s := newStreet(t)
	id, key, end := s.grant.ID, s.grant.Key, s.Now().Add(time.Hour).Format(time.RFC3339)
	trail := func(action, detail string) {
		t.Helper()
		change := s.newestChange()
		admintest.Equal(t, "the trail", change.Action+": "+change.Detail, action+": "+detail)
	}
	made := admintest.Must(s.except(id, "", "open", time.Hour))(t)
	admintest.Equal(t, "the standing policy", made.Policy, "main")
	admintest.Equal(t, "the exceptions", s.exceptions(id), []string{":shop=open for 1h0m0s"})
	trail("grant.exception", "policy shop/open until "+end)
	s.wantRun(true, key, "shop", "list_orders")

	shorter := admintest.Must(s.except(id, "", "open", time.Minute))(t)
	admintest.Equal(t, "what it replaced", shorter.Replaced, &made.Running()[0])
	s.Advance(time.Minute)
	s.wantRun(false, key, "shop", "list_orders")
	admintest.Equal(t, "the exceptions", s.exceptions(id), nil)
	admintest.Must(s.ResetGrant(s.ctx, s.Operator, id))(t)
	admintest.Equal(t, "those stored after any change", len(admintest.Must(s.Directory().Grant(s.ctx, s.tenant.ID, id))(t).Exceptions), 0)
	admintest.Refused(t, admintest.Err(s.EndExceptions(s.ctx, s.Operator, id, "")), problem.Conflict, "no running exception")

	admintest.Equal(t, "what one that was over replaces", admintest.Must(s.except(id, "", "open", 59*time.Minute))(t).Replaced, nil)
	admintest.Must(s.EndExceptions(s.ctx, s.Operator, id, ""))(t)
	trail("grant.end-exception", "policy shop/open until "+end)
	s.wantRun(false, key, "shop", "list_orders")

	admintest.Must(s.except(id, "", "open", 59*time.Minute))(t)
	admintest.Must(s.SetStandingPolicy(s.ctx, s.Operator, id, ""))(t)
	admintest.Refused(t, admintest.Err(s.AttachPolicy(s.ctx, s.Operator, id, "nil")), problem.NotFound, "no policy")
	s.wantRun(true, key, "shop", "list_orders")
	admintest.Equal(t, "what attaching ends", admintest.Must(s.AttachPolicy(s.ctx, s.Operator, id, "main"))(t).Replaced.Policy, "open")
	trail("grant.attach", "policy main, which ends the exception of policy shop/open until "+end)
	s.wantRun(false, key, "shop", "list_orders")
}

func TestABadExceptionIsRefusedAndLeavesTheRunningOne(t *testing.T) {
	s := newStreet(t)
	admintest.Must(s.except(s.grant.ID, "", "open", account.LongestException))(t)
	for _, tt := range []struct {
		id, alias, policy string
		length            time.Duration
		kind              problem.Kind
		says              string
	}{
		{s.grant.ID, "", "main", 0, problem.Invalid, "from 1s to 30d"},
		{s.grant.ID, "", "main", -time.Hour, problem.Invalid, "from 1s to 30d"},
		{s.grant.ID, "", "main", account.LongestException + time.Millisecond, problem.Invalid, "from 1s to 30d"},
		{s.grant.ID, "", "", time.Hour, problem.Invalid, "cannot be a name"},
		{s.grant.ID, "", "nil", time.Hour, problem.NotFound, `no policy "nil"`},
		{s.grant.ID, "front", "main", time.Hour, problem.Invalid, "leave out the alias"},
		{s.agent.ID, "", "open", time.Hour, problem.Invalid, "ALIAS=POLICY"},
		{s.agent.ID, "shop", "open", time.Hour, problem.Invalid, `no server with the alias "shop"; it has "depot", "front"`},
	} {
		admintest.Refused(t, admintest.Err(s.except(tt.id, tt.alias, tt.policy, tt.length)), tt.kind, tt.says)
	}
	approver := s.As(s.TokenFor(account.Approver))
	admintest.Refused(t, admintest.Err(s.MakeException(s.ctx, approver, s.agent.ID, client.NewException{Alias: "front", Policy: "open", ForMs: 1000})), problem.Forbidden, "policy_manager")
	s.wantRun(true, s.grant.Key, "shop", "list_orders")
	s.wantRun(false, s.agent.Key, "mall/front", "list_orders")
	admintest.Equal(t, "a revoked grant's", admintest.Must(s.RevokeGrant(s.ctx, s.Operator, s.grant.ID))(t).Running(), nil)
	admintest.Refused(t, admintest.Err(s.except(s.grant.ID, "", "open", time.Hour)), problem.Conflict, "revoked")
}

func TestABundlesExceptionStaysWithItsServerAndUnderTheBundlesPolicy(t *testing.T) {
	s := newStreet(t)
	id, key := s.agent.ID, s.agent.Key
	other := admintest.Must(s.CreateGrant(s.ctx, s.Operator, client.NewGrant{Server: "mall", Label: "other"}))(t)
	s.give("mall", "own", `{"version":"1","default":"allow","tools":{"*_delete_customer":{"action":"deny"}}}`)
	admintest.Must(s.except(id, "front", "open", time.Hour))(t)
	s.wantRun(true, key, "mall", "front_list_orders")
	s.wantRun(true, key, "mall/front", "list_orders")
	s.wantRun(false, key, "mall", "front_delete_customer")
	s.wantRun(false, key, "mall/front", "delete_customer")
	s.wantRun(false, key, "mall", "depot_list_orders")
	s.wantRun(false, other.Key, "mall", "front_list_orders")

	swap := client.BundleChange{Add: []client.BundleEntry{{Server: "shop", Alias: "depot"}, {Server: "depot", Alias: "front"}}}
	admintest.Must(s.UpdateBundle(s.ctx, s.Operator, "mall", swap))(t)
	s.wantRun(false, key, "mall", "front_list_orders")
	s.wantRun(true, key, "mall", "depot_list_orders")

	admintest.Must(s.except(id, "front", "open", time.Minute))(t)
	admintest.Equal(t, "the exceptions", s.exceptions(id), []string{"front:depot=open for 1m0s", "depot:shop=open for 1h0m0s"})
	admintest.Must(s.EndExceptions(s.ctx, s.Operator, id, "depot"))(t)
	s.wantRun(false, key, "mall", "depot_list_orders")
	s.wantRun(true, key, "mall", "front_list_orders")

	admintest.Must(s.UpdateBundle(s.ctx, s.Operator, "mall", client.BundleChange{Remove: []string{"depot"}}))(t)
	s.wantRun(false, key, "mall", "front_list_orders")
	admintest.Equal(t, "the exceptions", s.exceptions(id), []string{":depot=open for 1m0s"})

	admintest.Must(s.RemoveServer(s.ctx, s.Operator, "depot", false))(t)
	admintest.Must(s.EndExceptions(s.ctx, s.Operator, id, ""))(t)
	admintest.Equal(t, "the trail", s.newestChange().Detail, "policy (removed)/(removed) until "+s.Now().Add(time.Minute).Format(time.RFC3339))
}

func TestASignedInGrantsExceptionNeedsARuleAndEndsWithTheSignIn(t *testing.T) {
	s := newStreet(t)
	const ann = "ann@example.com"
	admintest.Must(s.AddPerson(s.ctx, s.Operator, client.NewPerson{Email: ann}))(t)
	allow := func() client.ChangedAccess {
		return admintest.Must(s.AllowAccess(s.ctx, s.Operator, "shop", client.NewAccessRule{Allowance: client.Allowance{Person: ann, Policy: "main"}}))(t)
	}
	signIn := func() (id, key string) {
		person := admintest.Must(s.Directory().Person(s.ctx, s.tenant.ID, ann))(t)
		id = admintest.Must(s.Directory().SignedInGrant(s.ctx, s.tenant.ID, s.server.ID, &person, s.Now()))(t).ID
		admintest.Must(s.Directory().UpdateGrant(s.ctx, s.tenant.ID, id, func(g *account.Grant) error {
			key = g.NewKey(s.tenant.ID)
			return nil
		}))(t)
		return id, key
	}
	rule := allow().Rules[0]
	id, key := signIn()
	made := admintest.Must(s.except(id, "", "open", time.Hour))(t)
	s.wantRun(true, key, "shop", "list_orders")
	admintest.Equal(t, "her reach", admintest.Must(s.Person(s.ctx, s.Operator, ann))(t).Reach[0].Exceptions, made.Running())

	visitor := admintest.Must(s.Visit(s.ctx, control.Vouched{Issuer: "https://login.example", Subject: ann, Email: ann, At: s.Now()}, "", admintest.Base))(t)
	consent := admintest.Must(s.PersonAt(s.ctx, visitor, control.Resource{Tenant: account.DefaultTenant, Name: "shop"}))(t)
	admintest.Equal(t, "what she would consent to", fmt.Sprint(consent.Policy, consent.Until), fmt.Sprint("open", made.Running()[0].Until))

	admintest.Must(s.RemoveAccessRule(s.ctx, s.Operator, "shop", rule.ID))(t)
	s.wantRun(false, key, "shop", "list_orders")
	admintest.Equal(t, "the rule's warning", slices.Contains(allow().Warnings, `The grants "ann@example.com" stay under their exceptions, until those run out or are ended.`), true)
	s.wantRun(true, key, "shop", "list_orders")

	admintest.Must(s.RevokeGrant(s.ctx, s.Operator, id))(t)
	admintest.Refused(t, admintest.Err(s.except(id, "", "open", time.Hour)), problem.Conflict, "signed in again")
	_, key = signIn()
	s.wantRun(false, key, "shop", "list_orders")
}

func TestAnExceptionsPolicyIsInUseAndItsLossRefuses(t *testing.T) {
	s := newStreet(t)
	remove := func(server string, force bool) error {
		return admintest.Err(s.DeletePolicy(s.ctx, s.Operator, server, "open", client.PolicyRemoval{Force: force}))
	}
	s.give("shop", "main", allowAll)
	admintest.Must(s.except(s.grant.ID, "", "open", time.Hour))(t)
	admintest.Must(s.except(s.agent.ID, "front", "open", time.Hour))(t)
	admintest.Must(s.except(s.agent.ID, "depot", "open", time.Minute))(t)
	admintest.Refused(t, remove("shop", false), problem.Conflict, `exceptions of the grants "shop/bot", "mall/bot"`)
	admintest.Refused(t, remove("depot", false), problem.Conflict, `exceptions of the grants "mall/bot"`)
	s.Advance(time.Minute)
	admintest.OK(t, remove("depot", false))

	admintest.OK(t, remove("shop", true))
	s.give("shop", "open", allowAll)
	s.wantRun(false, s.grant.Key, "shop", "list_orders")
	s.wantRun(false, s.agent.Key, "mall", "front_list_orders")
	admintest.Equal(t, "the exceptions", s.exceptions(s.agent.ID), []string{"front:shop= for 59m0s"})
	s.Advance(time.Hour)
	s.wantRun(true, s.grant.Key, "shop", "list_orders")
}

func TestAnExceptionRefillsNoCountOfTheGrant(t *testing.T) {
	s := newStreet(t)
	limited := func(most int) string {
		return fmt.Sprintf(`{"version":"1","default":"allow","all_tools":{"limits":[{"counter":"calls","window":"total","max":%d}]}}`, most)
	}
	s.give("shop", "main", limited(1))
	s.give("shop", "open", limited(2))
	for _, at := range []struct {
		client.GrantKey
		alias, path string
	}{{s.grant, "", "shop"}, {s.agent, "front", "mall/front"}} {
		shown := func() string {
			limit := admintest.Must(s.GrantLimits(s.ctx, s.Operator, at.ID, control.Paging{}))(t).Items[0]
			return limit.Used + " of " + limit.Max
		}
		s.wantRun(true, at.Key, at.path, "list_orders")
		admintest.Must(s.except(at.ID, at.alias, "open", time.Hour))(t)
		admintest.Equal(t, "the count during it", shown(), "1 of 2")
		s.wantRun(true, at.Key, at.path, "list_orders")
		s.wantRun(false, at.Key, at.path, "list_orders")
		s.Advance(time.Hour)
		admintest.Equal(t, "the count after it", shown(), "2 of 1")
		s.wantRun(false, at.Key, at.path, "list_orders")
	}
}
