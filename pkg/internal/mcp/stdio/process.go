package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

// These bound the gateway's own messages that wait for a process to read.
const (
	maxAsides     = 256
	maxAsideBytes = 1 << 10
)

var (
	errRetired = problem.Upstream.Errorf("its process was stopped")
	errExited  = problem.Upstream.Errorf("its process ended")
)

// process is a child and the conversation with it.
type process struct {
	child  *child
	seat   seat
	memory *Memory
	// noRoots is the command's.
	noRoots bool
	// lines has no buffer, so a message that was not taken was never written.
	lines chan []byte
	// asides are cancellations and answers that nobody waits for.
	asides chan []byte
	// ready is closed when the process may be given its caller's messages,
	// stopping when it takes no more, and done when it has left the pool.
	ready, stopping, done chan struct{}

	mu      sync.Mutex
	cause   error
	ended   bool
	lastID  int64
	calls   map[int64]*call
	backlog queue
	// listener is the session's GET, if one is open.
	listener *call
	// answered is set once a request has had a result.
	answered bool
}

func newProcess(child *child, at seat, memory *Memory) *process {
	return &process{
		child: child, seat: at, memory: memory, calls: map[int64]*call{},
		lines: make(chan []byte), asides: make(chan []byte, maxAsides),
		ready: make(chan struct{}), stopping: make(chan struct{}), done: make(chan struct{}),
	}
}

// run converses until the process has ended, and says why unless it was retired.
func (p *process) run(grace time.Duration) error {
	drained := make(chan struct{})
	reading, stopReading := context.WithCancel(context.Background())
	defer stopReading()
	go p.write()
	go p.handshake()
	go func() {
		defer close(drained)
		p.stop(p.read(reading))
	}()
	select {
	case <-p.stopping:
	case <-p.child.exited:
		p.stop(errExited)
	}
	p.child.end(grace)
	// A descendant that left the family may hold the pipe open for ever.
	closedWithin(drained, grace)
	_ = p.child.stdout.Close()
	if err := p.failCalls(); !errors.Is(err, errRetired) {
		return err
	}
	return nil
}

func (p *process) stop(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cause == nil {
		p.cause = cause
		close(p.stopping)
	}
}

func (p *process) stopped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cause != nil
}

func (p *process) failCalls() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	err := fmt.Errorf("%w (%s)", p.cause, p.child.status)
	for _, c := range p.calls {
		c.fail(err)
	}
	clear(p.calls)
	if p.listener != nil {
		p.listener.fail(err)
	}
	p.backlog.drop()
	return err
}

func (p *process) write() {
	for {
		var line []byte
		select {
		case line = <-p.lines:
		case line = <-p.asides:
		case <-p.stopping:
			return
		}
		if _, err := p.child.stdin.Write(append(line, '\n')); err != nil {
			p.stop(errExited)
			return
		}
	}
}

// send hands a line to the writer. After an error, none of it was written.
func (p *process) send(ctx context.Context, line []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case p.lines <- line:
		return nil
	case <-p.stopping:
		return errExited
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// aside never waits: a process that reads nothing must not block its reader.
func (p *process) aside(line []byte) {
	if len(line) > maxAsideBytes {
		return
	}
	select {
	case p.asides <- line:
	default:
	}
}

// handshake initializes a bare process. If the server refuses, it will say so
// again to the request that follows.
func (p *process) handshake() {
	defer close(p.ready)
	if p.seat.mode != bare {
		return
	}
	peer := client.Peer{Send: p.converse}
	_, _ = peer.Initialize(context.Background()) // The process's end ends each step.
}

// converse is the process's [client.Sender].
func (p *process) converse(ctx context.Context, own *mcp.Message) (client.Answer, error) {
	if own.Kind != mcp.Request {
		return client.Answered(nil), p.send(ctx, own.Body)
	}
	m, _ := readMessage(slices.Clone(own.Body))
	c, err := p.begin(ctx, m)
	if err != nil {
		return client.Answer{}, err
	}
	defer p.abandon(c)
	for {
		next, err := c.next(ctx)
		if err != nil {
			return client.Answer{}, err
		}
		if line, err := io.ReadAll(next); next.last {
			return client.Answered(line), err
		}
	}
}

func (p *process) awaitReady(ctx context.Context) error {
	select {
	case <-p.ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
