// Package upstream turns a stored server into the means of reaching it: its
// URL, its credentials and the only transport that it may be reached by. The
// gateway, scans and checks all go this one way.
package upstream

import (
	"context"
	"net/http"
	"net/url"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

// Endpoint reaches one server. Its URL and Header are secrets, and are shared
// between requests, so they must not be changed.
type Endpoint struct {
	URL       *url.URL
	Header    http.Header
	Transport http.RoundTripper
	// Unauthorized, unless nil, is to be called when the server answers 401.
	// It returns what the agent is to be told.
	Unauthorized func() string
}

// Target is a server and who wants to reach it.
type Target struct {
	Tenant *account.Tenant
	Server *account.Server
	State  *account.ServerState
	// Grant is the calling grant's id, or empty for the deployment's own scans.
	Grant string
}

// Open returns the endpoint of a target. A problem.Error says, in words fit for
// an agent, why the server cannot be called for now.
func Open(ctx context.Context, c *deployment.Core, t Target) (Endpoint, error) {
	if t.Server.Command {
		return command(c, t)
	}
	to, err := c.Destinations.Open(ctx, t.Tenant.ID, t.Server)
	if err != nil {
		return Endpoint{}, err
	}
	endpoint := Endpoint{URL: to.URL, Header: to.Header, Transport: c.Egress(t.Tenant).Transport()}
	if t.Server.OAuth != nil {
		err = endpoint.authorize(ctx, c, t)
	}
	return endpoint, err
}

// Keeper returns what keeps the OAuth tokens of a server that has them.
func Keeper(c *deployment.Core, tenant *account.Tenant, server *account.Server) oauth.Keeper {
	return oauth.Keeper{Docs: c.Store.Docs, Ring: c.Ring, Now: c.Now, HTTP: c.Egress(tenant).Client(), Tenant: tenant.ID, Server: server}
}

func (e *Endpoint) authorize(ctx context.Context, c *deployment.Core, t Target) error {
	keeper := Keeper(c, t.Tenant, t.Server)
	bearer, err := keeper.Bearer(ctx, *t.State)
	if err != nil {
		return err
	}
	e.Header = e.Header.Clone()
	e.Header.Set("Authorization", "Bearer "+bearer.Token)
	e.Unauthorized = func() string {
		advice, err := keeper.Reject(ctx, bearer)
		if err != nil {
			c.Log.ErrorContext(ctx, "noting a rejected token", "server", t.Server.Name, "error", err)
		}
		return advice
	}
	return nil
}

func command(c *deployment.Core, t Target) (Endpoint, error) {
	if c.Commands != nil && t.Tenant.Name == account.DefaultTenant {
		if transport := c.Commands(t.Server.Name, t.Grant); transport != nil {
			return Endpoint{URL: &url.URL{Scheme: "http", Host: "command.invalid", Path: "/"}, Transport: transport}, nil
		}
	}
	return Endpoint{}, problem.Upstream.Errorf("server %q is a local command, and this run of `tollgate serve` was not given it", t.Server.Name)
}
