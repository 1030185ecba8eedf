package relay

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// writeGrace is how long past the deadline a client may take to read its answer.
	writeGrace = 10 * time.Second
	// KeepAlive is the longest that a standalone stream should be silent. Its client has
	// twice as long to read each message.
	KeepAlive = 15 * time.Second
)

// Delivery writes the response to one request of an agent's: an answer, or a
// stream of events that ends in one.
type Delivery struct {
	// mu lets one message at a time pass the chain and be written, whichever stream it is from.
	mu sync.Mutex
	w  http.ResponseWriter
	// endless is set for a response without a deadline.
	endless bool
	// streaming is set once the header of an event stream has been sent.
	streaming bool
	// retry is the reconnection time that the client has been told.
	retry time.Duration
	// trunk takes the messages of a delivery without a w. If it is nil too, they are dropped.
	trunk *Delivery
}

// Branch returns a delivery for one of several exchanges that serve the same request. Its
// requests and notifications go into d's stream, which the first branch with a stream begins.
// Its headers and its answer go nowhere. d may be nil.
func (d *Delivery) Branch() *Delivery { return &Delivery{trunk: d} }

// Open begins a stream that no one exchange is the source of, to be written by the deadline
// or, with the zero time, for as long as it lasts.
func (d *Delivery) Open(deadline time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endBy(deadline)
	return d.begin(Head{Stream: true})
}

// carry writes a branch's message or, for no data, only begins the stream.
func (d *Delivery) carry(data []byte) error {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.streaming {
		d.endBy(time.Time{})
	}
	if err := d.begin(Head{Stream: true}); err != nil || data == nil {
		return err
	}
	return d.send(data)
}

// NewDelivery returns a delivery that has written nothing.
func NewDelivery(w http.ResponseWriter) *Delivery { return &Delivery{w: w} }

// End writes the answer. Nothing may follow it.
func (d *Delivery) End(answer mcp.Answer) {
	if d.streaming {
		_ = mcp.WriteEvent(d.w, answer.Body) // A client that has gone cannot be told.
		return
	}
	answer.Write(d.w)
}

// Flush sends on what has been written, where the front holds any back.
func (d *Delivery) Flush() error {
	if d.w == nil {
		return nil
	}
	if err := http.NewResponseController(d.w).Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return fmt.Errorf("flushing to the client: %w", err)
	}
	return nil
}

// Say writes a message of the gateway's own into the stream, or for nil a keep-alive. It may
// be called while [Forward] runs, and does nothing before there is a stream.
func (d *Delivery) Say(message []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.streaming {
		return nil
	}
	return d.send(message)
}

func (d *Delivery) isStreaming() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.streaming
}

// endBy bounds the time for writing. With the zero time, each message has its own.
func (d *Delivery) endBy(deadline time.Time) {
	if d.w == nil {
		return
	}
	if d.endless = deadline.IsZero(); d.endless {
		deadline = time.Now().Add(2*KeepAlive - writeGrace)
	}
	_ = http.NewResponseController(d.w).SetWriteDeadline(deadline.Add(writeGrace)) // Not every front has one.
}

func (d *Delivery) begin(head Head) error {
	switch {
	case d.w == nil && head.Stream:
		return d.trunk.carry(nil)
	case d.w == nil, d.streaming:
		return nil
	}
	if head.RetryAfter != "" {
		d.w.Header().Set("Retry-After", head.RetryAfter)
	}
	if head.Session != "" {
		d.w.Header().Set(mcp.HeaderSession, head.Session)
	}
	if !head.Stream {
		return nil
	}
	mcp.StartEvents(d.w)
	d.streaming = true
	return d.Flush()
}

// send writes a request, a notification or, for no data, a keep-alive.
func (d *Delivery) send(data []byte) error {
	if d.w == nil {
		return d.trunk.carry(data)
	}
	if d.endless {
		d.endBy(time.Time{})
	}
	if err := mcp.WriteEvent(d.w, data); err != nil {
		return err
	}
	return d.Flush()
}

// announceRetry repeats the upstream's retry field. With no event id it makes no
// client reconnect, but the conformance suite looks for it.
func (d *Delivery) announceRetry(retry time.Duration) {
	if d.streaming && d.retry != retry {
		d.retry = retry
		_, _ = fmt.Fprintf(d.w, "retry: %d\n", retry.Milliseconds()) // The next write fails too.
	}
}
