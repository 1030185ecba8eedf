package stdio

import (
	"io"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

var errUnread = problem.Upstream.Errorf("its message was not read in time, and was dropped")

// parcel is a message on its way to a client. It holds its room until it has
// been read or closed.
type parcel struct {
	size int
	// last is set in an answer, and failure if that is an error.
	last    bool
	failure *failure

	mu     sync.Mutex
	unread []byte
	room   *hold
	expiry *time.Timer
	lost   bool
	// unwanted is closed when the request that has taken it ends.
	unwanted <-chan struct{}
}

func newParcel(line []byte) *parcel { return &parcel{size: len(line), unread: line} }

// pack moves a message, with its room, into a parcel. A large one is dropped
// if it is not read in time, and others need the room.
func (p *process) pack(m *message) *parcel {
	packed := newParcel(m.line)
	packed.mu.Lock()
	defer packed.mu.Unlock()
	packed.room, m.room = m.room, nil
	if packed.room != nil {
		packed.expiry = time.AfterFunc(p.memory.patience, func() { packed.expire(p.memory.patience) })
	}
	return packed
}

func (p *parcel) wantedUntil(done <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unwanted = done
}

// expire gives a parcel more time while its request goes on and nobody else waits.
func (p *parcel) expire(again time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.room == nil {
		return
	}
	select {
	case <-p.unwanted:
	default:
		if p.room.room.wanted.Load() == 0 {
			p.expiry.Reset(again)
			return
		}
	}
	p.lost = true
	p.freeLocked()
}

func (p *parcel) Read(into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.lost:
		return 0, errUnread
	case len(p.unread) == 0:
		return 0, io.EOF
	}
	n := copy(into, p.unread)
	if p.unread = p.unread[n:]; len(p.unread) == 0 {
		p.freeLocked()
	}
	return n, nil
}

func (p *parcel) Close() error {
	p.drop()
	return nil
}

func (p *parcel) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lost = p.lost || len(p.unread) > 0
	p.freeLocked()
}

func (p *parcel) freeLocked() {
	p.room.release()
	p.unread, p.room = nil, nil
	if p.expiry != nil {
		p.expiry.Stop()
	}
}

// queue holds the messages that wait for a slow or absent client.
type queue struct {
	parcels []*parcel
	bytes   int
}

// enqueue adds a message if there is room for it. Only a request, which has a
// deadline, may keep a large message's room: between requests it would keep
// the caller's answers waiting.
func (p *process) enqueue(q *queue, m *message, inRequest bool) bool {
	if (m.room == nil || !inRequest) && q.bytes+len(m.line) > smallBytes {
		room := p.memory.queued.tryTake(p.seat.caller, cap(m.line))
		if room == nil {
			return false
		}
		q.push(&parcel{size: len(m.line), unread: m.line, room: room})
		return true
	}
	q.push(p.pack(m))
	return true
}

func (q *queue) push(p *parcel) { q.parcels, q.bytes = append(q.parcels, p), q.bytes+p.size }

func (q *queue) pop() *parcel {
	first := q.parcels[0]
	q.parcels[0] = nil
	q.parcels, q.bytes = q.parcels[1:], q.bytes-first.size
	return first
}

func (q *queue) drop() {
	for len(q.parcels) > 0 {
		q.pop().drop()
	}
}
