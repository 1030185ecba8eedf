package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func TestADraftFromOneGrantSaysThatItWouldJudgeOthers(t *testing.T) {
	v := newVisit(t)
	open := client.PolicyPush{PolicySource: client.PolicySource{Text: `{"version":"1","default":"allow"}`}}
	admintest.Must(v.Control.PushPolicy(t.Context(), v.Operator, "shop", "open", open))(t)
	admintest.Must(v.Control.AttachPolicy(t.Context(), v.Operator, v.grant.ID, "open"))(t)
	shop := admintest.Must(v.Control.Server(t.Context(), v.Operator, "shop"))(t)
	v.store(audit.Record{ServerID: shop.ID, Method: "tools/call", Tool: "read", Decision: audit.Allow, Outcome: "ok"})
	v.Advance(time.Second)
	v.expect("servers/shop/learn?since=1h&grant=bot", nil, http.StatusOK, "the next version of open", "It was learnt from one grant")
}
