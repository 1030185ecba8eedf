// Package discover finds the authorization server of an MCP server, and
// registers a client with it, as the MCP authorization specification has it.
//
// Every address comes from the server being asked about, so every request goes
// through the egress guard, and metadata counts only if it names the resource
// or issuer that it was fetched for, or an administrator has chosen another.
// Errors are problems that name hosts and issuers, and never the path or query
// of the MCP server's URL.
package discover

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

// Provider is how tokens for one MCP server are obtained.
type Provider struct {
	oauthex.AuthServerMeta
	// Resource is the value of the resource parameter, or empty to send none.
	Resource string
	// Scopes are those that the MCP server asks for.
	Scopes []string

	guard  *egress.Guard
	chosen oauth.Choices
	// assumed is set when the endpoints were not published.
	assumed bool
}

// Find asks the MCP server at u, without credentials, who issues its tokens. Of
// the choices it heeds the issuer and the resource.
func Find(ctx context.Context, guard *egress.Guard, u *url.URL, chosen oauth.Choices) (*Provider, error) {
	p := &Provider{guard: guard, chosen: chosen}
	res, _, err := p.do(ctx, http.MethodPost, u.String(), `{"jsonrpc":"2.0","id":0,"method":"ping"}`)
	if err != nil {
		return nil, err
	}
	challenge := oauth.Challenge(res.header)
	resource, err := p.resource(ctx, u, challenge["resource_metadata"])
	if err != nil {
		return nil, err
	}
	if chosen.Resource != oauth.NoResource {
		p.Resource = cmp.Or(chosen.Resource, resource.Resource, web.Origin(u))
	}
	if p.Scopes = strings.Fields(challenge["scope"]); len(p.Scopes) == 0 {
		p.Scopes = resource.ScopesSupported
	}
	if len(resource.AuthorizationServers) > 0 {
		err = p.findIssuer(ctx, resource.AuthorizationServers)
	} else {
		err = p.findOwnIssuer(ctx, web.Origin(u), res.status == http.StatusUnauthorized && challenge["resource_metadata"] == "")
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// resource reads the server's protected resource metadata (RFC 9728), which is
// zero if it has none.
func (p *Provider) resource(ctx context.Context, u *url.URL, announced string) (oauthex.ProtectedResourceMetadata, error) {
	wellKnown := web.Origin(u) + "/.well-known/oauth-protected-resource"
	for _, address := range slices.Compact([]string{announced, wellKnown + strings.TrimRight(u.EscapedPath(), "/"), wellKnown}) {
		if address == "" {
			continue
		}
		metadata, found, err := get[oauthex.ProtectedResourceMetadata](ctx, p, address)
		switch {
		case err != nil:
			return metadata, err
		case !found || len(metadata.AuthorizationServers) == 0:
		case p.chosen.Resource == "" && !covers(metadata.Resource, u):
			// Otherwise a server could have us fetch, and send it, another's tokens.
			return metadata, problem.Advise(problem.Upstream.Errorf("the OAuth metadata of %s describes another resource than this server's URL", u.Host),
				"check the URL, or say which resource to ask for with --resource", "check the URL, or say under Resource which one to ask for")
		default:
			return metadata, nil
		}
	}
	return oauthex.ProtectedResourceMetadata{}, nil
}

// covers reports whether resource is u or a folder of it.
func covers(resource string, u *url.URL) bool {
	r, err := url.Parse(resource)
	return err == nil && web.Origin(r) == web.Origin(u) && strings.HasPrefix(u.Path+"/", strings.TrimRight(r.Path, "/")+"/")
}
