package control_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestATrialKnowsThatAServerNeedsConsent(t *testing.T) {
	f, ctx := admintest.New(t, nil), t.Context()
	admintest.Must(f.Control.AddServer(ctx, f.Operator, client.NewServer{Name: "shop", URL: "https://shop.example/mcp"}))(t)
	draft := admintest.Must(control.ParsePolicy(client.PolicySource{Text: `{"version":"1","default":"deny","tools":{"read":{}}}`}))(t)
	expect := func(tool, obstacle string) {
		t.Helper()
		tried := admintest.Must(f.Control.TryCall(ctx, f.Operator, "shop", control.DraftCall{Draft: draft.Policy, Tool: tool, Args: []byte("{}")}))(t)
		if tried.Obstacle != obstacle {
			t.Errorf("%s: got the obstacle %q, want %q", tool, tried.Obstacle, obstacle)
		}
	}
	expect("read", "")
	tenant := admintest.Must(f.Directory().Default(ctx, f.Now()))(t)
	admintest.Must(f.Directory().UpdateServer(ctx, tenant.ID, "shop", func(s *account.Server) error {
		s.OAuth = &account.OAuth{ID: "without tokens"}
		return nil
	}))(t)
	expect("read", control.NeedsConsent)
	expect("drop", "") // The policy refuses it first.
}
