package sqlite

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/store"
)

const (
	// settleDelay is how long a settlement waits for an admission's commit to
	// carry it, before it gets a commit of its own.
	settleDelay = 20 * time.Millisecond
	retryDelay  = time.Second
	// maxBacklog bounds the memory of queued settlements, each counted as its
	// body plus settlementSize.
	maxBacklog     = 4 << 20
	settlementSize = 256
)

type admission struct {
	record  store.Record
	charges []store.Charge
	answer  store.Admission
	err     error
}

type settlement struct {
	record  store.Record
	refunds []store.Refund
}

// batch is what one transaction commits.
type batch struct {
	settlements []settlement
	admissions  []*admission
	backlog     int
	done        chan struct{}
	err         error // set before done is closed
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

// queue gathers calls into the next batch while the writer commits the last.
type queue struct {
	writer  *writer
	wake    chan struct{}
	timer   *time.Timer
	stop    chan struct{}
	stopped chan struct{}

	mu     sync.Mutex
	next   *batch
	closed bool
}

func startQueue(w *writer) *queue {
	q := &queue{
		writer: w, next: newBatch(), timer: time.NewTimer(settleDelay),
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	go q.run()
	return q
}

func (q *queue) run() {
	defer close(q.stopped)
	for {
		select {
		case <-q.stop:
			return
		case <-q.timer.C:
		case <-q.wake:
			// Requests that are ready to run get to join this commit.
			runtime.Gosched()
		}
		_ = q.flush() // Admissions are told; settlements are tried again.
	}
}

func (q *queue) close() error {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	close(q.stop)
	<-q.stopped
	defer q.timer.Stop()
	return q.flush()
}

// admit returns once a's batch is committed or has failed.
func (q *queue) admit(a *admission) error {
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return errClosed
	}
	b := q.next
	b.admissions = append(b.admissions, a)
	first := len(b.admissions) == 1
	q.mu.Unlock()
	if first {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
	<-b.done
	return errors.Join(b.err, a.err)
}

// settle queues s, and waits for the disk only while the backlog is full.
func (q *queue) settle(s settlement) error {
	for {
		if queued, err := q.offer(s); queued || err != nil {
			return err
		}
		if err := q.flush(); err != nil {
			return err
		}
	}
}

func (q *queue) offer(s settlement) (queued bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false, errClosed
	}
	b := q.next
	if b.backlog >= maxBacklog {
		return false, nil
	}
	if len(b.settlements) == 0 {
		q.timer.Reset(settleDelay)
	}
	b.settlements = append(b.settlements, s)
	b.backlog += len(s.record.Body) + settlementSize
	return true, nil
}

// flush commits all that was queued before it was called.
func (q *queue) flush() error {
	q.writer.mu.Lock()
	defer q.writer.mu.Unlock()
	b := q.take()
	if b == nil {
		return nil
	}
	if b.err = q.writer.commit(b); b.err != nil {
		q.keepSettlements(b)
	}
	close(b.done)
	return b.err
}

func (q *queue) take() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.next
	if len(b.settlements) == 0 && len(b.admissions) == 0 {
		return nil
	}
	q.next = newBatch()
	return b
}

// keepSettlements queues those of a failed batch again, ahead of later ones:
// their callers have been promised that they will be written.
func (q *queue) keepSettlements(failed *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.next.settlements = slices.Concat(failed.settlements, q.next.settlements)
	q.next.backlog += failed.backlog
	q.timer.Reset(retryDelay)
}
