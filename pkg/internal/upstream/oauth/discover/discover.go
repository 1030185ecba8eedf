// Package discover finds the authorization server of an MCP server, and
// registers a client with it, as the MCP authorization specification has it.
//
// Every address comes from the server being asked about, so every request goes
// through the egress guard, and metadata counts only if it names the resource
// or issuer that it was fetched for. Errors are problems that name hosts and
// never a URL's path or query.
package discover

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

// Provider is how tokens for one MCP server are obtained.
type Provider struct {
	oauthex.AuthServerMeta
	// Resource is the value of the resource parameter.
	Resource string
	// Scopes are those that the MCP server asks for.
	Scopes []string

	guard *egress.Guard
}

// Find asks the MCP server at u, without credentials, who issues its tokens.
func Find(ctx context.Context, guard *egress.Guard, u *url.URL) (*Provider, error) {
	p := &Provider{guard: guard}
	challenge, err := p.challenge(ctx, u)
	if err != nil {
		return nil, err
	}
	resource, err := p.resource(ctx, u, challenge["resource_metadata"])
	if err != nil {
		return nil, err
	}
	p.Resource, p.Scopes = resource.Resource, resource.ScopesSupported
	if scopes := strings.Fields(challenge["scope"]); len(scopes) > 0 {
		p.Scopes = scopes
	}
	for _, issuer := range resource.AuthorizationServers[:min(len(resource.AuthorizationServers), 3)] {
		if err = p.readIssuer(ctx, issuer); err == nil {
			return p, nil
		}
	}
	return nil, err
}

// challenge returns the parameters of the server's Bearer challenge, if any.
func (p *Provider) challenge(ctx context.Context, u *url.URL) (map[string]string, error) {
	res, _, err := p.do(ctx, http.MethodPost, u.String(), `{"jsonrpc":"2.0","id":0,"method":"ping"}`)
	if err != nil {
		return nil, err
	}
	challenges, _ := oauthex.ParseWWWAuthenticate(res.header.Values("WWW-Authenticate")) // The well-known addresses remain.
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params, nil
		}
	}
	return map[string]string{}, nil
}

// resource reads the server's protected resource metadata (RFC 9728). A server
// of 2025-03-26 has none, and is its own issuer.
func (p *Provider) resource(ctx context.Context, u *url.URL, announced string) (oauthex.ProtectedResourceMetadata, error) {
	origin := web.Origin(u)
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	for _, address := range slices.Compact([]string{announced, wellKnown + strings.TrimRight(u.EscapedPath(), "/"), wellKnown}) {
		if address == "" {
			continue
		}
		metadata, found, err := get[oauthex.ProtectedResourceMetadata](ctx, p, address)
		switch {
		case err != nil:
			return metadata, err
		case !found || len(metadata.AuthorizationServers) == 0:
		case !covers(metadata.Resource, u):
			// Otherwise a server could have us fetch, and send it, another's tokens.
			return metadata, problem.Upstream.Errorf("the OAuth metadata of %s describes another resource than this server's URL; check the URL", u.Host)
		default:
			return metadata, nil
		}
	}
	return oauthex.ProtectedResourceMetadata{Resource: origin, AuthorizationServers: []string{origin}}, nil
}

// covers reports whether resource is u or a folder of it.
func covers(resource string, u *url.URL) bool {
	r, err := url.Parse(resource)
	return err == nil && web.Origin(r) == web.Origin(u) && strings.HasPrefix(u.Path+"/", strings.TrimRight(r.Path, "/")+"/")
}

// readIssuer reads an authorization server's metadata (RFC 8414, or OpenID
// Connect discovery).
func (p *Provider) readIssuer(ctx context.Context, issuer string) error {
	u, err := p.parse(issuer)
	if err != nil {
		return err
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin, path := web.Origin(u), strings.TrimRight(u.EscapedPath(), "/")
	for _, address := range slices.Compact([]string{origin + oauth + path, origin + openID + path, origin + path + openID}) {
		metadata, found, err := get[oauthex.AuthServerMeta](ctx, p, address)
		switch {
		case err != nil:
			return err
		case !found || metadata.TokenEndpoint == "":
		case strings.TrimRight(metadata.Issuer, "/") != strings.TrimRight(issuer, "/"):
			return problem.Upstream.Errorf("the OAuth metadata of %s names another issuer than itself, so it cannot be trusted", u.Host)
		default:
			p.AuthServerMeta = metadata
			_, err := p.parse(metadata.TokenEndpoint)
			return err
		}
	}
	return problem.Upstream.Errorf("%s publishes no OAuth metadata; if the server takes a fixed key, give that with `tollgate server update --header`", u.Host)
}
