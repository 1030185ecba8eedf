package control_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func TestPolicyVersionsOnlyGrow(t *testing.T) {
	s := newShop(t)
	rollback := func(in client.PolicyRollback) (client.PushedPolicy, error) {
		return s.RollbackPolicy(s.ctx, s.Operator, "shop", "main", in)
	}
	admintest.Refused(t, admintest.Err(rollback(client.PolicyRollback{})), problem.Conflict, "only one version")
	admintest.Equal(t, "the same text changes it", admintest.Must(s.push("main", allowAll, nil))(t).Changed, false)
	admintest.Refused(t, admintest.Err(s.push("main", denyAll, new(0))), problem.Conflict, "exists already, at version 1")
	admintest.Refused(t, admintest.Err(s.push("other", denyAll, new(1))), problem.Conflict, "does not exist")
	admintest.Equal(t, "the version after an edit", admintest.Must(s.push("main", denyAll, new(1)))(t).Version, 2)
	admintest.Refused(t, admintest.Err(s.push("main", allowAll, new(1))), problem.Conflict, "version 2, by operator, is live")

	back := admintest.Must(rollback(client.PolicyRollback{}))(t)
	admintest.Equal(t, "the version, and which it restores", []int{back.Version, back.Restores}, []int{3, 1})
	for version, want := range []string{allowAll, allowAll, denyAll, allowAll} {
		admintest.Equal(t, fmt.Sprint("version ", version), admintest.Must(s.Policy(s.ctx, s.Operator, "shop", "main", version))(t).Text, want)
	}
}

func TestAPolicyIncludesOnlyWhatWasSent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "base.json")
	admintest.OK(t, os.WriteFile(path, []byte(denyAll), 0o600))
	text := fmt.Appendf(nil, `{"version":"1","default":"deny","include":[%q]}`, filepath.ToSlash(path))
	admintest.Refused(t, admintest.Err(control.ParsePolicy(client.NewPolicySource(text, nil))), problem.Invalid, "not sent with the policy")
	admintest.Must(control.ParsePolicy(client.NewPolicySource(text, map[string][]byte{filepath.ToSlash(path): []byte(`{"version":"1"}`)})))(t)
}

func TestAGrantDoesNotInheritARemovedPolicysNamesake(t *testing.T) {
	s := newShop(t)
	admintest.Refused(t, admintest.Err(s.DeletePolicy(s.ctx, s.Operator, "shop", "main", client.PolicyRemoval{})), problem.Conflict, `used by the grants "bot"`)
	admintest.Must(s.DeletePolicy(s.ctx, s.Operator, "shop", "main", client.PolicyRemoval{Force: true}))(t)
	admintest.Refused(t, admintest.Err(s.AttachPolicy(s.ctx, s.Operator, s.grant.ID, "main")), problem.NotFound, `no policy "main"`)
	admintest.Equal(t, "the namesake's version", admintest.Must(s.push("main", allowAll, nil))(t).Version, 1)
	admintest.Equal(t, "the grant's policy", admintest.Must(s.Grant(s.ctx, s.Operator, s.grant.ID))(t).Policy, "")
	admintest.Equal(t, "once attached", admintest.Must(s.AttachPolicy(s.ctx, s.Operator, s.grant.ID, "main"))(t).Policy, "main")
}

func TestReplayJudgesRecordedCalls(t *testing.T) {
	s := newShop(t)
	for _, tool := range []string{"list_orders", "delete_customer", "delete_customer"} {
		s.record(tool, `{}`)
	}
	in := client.ReplayRequest{PolicySource: client.PolicySource{Text: `{"version":"1","default":"deny","tools":{"list_orders":{}}}`}}
	report := admintest.Must(s.ReplayPolicy(s.ctx, s.Operator, "shop", in))(t)
	admintest.Equal(t, "calls, and those decided differently", fmt.Sprint(report.Calls, report.Changed), "3 2")
	in.Cursor = "made up"
	admintest.Refused(t, admintest.Err(s.ReplayPolicy(s.ctx, s.Operator, "shop", in)), problem.Invalid, "for the same draft")
}

func TestACostlyReplayGoesOnInFurtherRequests(t *testing.T) {
	s := newShop(t)
	for range 12 {
		s.record("read", `{"args":{"path":"/`+strings.Repeat("a", 50_000)+`"}}`)
	}
	// Each call is charged for the worst that the glob could do, about two fifths of a decision.
	in := client.ReplayRequest{PolicySource: client.PolicySource{Text: `{"version":"1","default":"allow","all_tools":{"require":[{"conditions":[
		{"path":"args.path","op":"glob","value":"/b*` + strings.Repeat("a", 1000) + `"}]}]}}`}}
	first := admintest.Must(s.ReplayPolicy(s.ctx, s.Operator, "shop", in))(t)
	admintest.Equal(t, "the calls of one request", first.Calls, 5)
	report := first
	for report.Next != "" {
		in.Cursor = report.Next
		report = admintest.Must(s.ReplayPolicy(s.ctx, s.Operator, "shop", in))(t)
	}
	admintest.Equal(t, "calls, and those decided differently", fmt.Sprint(report.Calls, report.Changed), "12 12")
}
