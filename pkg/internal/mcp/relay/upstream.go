package relay

import (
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
}
