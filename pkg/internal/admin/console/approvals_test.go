package console_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
)

func TestADecisionPromisesNothingThatAMarkCanUndo(t *testing.T) {
	o := newOffice(t)
	o.push("wiki", "marking", `"read":{"mark":[{"name":"private","for":"1h"}]},"mail":{"approve_if":[{"conditions":[{"marked":"private"}]}]},
		"wipe":{"action":"require_approval","require":[{"conditions":[{"marked":"private"}]}]}`)
	grant := admintest.Must(o.Control.CreateGrant(t.Context(), o.Operator, client.NewGrant{Server: "wiki", Label: "bot", Policy: "marking"}))(t)
	holdAndUnmark := func(tool string) screen {
		o.calls(grant.Key, "read", "it ran")
		o.calls(grant.Key, tool, "pending")
		admintest.Must(o.Control.Unmark(t.Context(), o.Operator, grant.ID, client.Unmarking{Name: "private"}))(t)
		return o.admin.get("approvals")
	}
	holdAndUnmark("mail").press("deny").has("will not go through while the policy asks about it")
	o.calls(grant.Key, "mail", "it ran")
	holdAndUnmark("wipe").press("approve").has("if its limits have room and its caller and marks still meet the policy")
	o.calls(grant.Key, "wipe", "is not set")
}
