package account

import (
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

// OAuth marks a server that is called with OAuth tokens.
type OAuth struct {
	// ID is drawn anew whenever the server's credentials were dropped. Tokens
	// count only under the ID that they were stored for, so one write of the
	// server puts them out of use.
	ID string `json:"id"`
}

// Tokens are a server's OAuth tokens, and who is renewing them.
type Tokens struct {
	// For is an OAuth.ID.
	For string `json:"for"`
	// Serial changes with every new set of tokens.
	Serial string `json:"serial"`
	// Sealed holds the tokens and the client that they were issued to.
	Sealed secret.Box `json:"sealed"`
	// Renew is when to ask for new tokens, a little before Expires. Both are
	// zero for a token that gave no lifetime.
	Renew   time.Time `json:"renew,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	// Rejected is set once the server has answered the access token with 401.
	Rejected bool `json:"rejected,omitzero"`
	// Renewable is set when new tokens can be had without a person.
	Renewable bool `json:"renewable,omitzero"`
	// WantedScopes are those for lack of which the server has refused a call. The
	// next consent asks for them too.
	WantedScopes []string `json:"wantedScopes,omitempty"`

	// Lease names the one request that may renew the tokens before LeaseEnds.
	Lease     string    `json:"lease,omitzero"`
	LeaseEnds time.Time `json:"leaseEnds,omitzero"`
}

// Usable reports whether the access token is worth sending.
func (t *Tokens) Usable(now time.Time) bool {
	return !t.Rejected && (t.Expires.IsZero() || now.Before(t.Expires))
}

// Tokens returns the tokens in state that are the server's, or nil.
func (s *Server) Tokens(state ServerState) *Tokens {
	if s.OAuth == nil || state.Tokens == nil || state.Tokens.For != s.OAuth.ID {
		return nil
	}
	return state.Tokens
}

// NeedsAuthorization reports whether a person has to give consent before the
// server can be called.
func (s *Server) NeedsAuthorization(state ServerState, now time.Time) bool {
	tokens := s.Tokens(state)
	return s.OAuth != nil && (tokens == nil || !tokens.Usable(now) && !tokens.Renewable)
}
