package upstream

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

// TokenStore returns what keeps the OAuth tokens of a server that has them.
func TokenStore(d *deployment.Deployment, tenant *account.Tenant, server *account.Server) oauth.TokenStore {
	return oauth.TokenStore{Docs: d.Store.Docs, Ring: d.Ring, Now: d.Now, HTTP: d.Egress(tenant).Client(), Tenant: tenant.ID, Server: server}
}

// authorize adds the server's OAuth token.
func authorize(ctx context.Context, d *deployment.Deployment, t Target, up relay.Upstream) (relay.Upstream, error) {
	tokens := TokenStore(d, t.Tenant, t.Server)
	bearer, err := tokens.Bearer(ctx, *t.State)
	if err != nil {
		return relay.Upstream{}, err
	}
	up.Secrets = up.Secrets.WithBearer(bearer.Token)
	up.Header = up.Header.Clone()
	up.Header.Set("Authorization", "Bearer "+bearer.Token)
	up.Unauthorized = func() string {
		advice, err := tokens.Reject(ctx, bearer)
		if err != nil {
			d.Log.ErrorContext(ctx, "noting a rejected token", "server", t.Server.Name, "error", err)
		}
		return advice
	}
	return up, nil
}
