package client

import (
	"context"
	"net/http"
	"time"
)

// NewAuthorization asks for OAuth tokens for a server. Its zero value registers
// a client dynamically, or uses the one that was given before.
type NewAuthorization struct {
	ClientID          string   `json:"clientId,omitempty"`
	ClientSecret      string   `json:"clientSecret,omitempty"`
	Scopes            []string `json:"scopes,omitempty" doc:"By default those that the server asks for"`
	ClientCredentials bool     `json:"clientCredentials,omitempty" doc:"Uses the client credentials grant, which needs no person"`
}

// Authorization is one attempt to obtain a server's tokens.
type Authorization struct {
	ID     string `json:"id,omitempty" doc:"Absent when no consent was needed"`
	Server string `json:"server"`
	Status string `json:"status" enum:"pending,done,failed"`
	// URL is given only when the attempt is made.
	URL     string    `json:"url,omitempty" doc:"The page at which a person consents; given only once"`
	Expires time.Time `json:"expires,omitzero"`
	Message string    `json:"message,omitempty" doc:"Why it failed"`
}

// AuthorizeServer begins to obtain OAuth tokens for a server. Unless the answer
// is done, a person has to open its URL.
func (c *Client) AuthorizeServer(ctx context.Context, server string, in NewAuthorization) (Authorization, error) {
	return send[Authorization](ctx, c, http.MethodPost, path("servers", server, "authorizations"), in)
}

// Authorization returns how an attempt stands.
func (c *Client) Authorization(ctx context.Context, server, id string) (Authorization, error) {
	return call[Authorization](ctx, c, http.MethodGet, path("servers", server, "authorizations", id))
}

// DeauthorizeServer forgets a server's OAuth client and tokens.
func (c *Client) DeauthorizeServer(ctx context.Context, server string) error {
	return remove(ctx, c, path("servers", server, "authorizations"))
}
