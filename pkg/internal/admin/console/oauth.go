package console

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

// askConsent shows the link to a server's consent page, and a button that then
// scans the server at the page next.
func (req *request) askConsent(server, next string) error {
	in, err := req.postedAuthorization()
	if err != nil {
		return err
	}
	attempt, err := req.svc.AuthorizeServer(req.ctx, req.who, server, in)
	if err != nil {
		return err
	}
	return show(req, "consent", "Authorize "+server, struct {
		client.Authorization
		Next string
	}{attempt, next})
}

func (req *request) postedAuthorization() (client.NewAuthorization, error) {
	var pairs []string
	for line := range strings.Lines(req.Posted("params")) {
		if line = strings.TrimSpace(line); line != "" {
			pairs = append(pairs, line)
		}
	}
	params, err := oauth.ParseParams(pairs)
	return client.NewAuthorization{
		ClientID: req.Posted("clientId"), ClientSecret: req.Posted("clientSecret"), ClientCredentials: req.Posted("clientCredentials") != "",
		Scopes: strings.Split(req.Posted("scopes"), ","), Issuer: req.Posted("issuer"), Resource: req.Posted("resource"), Params: params,
		Register: req.Posted("register") != "", Reset: req.Posted("reset") != "",
	}, err
}
