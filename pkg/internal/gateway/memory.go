package gateway

import "github.com/tollgate-mcp/tollgate/pkg/internal/mcp"

// Judging a body of many small members takes some twenty times its size in
// memory, for a moment. So large ones take turns, largeAtOnce bytes at a time.
const largeAtOnce = 2 * mcp.MaxRequestBytes

// inTurn runs judge, which must wait for nothing, over a body.
func (c *call) inTurn(body []byte, judge func()) {
	if size := int64(len(body)); size > mcp.SmallRequestBytes {
		_ = c.g.turns.Acquire(c.ctx, size) // That context never ends.
		defer c.g.turns.Release(size)
	}
	judge()
}
