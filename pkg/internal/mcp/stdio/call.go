package stdio

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// queueBytes is how much may wait for a slow or absent client before further
// notifications are dropped. One client must not hold up a process's others.
const queueBytes = 1 << 20

type queue struct {
	lines [][]byte
	bytes int
}

func (q *queue) push(line []byte) bool {
	if q.bytes >= queueBytes {
		return false
	}
	q.lines, q.bytes = append(q.lines, line), q.bytes+len(line)
	return true
}

func (q *queue) pop() []byte {
	line := q.lines[0]
	q.lines[0] = nil
	q.lines, q.bytes = q.lines[1:], q.bytes-len(line)
	return line
}

// call is a request that a process has not answered yet.
type call struct {
	// id stands for both clientID and the client's progress token on the process's side.
	id                      int64
	clientID, progressToken jsontext.Value
	method                  string
	// changed wakes the one reader.
	changed chan struct{}

	mu      sync.Mutex
	waiting queue
	answer  *message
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

func (c *call) push(line []byte) (taken bool) {
	c.update(func() { taken = c.waiting.push(line) })
	return taken
}

func (c *call) finish(answer message) { c.update(func() { c.answer = &answer }) }

func (c *call) fail(err error) { c.update(func() { c.err = err }) }

// next waits for a message to the client, and says whether it is the answer.
func (c *call) next(ctx context.Context) (m message, last bool, err error) {
	for {
		if m, last, err = c.poll(); m.line != nil || err != nil {
			return m, last, err
		}
		select {
		case <-c.changed:
		case <-ctx.Done():
			return message{}, false, context.Cause(ctx)
		}
	}
}

func (c *call) poll() (m message, last bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.waiting.lines) > 0:
		return message{line: c.waiting.pop()}, false, nil
	case c.answer != nil:
		return *c.answer, true, nil
	}
	return message{}, false, c.err
}

// begin writes a request under a new id, since clients reuse theirs. After an
// error, nothing was written.
func (p *process) begin(ctx context.Context, m message) (*call, error) {
	c := &call{clientID: m.ID, progressToken: m.Params.Meta.ProgressToken, method: m.Method, changed: make(chan struct{}, 1)}
	if !p.register(c) {
		return nil, errExited
	}
	id := strconv.AppendInt(nil, c.id, 10)
	line := replace(m.line, id, "id")
	if c.progressToken != nil && c.progressToken.Kind() != 'n' {
		line = replace(line, id, "params", "_meta", "progressToken")
	}
	if err := p.send(ctx, line); err != nil {
		p.take(c.id)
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

// abandon cancels a call if it is still open.
func (p *process) abandon(c *call) {
	if p.take(c.id) != nil && c.method != "initialize" {
		p.aside(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d,"reason":"the client stopped waiting"}}`, c.id))
	}
}

// cancel passes on a client's cancellation. Where the id fits no call or
// several, nothing is cancelled, which the protocol allows.
func (p *process) cancel(ctx context.Context, m message) error {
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
		c.finish(message{line: errorLine(c.clientID, codeCancelled, "The request was cancelled. It may have run.")})
	}
}
