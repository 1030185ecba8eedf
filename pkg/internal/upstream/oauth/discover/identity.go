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
	// DocumentCallback follows a document's address, in the place of CallbackPath.
	DocumentCallback = "/callback"
)

// RedirectPath returns where, below the deployment's address, a client's codes arrive.
// A document's client has no secret, so anyone could redeem a code of its that the
// gateway took for another's. A path of its own tells them apart (RFC 9700, 4.4.2).
func RedirectPath(base, clientID string) string {
	if rest, ok := strings.CutPrefix(clientID, base+DocumentPath); ok {
		return DocumentPath + rest + DocumentCallback
	}
	return CallbackPath
}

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

func (id Identity) metadata(clientID, authMethod string) oauthex.ClientRegistrationMetadata {
	kind := "web"
	if u, err := url.Parse(id.Base); err == nil && web.IsLoopback(u) {
		kind = "native" // OpenID providers refuse a web application a redirect to this machine.
	}
	return oauthex.ClientRegistrationMetadata{
		// The consent page shows this name, so that people see whom they let in.
		ClientName:   fmt.Sprintf("Tollgate (tenant %s, server %s)", id.Tenant, id.Server),
		RedirectURIs: []string{id.Base + RedirectPath(id.Base, clientID)}, ApplicationType: kind, TokenEndpointAuthMethod: authMethod,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
}

// Document returns the client ID metadata document, in JSON.
func (id Identity) Document() []byte {
	document, _ := json.Marshal(struct { //nolint:errchkjson // Strings always encode.
		ID string `json:"client_id"`
		oauthex.ClientRegistrationMetadata
	}{id.documentURL(), id.metadata(id.documentURL(), oauth.AuthNone)})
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
