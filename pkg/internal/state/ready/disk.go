package ready

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
)

// fullFor is how long a disk counts as full after a write found it so.
const fullFor = 5 * time.Second

// Disk is a metrics.Sink that remembers when a write last found the store's disk
// full. A probe alone could miss that: its record may fit where a call's argument
// values do not. The nil Disk is never full.
type Disk struct {
	metrics.Sink
	// IsFull reports whether an error of the store is for want of room.
	IsFull func(error) bool

	lastFull atomic.Pointer[time.Time]
}

// StoreFailure implements metrics.Sink.
func (d *Disk) StoreFailure(ctx context.Context, operation string, err error) {
	if d.IsFull(err) {
		d.lastFull.Store(new(time.Now()))
	}
	d.Sink.StoreFailure(ctx, operation, err)
}

func (d *Disk) isFull(err error) bool { return d != nil && d.IsFull(err) }

func (d *Disk) wasFull() bool {
	if d == nil {
		return false
	}
	last := d.lastFull.Load()
	return last != nil && time.Since(*last) < fullFor
}
