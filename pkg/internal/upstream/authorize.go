package upstream

import (
	"context"
	"net/http"
	"slices"
	"strings"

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
	secrets := up.Secrets.Everywhere
	logged := func(advice string, err error) string {
		if err != nil {
			d.Log.ErrorContext(ctx, "noting a refused token", "server", t.Server.Name, "error", err)
		}
		return advice
	}
	up.Unauthorized = func() string { return logged(tokens.Reject(ctx, bearer)) }
	up.Forbidden = func(header http.Header) string {
		challenge := oauth.Challenge(header)
		if challenge["error"] != "insufficient_scope" {
			return ""
		}
		// Every member may see the scopes, and a server may echo its credentials.
		scopes := slices.DeleteFunc(strings.Fields(challenge["scope"]), func(scope string) bool { return holdsAny(scope, secrets) })
		return logged(tokens.WantScopes(ctx, bearer, scopes))
	}
	return up, nil
}

func holdsAny(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
}
