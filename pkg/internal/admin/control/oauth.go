package control

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth/discover"
)

// CallbackPath is where a person returns from giving consent.
const CallbackPath = "/oauth/callback"

// AuthorizeServer obtains a server's tokens, or begins the consent that will.
// The tokens in use stay until new ones have arrived.
func (s *Service) AuthorizeServer(ctx context.Context, who Caller, name string, in client.NewAuthorization) (client.Authorization, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "server.authorize", name}, func(n *auditNote) (client.Authorization, error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return client.Authorization{}, err
		}
		provider, err := s.discoverProvider(ctx, who, server)
		if err != nil {
			return client.Authorization{}, err
		}
		oauthClient, err := s.oauthClient(ctx, who, server, provider, in)
		if err != nil {
			return client.Authorization{}, err
		}
		n.detail = "consent asked at " + provider.Issuer
		if !oauthClient.Machine {
			return s.beginConsent(ctx, who, server, provider, oauthClient)
		}
		n.detail = "client credentials at " + provider.Issuer
		issued, err := oauthClient.RequestMachineToken(ctx, s.deployment.Egress(&who.tenant).Client())
		if err == nil {
			err = s.keepTokens(ctx, who, server, issued)
		}
		return client.Authorization{Server: name, Status: consentDone}, err
	})
}

func (s *Service) discoverProvider(ctx context.Context, who Caller, server account.Server) (*discover.Provider, error) {
	if server.Command {
		return nil, problem.Conflict.Errorf("server %q is a local command, which takes its credentials from its environment", server.Name)
	}
	address, err := server.OpenAddress(ctx, s.deployment.Ring, who.tenant.ID)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(address.URL)
	if err != nil {
		return nil, fmt.Errorf("the stored address of server %s is not a URL", server.Name)
	}
	return discover.Find(ctx, s.deployment.Egress(&who.tenant), u)
}

// oauthClient returns the client that was given, now or before, or a new one.
func (s *Service) oauthClient(ctx context.Context, who Caller, server account.Server, provider *discover.Provider, in client.NewAuthorization) (oauth.Client, error) {
	const longest = 4096
	if in.ClientID == "" && in.ClientSecret != "" {
		return oauth.Client{}, problem.Field("clientId", "a client's secret needs the client's id; give --client-id too")
	}
	if len(in.ClientID)+len(in.ClientSecret)+len(strings.Join(in.Scopes, " ")) > longest {
		return oauth.Client{}, problem.Field("clientId", "the client's id, secret and scopes are longer than %d bytes together", longest)
	}
	in, err := s.withEarlierClient(ctx, who, server, provider, in)
	switch {
	case err != nil:
		return oauth.Client{}, err
	case in.ClientCredentials && in.ClientSecret == "":
		return oauth.Client{}, problem.Field("clientSecret", "the client credentials grant needs --client-id and --client-secret")
	case in.ClientCredentials:
		return provider.Client(in.ClientID, in.ClientSecret, in.Scopes, true), nil
	}
	if err := provider.CheckConsent(); err != nil {
		return oauth.Client{}, err
	}
	if in.ClientID != "" {
		return provider.Client(in.ClientID, in.ClientSecret, in.Scopes, false), nil
	}
	// The consent page shows this name, so that people see whom they let in.
	return provider.Register(ctx, fmt.Sprintf("Tollgate (tenant %s, server %s)", who.tenant.Name, server.Name), who.base+CallbackPath, in.Scopes)
}

// withEarlierClient fills in the client that was given last time, provided that
// its secret would go to the very endpoint that it went to then.
func (s *Service) withEarlierClient(ctx context.Context, who Caller, server account.Server, provider *discover.Provider, in client.NewAuthorization) (client.NewAuthorization, error) {
	state, err := s.dir.ServerState(ctx, who.tenant.ID, server.ID)
	tokens := server.Tokens(state)
	if err != nil || in.ClientID != "" || tokens == nil {
		return in, err
	}
	issued, err := upstream.TokenStore(s.deployment, &who.tenant, &server).Open(ctx, tokens)
	if earlier := issued.Client; err == nil && earlier.Given && earlier.Issuer == provider.Issuer && earlier.TokenURL == provider.TokenEndpoint {
		in.ClientID, in.ClientSecret, in.ClientCredentials = earlier.ID, earlier.Secret, in.ClientCredentials || earlier.Machine
		if len(in.Scopes) == 0 {
			in.Scopes = earlier.Scopes
		}
	}
	return in, err
}

// keepTokens stores tokens for the server that they were asked for, unless it
// has since been replaced or pointed elsewhere.
func (s *Service) keepTokens(ctx context.Context, who Caller, asked account.Server, issued oauth.Issued) error {
	server, err := s.dir.UpdateServer(ctx, who.tenant.ID, asked.Name, func(server *account.Server) error {
		if server.ID != asked.ID || server.Origin != asked.Origin {
			return problem.Conflict.Errorf("server %q was changed meanwhile; run `tollgate server authorize %[1]s` again", asked.Name)
		}
		if server.OAuth == nil {
			server.OAuth = &account.OAuth{ID: secret.NewID()}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return upstream.TokenStore(s.deployment, &who.tenant, &server).Save(ctx, issued)
}

// DeauthorizeServer forgets a server's OAuth client and tokens.
func (s *Service) DeauthorizeServer(ctx context.Context, who Caller, name string) (client.Removal, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "server.deauthorize", name}, func(*auditNote) (client.Removal, error) {
		server, err := s.dir.UpdateServer(ctx, who.tenant.ID, name, func(server *account.Server) error {
			server.OAuth = nil
			return nil
		})
		if err == nil {
			_, err = s.stateAfterChange(ctx, who.tenant.ID, server, true)
		}
		return removal(err)
	})
}
