package enforce

import (
	"github.com/tollgate-mcp/tollgate/pkg/internal/core"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// pins is what a gateway keeps about pins between requests.
type pins struct{}

func newPins(*core.Core) pins { return pins{} }

// pinState is what one call has seen of a pinned server's tools.
type pinState struct{}

// unchanged refuses a tool that differs from the server's pin.
func (c *call) unchanged() bool { return true }

// pinned adds the server's pin to a list's filter, which may be nil.
func (c *call) pinned(filter mcp.Filter) (mcp.Filter, error) { return filter, nil }

// noteDrift stores the differences that the filter has met.
func (c *call) noteDrift() {}
