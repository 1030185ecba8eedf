package storetest

import (
	"context"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// CountReads returns a count of the records that the backend gives out from now on.
func CountReads(b *store.Backend) *atomic.Int64 {
	read := &atomic.Int64{}
	b.Calls = countedCalls{b.Calls, read}
	return read
}

type countedCalls struct {
	store.Calls
	read *atomic.Int64
}

func (c countedCalls) Records(ctx context.Context, span store.Span) ([]store.Record, error) {
	records, err := c.Calls.Records(ctx, span)
	c.read.Add(int64(len(records)))
	return records, err
}
