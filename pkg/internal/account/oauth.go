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

// NeedsAuthorization reports whether a person has to give consent before the
// server can be called.
func (s *Server) NeedsAuthorization(state ServerState) bool {
	return s.OAuth != nil && state.Tokens == nil
}
