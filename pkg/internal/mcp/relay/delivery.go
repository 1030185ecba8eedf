package relay

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// writeGrace is how long past the deadline a client may take to read its answer.
const writeGrace = 10 * time.Second

// Delivery writes the response to one request of an agent's: an answer, or a
// stream of events that ends in one.
type Delivery struct {
	w http.ResponseWriter
	// streaming is set once the header of an event stream has been sent.
	streaming bool
	// retry is the reconnection time that the client has been told.
	retry time.Duration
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
	if err := http.NewResponseController(d.w).Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return fmt.Errorf("flushing to the client: %w", err)
	}
	return nil
}

func (d *Delivery) endBy(deadline time.Time) {
	_ = http.NewResponseController(d.w).SetWriteDeadline(deadline.Add(writeGrace)) // Not every front has one.
}

func (d *Delivery) begin(head Head) error {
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
