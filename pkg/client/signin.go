package client

import (
	"context"
	"net/http"
	"time"
)

// SignInLink opens the console, signed in as whoever asked for it. It is a
// secret, and works once.
type SignInLink struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// SignInLink makes a link to the console.
func (c *Client) SignInLink(ctx context.Context) (SignInLink, error) {
	return call[SignInLink](ctx, c, http.MethodPost, "/v1/sign-in-links")
}
