package client

import (
	"context"
	"net/http"
)

// SecretRotation reports a rotation of the root secret.
type SecretRotation struct {
	Key      string `json:"key" doc:"The id of the key that now encrypts"`
	Resealed int    `json:"resealed" doc:"How many servers' credentials were encrypted anew"`
	Next     string `json:"next,omitempty" doc:"Set when time ran out: repeat the request with this cursor"`
}

// SecretRotationRequest begins a rotation or, with a cursor, continues it.
type SecretRotationRequest struct {
	Cursor string `json:"cursor,omitempty"`
}

// RotateSecret adds a key to the root secret and encrypts every server's
// credentials under it. Earlier keys stay, so nothing becomes unreadable. It
// needs the operator's token.
func (c *Client) RotateSecret(ctx context.Context) (SecretRotation, error) {
	var total SecretRotation
	for request := (SecretRotationRequest{}); ; {
		step, err := send[SecretRotation](ctx, c, http.MethodPost, path("operator", "secret", "rotate"), request)
		total.Key, total.Resealed = step.Key, total.Resealed+step.Resealed
		request.Cursor = step.Next
		if err != nil || step.Next == "" {
			return total, err
		}
	}
}
