package gateway

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// largeAtOnce is how many bytes of large bodies are judged at a time.
const largeAtOnce = 2 * mcp.MaxRequestBytes

// judgingMemory makes large bodies take turns. Judging one of many small members
// takes some twenty times its size in memory, for a moment.
type judgingMemory struct{ bytes *semaphore.Weighted }

func newJudgingMemory() judgingMemory { return judgingMemory{semaphore.NewWeighted(largeAtOnce)} }

// with runs judge, which must wait for nothing, once there is memory for body.
func (m judgingMemory) with(body []byte, judge func()) {
	if size := int64(len(body)); size > mcp.SmallRequestBytes {
		_ = m.bytes.Acquire(context.Background(), size) // That context never ends.
		defer m.bytes.Release(size)
	}
	judge()
}
