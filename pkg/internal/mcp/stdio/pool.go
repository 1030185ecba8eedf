package stdio

import (
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

// mode is the way in which a process is spoken to.
type mode int

const (
	// inSession serves the one legacy session that its client has initialized.
	inSession mode = iota
	// modern serves requests that need no handshake.
	modern
	// bare serves legacy requests that skip the handshake, as curl's do. The
	// gateway initializes the process in their place.
	bare
)

// seat says whom a process serves.
type seat struct {
	caller  string
	mode    mode
	session string
}

// lease is the pool's knowledge of a process, under the Server's lock.
type lease struct {
	requests int
	lastUse  uint64
	idle     *time.Timer
}

// acquire returns the seat's process, which must be released. With start, it
// starts one if there is none, making room if it has to.
func (s *Server) acquire(ctx context.Context, at seat, start bool) (*process, error) {
	for {
		p, leaving, err := s.tryAcquire(at, start)
		if leaving == nil {
			return p, err
		}
		select {
		case <-leaving.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryAcquire returns the process, or else one whose end will make room for it.
func (s *Server) tryAcquire(at seat, start bool) (p, leaving *process, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p = s.serving[at]
	if p != nil && p.stopped() {
		s.retireLocked(p)
		p = nil
	}
	switch {
	case p != nil:
	case !start:
		return nil, nil, errNoSession
	case s.closed:
		return nil, nil, errClosed
	case len(s.leases) >= s.options.MaxProcesses:
		leaving = s.spareLocked(at.caller)
		if leaving == nil {
			s.options.Log.Warn("a request was refused: every process is in use", "processes", len(s.leases))
			return nil, nil, errFull
		}
		s.retireLocked(leaving)
		return nil, leaving, nil
	default:
		if p, err = s.startLocked(at); err != nil {
			return nil, nil, err
		}
	}
	s.leases[p].requests++
	return p, nil, nil
}

func (s *Server) startLocked(at seat) (*process, error) {
	child, err := startChild(s.command, s.options.Grace)
	if err != nil {
		s.options.Log.Error("the server's command did not start", "error", err)
		return nil, fmt.Errorf("%w: %w", problem.Upstream.Errorf("its command did not start"), err)
	}
	p := newProcess(child, at)
	s.serving[at] = p
	s.leases[p] = &lease{idle: time.AfterFunc(s.options.Idle, func() { s.retireIfIdle(p) })}
	go s.supervise(p)
	return p, nil
}

func (s *Server) supervise(p *process) {
	if err := p.run(s.options.Grace); err != nil {
		s.options.Log.Error("the server's command failed", "error", err, "stderr", p.child.stderr.text(s.command))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retireLocked(p)
	s.leases[p].idle.Stop()
	delete(s.leases, p)
	close(p.done)
}

// spareLocked picks the process to end for a newcomer. Most clients never end
// their sessions, so it is the longest idle one of the caller that has most. A
// caller that opens sessions in a loop therefore displaces only its own.
func (s *Server) spareLocked(newcomer string) *process {
	held := map[string]int{newcomer: 1}
	for p := range s.leases {
		if p.stopped() {
			return p
		}
		held[p.seat.caller]++
	}
	var spare *process
	for p, l := range s.leases {
		n := held[p.seat.caller]
		if l.requests > 0 || n < held[newcomer] {
			continue
		}
		if spare == nil || n > held[spare.seat.caller] || n == held[spare.seat.caller] && l.lastUse < s.leases[spare].lastUse {
			spare = p
		}
	}
	return spare
}

func (s *Server) release(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[p]; l != nil {
		s.uses++
		l.requests--
		l.lastUse = s.uses
		l.idle.Reset(s.options.Idle)
	}
}

func (s *Server) retireIfIdle(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[p]; l != nil && l.requests == 0 {
		s.retireLocked(p)
	}
}

func (s *Server) retireLocked(p *process) {
	if s.serving[p.seat] == p {
		delete(s.serving, p.seat)
	}
	p.stop(errRetired)
}
