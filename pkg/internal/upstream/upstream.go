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
func Open(ctx context.Context, d *deployment.Deployment, t Target) (Endpoint, error) {
	if t.Server.Command {
		return command(d, t)
	}
	to, err := d.Destinations.Open(ctx, t.Tenant.ID, t.Server)
	if err != nil {
		return Endpoint{}, err
	}
	endpoint := Endpoint{URL: to.URL, Header: to.Header, Transport: d.Egress(t.Tenant).Transport()}
	if t.Server.OAuth != nil {
		err = endpoint.authorize(ctx, d, t)
	}
	return endpoint, err
}

// Keeper returns what keeps the OAuth tokens of a server that has them.
func Keeper(d *deployment.Deployment, tenant *account.Tenant, server *account.Server) oauth.Keeper {
	return oauth.Keeper{Docs: d.Store.Docs, Ring: d.Ring, Now: d.Now, HTTP: d.Egress(tenant).Client(), Tenant: tenant.ID, Server: server}
}

func (e *Endpoint) authorize(ctx context.Context, d *deployment.Deployment, t Target) error {
	keeper := Keeper(d, t.Tenant, t.Server)
	bearer, err := keeper.Bearer(ctx, *t.State)
	if err != nil {
		return err
	}
	e.Header = e.Header.Clone()
	e.Header.Set("Authorization", "Bearer "+bearer.Token)
	e.Unauthorized = func() string {
		advice, err := keeper.Reject(ctx, bearer)
		if err != nil {
			d.Log.ErrorContext(ctx, "noting a rejected token", "server", t.Server.Name, "error", err)
		}
		return advice
	}
	return nil
}

func command(d *deployment.Deployment, t Target) (Endpoint, error) {
	if d.Can.RunCommand != nil && t.Tenant.Name == account.DefaultTenant {
		if transport := d.Can.RunCommand(t.Server.Name, t.Grant); transport != nil {
			return Endpoint{URL: &url.URL{Scheme: "http", Host: "command.invalid", Path: "/"}, Transport: transport}, nil
		}
	}
	return Endpoint{}, problem.Upstream.Errorf("server %q is a local command, and this run of `tollgate serve` was not given it", t.Server.Name)
}
