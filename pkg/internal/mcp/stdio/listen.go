package stdio

import (
	"context"
	"errors"
	"net/http"
)

var errReplaced = errors.New("the session has opened another stream")

// listen answers a session's GET with what its process says while no request is open. It
// keeps the process from being ended as idle, and not from giving way to another.
func (t transport) listen(ctx context.Context, session string) *http.Response {
	p, err := t.server.acquire(ctx, seat{caller: t.caller, session: session}, false)
	if err != nil {
		return whole(http.StatusNotFound, nil)
	}
	defer t.server.release(p)
	c := &call{changed: make(chan struct{}, 1)}
	p.setListener(c)
	return stream(ctx, c, newParcel(nil), func() { p.dropListener(c) })
}

func (p *process) setListener(c *call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.listener.fail(errReplaced)
	}
	if p.ended {
		c.fail(errExited)
	}
	p.listener, c.waiting, p.backlog = c, p.backlog, queue{}
}

func (p *process) dropListener(c *call) {
	defer c.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener == c {
		p.listener = nil
	}
}

func (p *process) hasListener() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listener != nil
}
