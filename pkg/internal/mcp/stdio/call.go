package stdio

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// call is a request that a process has not answered yet or, with no method, a session's GET.
type call struct {
	// id stands for both clientID and the client's progress token on the process's side.
	id                      int64
	clientID, progressToken jsontext.Value
	method                  string
	// changed wakes the one reader.
	changed chan struct{}

	mu      sync.Mutex
	waiting queue
	closed  bool
	err     error
}

func (c *call) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// deliver queues a message for a call's client, if there is room.
func (p *process) deliver(c *call, m *message) (taken bool) {
	c.update(func() { taken = !c.closed && p.enqueue(&c.waiting, m, c.method != "") })
	return taken
}

func (c *call) finish(answer *parcel, failure *failure) {
	answer.last, answer.failure = true, failure
	c.update(func() {
		c.waiting.push(answer)
		if c.closed {
			c.waiting.drop()
		}
	})
}

func (c *call) fail(err error) { c.update(func() { c.err = err }) }

// close drops what waits for the client, and whatever comes later.
func (c *call) close() {
	c.update(func() {
		c.closed = true
		c.waiting.drop()
	})
}

// next waits for a message to the client, which must be read or closed.
func (c *call) next(ctx context.Context) (*parcel, error) {
	for {
		next, err := c.poll()
		if err != nil {
			return nil, err
		}
		if next != nil {
			next.wantedUntil(ctx.Done())
			return next, nil
		}
		select {
		case <-c.changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *call) poll() (*parcel, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting.parcels) > 0 {
		return c.waiting.pop(), nil
	}
	return nil, c.err
}

// begin writes a request under a new id, since clients reuse theirs. After an
// error, nothing was written.
func (p *process) begin(ctx context.Context, m *message) (*call, error) {
	c := &call{clientID: m.ID, progressToken: m.Params.Meta.ProgressToken, method: m.Method, changed: make(chan struct{}, 1)}
	if !p.register(c) {
		return nil, errExited
	}
	id := strconv.AppendInt(nil, c.id, 10)
	line := replace(m.line, id, "id")
	m.line = nil // It is not kept while the answer is awaited.
	if c.progressToken != nil && c.progressToken.Kind() != 'n' {
		line = replace(line, id, "params", "_meta", "progressToken")
	}
	if err := p.send(ctx, line); err != nil {
		p.take(c.id)
		c.close()
		return nil, err
	}
	return c, nil
}

func (p *process) register(c *call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return false
	}
	p.lastID++
	c.id = p.lastID
	c.waiting, p.backlog = p.backlog, queue{}
	p.calls[c.id] = c
	return true
}

// take removes an open call and returns it, or nil.
func (p *process) take(id int64) *call {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.calls[id]
	delete(p.calls, id)
	return c
}

// abandon drops a call's unread messages, and cancels it if it is still open.
func (p *process) abandon(c *call) {
	defer c.close()
	if p.take(c.id) != nil && c.method != "initialize" {
		p.aside(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d,"reason":"the client stopped waiting"}}`, c.id))
	}
}

// cancel passes on a client's cancellation. Where the id fits no call or
// several, nothing is cancelled, which the protocol allows.
func (p *process) cancel(ctx context.Context, m *message) error {
	var matches []int64
	p.mu.Lock()
	for id, c := range p.calls {
		if bytes.Equal(c.clientID, m.Params.RequestID) {
			matches = append(matches, id)
		}
	}
	p.mu.Unlock()
	if len(matches) != 1 {
		return nil
	}
	p.endCancelled(matches[0])
	return p.send(ctx, replace(m.line, strconv.AppendInt(nil, matches[0], 10), "params", "requestId"))
}

// endCancelled answers a cancelled request, as the process never will.
func (p *process) endCancelled(id int64) {
	if c := p.take(id); c != nil {
		c.finish(newParcel(errorLine(c.clientID, codeCancelled, "The request was cancelled. It may have run.")), &failure{Code: codeCancelled})
	}
}
