package relay

import (
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

// Upstream is the server that a call goes to.
type Upstream struct {
	// Name stands for the server in errors.
	Name string
	client.Endpoint
	Secrets mask.Secrets
	// Unauthorized, unless nil, is called when the server answers 401. What it
	// returns tells the agent what to do next. The call is not sent again.
	Unauthorized func() string
	// Forbidden is Unauthorized for a 403, whose header it is given. It may return "".
	Forbidden func(http.Header) string
}

// refused reports a 401 or 403 to its hook, and returns the hook's advice or "".
func (u Upstream) refused(status int, header http.Header) string {
	switch {
	case status == http.StatusUnauthorized && u.Unauthorized != nil:
		return u.Unauthorized()
	case status == http.StatusForbidden && u.Forbidden != nil:
		return u.Forbidden(header)
	}
	return ""
}
