package stdio

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// smallBytes is how long a message may be, and how much may wait in one
	// queue, without taking room.
	smallBytes = 64 << 10
	// spareBytes lets a message's ids be replaced where it lies.
	spareBytes = 4 << 10
	// largestBytes is the room that any message fits in.
	largestBytes = mcp.MaxReplyBytes + spareBytes
	// queueBytes is the room for one caller's queues. What does not fit is dropped,
	// since one slow client must not hold up a process's others.
	queueBytes = 1 << 20
)

// Memory bounds what the processes of several Servers have written and nobody
// has read yet: 48 MiB of messages over 64 KiB, a third of it for one caller,
// and 4 MiB in queues, a quarter of it for one caller.
//
// A large message stays in its pipe until there is room for it. It cannot be
// passed on as it is read, because its id, which says whose it is, may come last.
type Memory struct {
	large, queued *room
	// patience is how long a process may take to write a large message, and then
	// how long its reader may take while another caller waits for the room.
	patience time.Duration
}

// NewMemory returns a Memory that holds nothing.
func NewMemory() *Memory {
	return &Memory{large: newRoom(largestBytes, 3), queued: newRoom(queueBytes, 4), patience: 20 * time.Second}
}

// room is a number of bytes, of which each caller may hold a share. A caller
// waits for its share first, so callers take turns however many waits each has.
type room struct {
	all   *semaphore.Weighted
	share int64
	// wanted counts those who have their share, and wait for others to leave room.
	wanted atomic.Int64

	mu     sync.Mutex
	shares map[string]*share
}

type share struct {
	bytes *semaphore.Weighted
	holds int
}

func newRoom(shareBytes, shares int64) *room {
	return &room{all: semaphore.NewWeighted(shareBytes * shares), share: shareBytes, shares: map[string]*share{}}
}

// hold is bytes of a room. The nil hold has none. It is not for concurrent use.
type hold struct {
	room   *room
	caller string
	share  *share
	bytes  int64
}

func (r *room) emptyHold(caller string) *hold {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shares[caller] == nil {
		r.shares[caller] = &share{bytes: semaphore.NewWeighted(r.share)}
	}
	r.shares[caller].holds++
	return &hold{room: r, caller: caller, share: r.shares[caller]}
}

// take waits for room until ctx ends.
func (r *room) take(ctx context.Context, caller string, bytes int) *hold {
	return r.takeBy(caller, bytes, func(from *semaphore.Weighted, n int64) bool { return from.Acquire(ctx, n) == nil })
}

// tryTake returns nil if there is no room.
func (r *room) tryTake(caller string, bytes int) *hold {
	return r.takeBy(caller, bytes, (*semaphore.Weighted).TryAcquire)
}

func (r *room) takeBy(caller string, bytes int, acquire func(*semaphore.Weighted, int64) bool) *hold {
	h, n := r.emptyHold(caller), int64(bytes)
	if acquire(h.share.bytes, n) {
		r.wanted.Add(1)
		defer r.wanted.Add(-1)
		if acquire(r.all, n) {
			h.bytes = n
			return h
		}
		h.share.bytes.Release(n)
	}
	h.release()
	return nil
}

// keep gives back all but so many bytes.
func (h *hold) keep(bytes int) {
	if freed := h.bytes - int64(bytes); freed > 0 {
		h.bytes -= freed
		h.room.all.Release(freed)
		h.share.bytes.Release(freed)
	}
}

// release gives back all. It must be called once.
func (h *hold) release() {
	if h == nil {
		return
	}
	h.keep(0)
	h.room.mu.Lock()
	defer h.room.mu.Unlock()
	if h.share.holds--; h.share.holds == 0 {
		delete(h.room.shares, h.caller)
	}
}
