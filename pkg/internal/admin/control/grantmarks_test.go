package control_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// noDeletingAfterListing has a mark named read, with these further keys where it is set and where it is read.
func noDeletingAfterListing(keys string) string {
	return fmt.Sprintf(`{version: "1", default: allow, tools: {list_orders: {mark: [{name: read, for: 1h, %s}]},
		delete_customer: {deny_if: [{conditions: [{marked: read, %[1]s}]}]}}}`, keys)
}

func (s street) giveYAML(holder, name, text string) {
	s.t.Helper()
	s.give(holder, name, "---\n"+text)
}

// marks words a grant's marks, which it reads two at a time.
func (s street) marks(id string, per ...string) []string {
	s.t.Helper()
	page := func(p control.Paging) (client.Page[client.Mark], error) {
		return s.GrantMarks(s.ctx, s.Operator, id, p, per...)
	}
	return walk(s.t, page, func(m client.Mark) string {
		text := m.Name + " " + m.Scope
		if m.Split {
			text += " split"
		}
		if !m.Until.IsZero() {
			text += " for " + m.Until.Sub(s.Now()).String()
		}
		if m.Shadow {
			text += " in shadow"
		}
		if m.OtherSpelling {
			text += " in another spelling"
		}
		return text
	})
}

func (s street) unmark(id, name, scope string) (client.Unmarked, error) {
	return s.Unmark(s.ctx, s.Operator, id, client.Unmarking{Name: name, Scope: scope})
}

func TestResettingClearsAGrantsOwnMarksAndUnmarkingTheSharedOnes(t *testing.T) {
	s := newStreet(t)
	const ann = "ann@example.com"
	admintest.Must(s.AddPerson(s.ctx, s.Operator, client.NewPerson{Email: ann}))(t)
	first := admintest.Must(s.CreateGrant(s.ctx, s.Operator, client.NewGrant{Server: "shop", Label: "first", Policy: "main", Person: ann}))(t)
	second := admintest.Must(s.CreateGrant(s.ctx, s.Operator, client.NewGrant{Server: "mall", Label: "second", Person: ann}))(t)
	for _, tt := range []struct {
		scope, affects   string
		hers, everyone   bool
		shownForNoPerson string
	}{
		{"grant", "this grant alone", false, false, "read grant"},
		{"person", "every grant of ann@example.com, on any server", true, false, "read grant"},
		{"global", "every grant of the tenant, on any server", true, true, "read global for 1h0m0s"},
	} {
		s.giveYAML("shop", "main", noDeletingAfterListing("scope: "+tt.scope))
		s.wantRun(true, first.Key, "shop", "list_orders")
		admintest.Equal(t, "its marks", s.marks(first.ID), []string{"read " + tt.scope + " for 1h0m0s"})
		admintest.Equal(t, "those of a grant with no person", s.marks(s.grant.ID), []string{tt.shownForNoPerson})
		s.wantRun(false, first.Key, "shop", "delete_customer")
		s.wantRun(!tt.hers, second.Key, "mall", "front_delete_customer")
		s.wantRun(!tt.everyone, s.grant.Key, "shop", "delete_customer")

		admintest.Must(s.ResetGrant(s.ctx, s.Operator, first.ID))(t)
		s.wantRun(!tt.hers, first.Key, "shop", "delete_customer")

		s.wantRun(true, first.Key, "shop", "list_orders")
		admintest.Equal(t, "unmarking", admintest.Must(s.unmark(first.ID, "Read", ""))(t), client.Unmarked{Name: "read", Scope: tt.scope, Affects: tt.affects})
		admintest.Equal(t, "the trail", s.newestChange().Detail, "mark read of scope "+tt.scope+", for "+tt.affects)
		s.wantRun(true, first.Key, "shop", "delete_customer")
		s.wantRun(true, second.Key, "mall", "front_delete_customer")
		admintest.Equal(t, "a second time, it was clear", admintest.Must(s.unmark(first.ID, "read", ""))(t).WasClear, true)
	}
	s.wantRun(true, first.Key, "shop", "list_orders")
	s.Advance(time.Hour)
	admintest.Equal(t, "a mark that has run out", s.marks(first.ID), []string{"read global"})
}

func TestAMarkForValuesIsChosenByThemAndClearedForAll(t *testing.T) {
	s := newStreet(t)
	s.giveYAML("shop", "main", noDeletingAfterListing("per: [args.customer]"))
	id, key := s.grant.ID, s.grant.Key
	s.answer(key, "shop", "list_orders", `{"customer":"Ann"}`)
	s.answer(key, "shop", "list_orders", `{"customer":7}`)
	for per, want := range map[string]string{"Ann": " for 1h0m0s", "7": " for 1h0m0s", "ann": " for 1h0m0s in another spelling", "Bob": ""} {
		admintest.Equal(t, "the mark for "+per, s.marks(id, per), []string{"read grant" + want})
	}
	admintest.Equal(t, "with no value", s.marks(id), []string{"read grant split"})
	admintest.Refused(t, admintest.Err(s.GrantMarks(s.ctx, s.Operator, id, control.Paging{}, "Ann", "7")), problem.Invalid, "one value for each path")
	viewer := s.As(s.TokenFor(account.Viewer))
	admintest.Refused(t, admintest.Err(s.GrantMarks(s.ctx, viewer, id, control.Paging{}, "Ann")), problem.Forbidden, "policy_manager")

	refusal := s.answer(key, "shop", "delete_customer", `{"customer":7}`)
	admintest.Equal(t, "it was clear", admintest.Must(s.unmark(id, "read", ""))(t).WasClear, false)
	admintest.Equal(t, "the mark after clearing", s.marks(id, "Ann"), []string{"read grant"})
	admintest.Equal(t, "what ran, before and after", []bool{hasRun(refusal), hasRun(s.answer(key, "shop", "delete_customer", `{"customer":7}`))}, []bool{false, true})
}

func TestABundlesGrantHasTheMarksOfAllItsPoliciesAndUnmarkingGuessesNoScope(t *testing.T) {
	s := newStreet(t)
	id, key := s.agent.ID, s.agent.Key
	admintest.Refused(t, admintest.Err(s.unmark(id, "read", "")), problem.NotFound, "set and read no marks")
	s.giveYAML("shop", "main", noDeletingAfterListing("scope: global"))
	s.giveYAML("depot", "main", noDeletingAfterListing("scope: session"))
	s.giveYAML("shop", "open", `{version: "1", default: allow, all_tools: {mark: [{name: excepted, for: 2h}]}}`)
	s.giveYAML("mall", "own", `{version: "1", mode: shadow, default: allow, all_tools: {mark: [{name: called, for: 1m}]}}`)
	admintest.Equal(t, "at first", s.marks(id), []string{"called grant in shadow", "read global", "read session split"})

	admintest.Must(s.except(id, "front", "open", time.Hour))(t)
	s.wantRun(true, key, "mall", "front_list_orders")
	s.wantRun(true, key, "mall", "depot_list_orders")
	admintest.Equal(t, "after calls outside a session", s.marks(id),
		[]string{"called grant for 1m0s in shadow", "excepted grant for 2h0m0s", "read global", "read grant for 1h0m0s", "read session split"})

	admintest.Refused(t, admintest.Err(s.unmark(id, "raed", "")), problem.NotFound, `no mark "raed"; they have "called", "excepted", "read"`)
	admintest.Refused(t, admintest.Err(s.unmark(id, "read", "")), problem.Invalid, "in the scopes global and grant")
	admintest.Refused(t, admintest.Err(s.unmark(id, "read", "session")), problem.Invalid, "does not have the scope")
	s.giveYAML("shop", "main", `{version: "1", default: allow}`)
	admintest.Refused(t, admintest.Err(s.unmark(id, "read", "")), problem.Invalid, "kept for each session")
	s.wantRun(false, key, "mall", "depot_delete_customer")
	admintest.Must(s.unmark(id, "read", "grant"))(t)
	s.wantRun(true, key, "mall", "depot_delete_customer")
	admintest.Must(s.unmark(id, "called", ""))(t)
	admintest.Equal(t, "at last", s.marks(id), []string{"called grant in shadow", "excepted grant for 2h0m0s", "read session split"})
}
