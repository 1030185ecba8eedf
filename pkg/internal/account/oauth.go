package account

import "github.com/tollgate-mcp/tollgate/pkg/internal/secret"

// OAuth is how a server's tokens are obtained.
type OAuth struct {
	Client secret.Box `json:"client"`
}

// Tokens are a server's current OAuth tokens.
type Tokens struct {
	Sealed secret.Box `json:"sealed"`
}
