package discover

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

// The routes, below a deployment's address, that providers use.
const (
	// CallbackPath is where a person returns from giving consent.
	CallbackPath = "/oauth/callback"
	// DocumentPath starts the address of every client ID metadata document.
	DocumentPath = "/oauth/clients/"
)

// Identity is who the gateway says that it is. Each server of each tenant has
// its own, since a provider may skip its consent page for a client that it knows.
type Identity struct {
	// Base is the deployment's address.
	Base                     string
	Tenant, Server, ServerID string
}

func (id Identity) documentURL() string {
	return id.Base + DocumentPath + id.Tenant + "/" + id.Server + "/" + id.ServerID
}

func (id Identity) metadata(authMethod string) oauthex.ClientRegistrationMetadata {
	kind := "web"
	if u, err := url.Parse(id.Base); err == nil && web.IsLoopback(u) {
		kind = "native" // OpenID providers refuse a web application a redirect to this machine.
	}
	return oauthex.ClientRegistrationMetadata{
		// The consent page shows this name, so that people see whom they let in.
		ClientName:   fmt.Sprintf("Tollgate (tenant %s, server %s)", id.Tenant, id.Server),
		RedirectURIs: []string{id.Base + CallbackPath}, ApplicationType: kind, TokenEndpointAuthMethod: authMethod,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
}

// Document returns the client ID metadata document, in JSON.
func (id Identity) Document() []byte {
	document, _ := json.Marshal(struct { //nolint:errchkjson // Strings always encode.
		ID string `json:"client_id"`
		oauthex.ClientRegistrationMetadata
	}{id.documentURL(), id.metadata(oauth.AuthNone)})
	return document
}

// IsPublic reports whether a provider could fetch the document, as far as its address tells.
func (id Identity) IsPublic() bool {
	u, err := url.Parse(id.Base)
	if err != nil || u.Scheme != "https" {
		return false
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsGlobalUnicast() && !ip.IsPrivate()
	}
	dot := strings.LastIndex(host, ".")
	return dot > 0 && !slices.Contains([]string{"localhost", "local", "internal", "lan", "home", "corp", "arpa"}, host[dot+1:])
}
