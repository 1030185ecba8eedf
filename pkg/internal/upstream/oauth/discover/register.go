package discover

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

// CheckConsent refuses a provider at which a person cannot safely consent.
func (p *Provider) CheckConsent() error {
	if p.AuthorizationEndpoint == "" {
		return problem.Upstream.Errorf("the authorization server has no consent page; use --client-credentials with a client of your own")
	}
	if !slices.Contains(p.CodeChallengeMethodsSupported, "S256") {
		return problem.Upstream.Errorf("the authorization server does not offer PKCE with S256, which MCP requires")
	}
	_, err := p.parse(p.AuthorizationEndpoint)
	return err
}

// Client returns the client with this id and secret. Without scopes it asks for
// those that the MCP server names, and for a refresh token where that takes a
// scope.
func (p *Provider) Client(id, secret string, scopes []string, machine bool) oauth.Client {
	const offline = "offline_access"
	if len(scopes) == 0 {
		scopes = slices.Clone(p.Scopes)
		if !machine && len(scopes) > 0 && slices.Contains(p.ScopesSupported, offline) && !slices.Contains(scopes, offline) {
			scopes = append(scopes, offline)
		}
	}
	method := oauth.AuthNone
	if secret != "" {
		method = p.firstMethod(oauth.AuthBasic, oauth.AuthPost)
	}
	return oauth.Client{
		Issuer: p.Issuer, TokenURL: p.TokenEndpoint, Resource: p.Resource, Scopes: scopes,
		ID: id, Secret: secret, AuthMethod: method, Given: true, Machine: machine,
	}
}

// firstMethod returns the first of methods that the provider takes, or else the
// first.
func (p *Provider) firstMethod(methods ...string) string {
	return methods[max(slices.IndexFunc(methods, func(m string) bool { return slices.Contains(p.TokenEndpointAuthMethodsSupported, m) }), 0)]
}

// Register makes a client by dynamic registration (RFC 7591).
func (p *Provider) Register(ctx context.Context, name, redirect string, scopes []string) (oauth.Client, error) {
	advice := fmt.Sprintf("create an OAuth application there with the redirect URL %s, and give --client-id and --client-secret", redirect)
	if p.RegistrationEndpoint == "" {
		return oauth.Client{}, problem.Field("clientId", "the authorization server does not register clients by itself; %s", advice)
	}
	client := p.Client("", "", scopes, false)
	request := oauthex.ClientRegistrationMetadata{
		ClientName: name, RedirectURIs: []string{redirect}, ApplicationType: applicationType(redirect), Scope: strings.Join(client.Scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		TokenEndpointAuthMethod: p.firstMethod(oauth.AuthBasic, oauth.AuthPost, oauth.AuthNone),
	}
	body, _ := json.Marshal(request) //nolint:errchkjson // Strings always encode.
	res, content, err := p.do(ctx, http.MethodPost, p.RegistrationEndpoint, string(body))
	if err != nil {
		return oauth.Client{}, err
	}
	var answer struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Method string `json:"token_endpoint_auth_method"`
		Error  string `json:"error"`
	}
	if json.Unmarshal(content, &answer) != nil || res.status/100 != 2 || answer.ID == "" {
		return oauth.Client{}, problem.Upstream.Errorf("the authorization server did not register the gateway (HTTP %d, %s); %s", res.status, oauth.SafeErrorCode(answer.Error), advice)
	}
	client.ID, client.Secret, client.Given = answer.ID, answer.Secret, false
	client.AuthMethod = cmp.Or(answer.Method, request.TokenEndpointAuthMethod)
	if client.Secret == "" || client.AuthMethod == oauth.AuthNone {
		client.AuthMethod, client.Secret = oauth.AuthNone, ""
	}
	return client, nil
}

// applicationType is "native" for a redirect to this machine, which OpenID
// providers refuse a web application.
func applicationType(redirect string) string {
	u, err := url.Parse(redirect)
	if err != nil {
		return "web"
	}
	if ip, err := netip.ParseAddr(u.Hostname()); u.Hostname() == "localhost" || err == nil && ip.IsLoopback() {
		return "native"
	}
	return "web"
}
