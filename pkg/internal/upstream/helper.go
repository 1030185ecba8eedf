package upstream

import (
	"context"
	"maps"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// addHelpersHeaders adds the headers that a command on this machine prints for the
// server, if it has such a command.
func addHelpersHeaders(ctx context.Context, d *deployment.Deployment, t Target, up relay.Upstream) (relay.Upstream, error) {
	if d.Can.HeadersHelper == nil || t.Tenant.Name != account.DefaultTenant {
		return up, nil
	}
	helper := d.Can.HeadersHelper(t.Server.Name, up.URL)
	if helper == nil {
		return up, nil
	}
	headers, err := helper.Headers(ctx)
	if err != nil {
		return relay.Upstream{}, problem.Upstream.Errorf("the headersHelper of server %q gave no credentials: %v", t.Server.Name, err)
	}
	up.Header, up.Secrets = up.Header.Clone(), up.Secrets.With(headers.Secrets)
	maps.Copy(up.Header, headers.Header)
	rejected := func() string {
		helper.Reject(headers)
		return "The gateway will get new ones, so repeat the request once. If that fails too, its administrator must check the server's headersHelper."
	}
	up.Unauthorized, up.Forbidden = rejected, func(http.Header) string { return rejected() }
	return up, nil
}
