package control_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestADamagedGrantDoesNotHideUsage(t *testing.T) {
	s := newShop(t)
	since := s.Now()
	s.record("list_orders", `{}`)
	grant := admintest.Must(s.Store.Docs.Get(s.ctx, account.GrantKey(s.tenant.ID, s.grant.ID)))(t)[0]
	grant.Body = []byte("{")
	admintest.Must(s.Store.Docs.Put(s.ctx, grant))(t)
	usage := admintest.Must(s.Usage(s.ctx, s.Operator, control.UsageQuery{Since: since}))(t)
	admintest.Equal(t, "the grant's server", usage.Grants[0].Server, "shop")
}
