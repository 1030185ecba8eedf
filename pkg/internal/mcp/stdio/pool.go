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

// lease is a process's place in the pool, under the Server's lock.
type lease struct {
	requests int
	lastUse  time.Time
	idle     *time.Timer
	// heir, unless nil, waits for the process to end, and nobody else gets its place.
	heir  *seat
	ended bool
}

func (l *lease) holder(p *process) string {
	if l.heir != nil {
		return l.heir.caller
	}
	return p.seat.caller
}

// acquire returns the seat's process, which must be released. With start, it
// starts one if there is none, making room if it has to.
func (s *Server) acquire(ctx context.Context, at seat, start bool) (*process, error) {
	p, leaving, err := s.tryAcquire(at, start)
	if leaving == nil {
		return p, err
	}
	// Ending a process takes three periods of grace at most, unless it cannot be killed.
	ctx, cancel := context.WithTimeoutCause(ctx, 3*s.options.Grace+5*time.Second, errNotEnding)
	defer cancel()
	for leaving != nil {
		select {
		case <-leaving.done:
			p, leaving, err = s.tryAcquire(at, start)
		case <-ctx.Done():
			s.disclaim(leaving)
			return nil, context.Cause(ctx)
		}
	}
	return p, err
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
	default:
		if leaving, err = s.makeRoomLocked(at); leaving != nil || err != nil {
			return nil, leaving, err
		}
		if p, err = s.startLocked(at); err != nil {
			return nil, nil, err
		}
	}
	s.leases[p].requests++
	return p, nil, nil
}

// makeRoomLocked returns the process that a seat has to wait for, or nil if
// there is a place for it.
func (s *Server) makeRoomLocked(at seat) (*process, error) {
	for p, l := range s.leases {
		if l.heir == nil || *l.heir != at {
			continue
		}
		if !l.ended {
			return p, nil
		}
		delete(s.leases, p)
		return nil, nil
	}
	census := s.censusLocked()
	short := s.shortageLocked(census.places[at.caller])
	if short == nil {
		return nil, nil
	}
	spare := s.spareLocked(at.caller, census, short)
	if spare == nil {
		s.logRefusalLocked(at.caller, short)
		return nil, short.refusal
	}
	if !spare.stopped() {
		s.options.Log.Warn("an idle process was ended to make room", "grant", spare.seat.caller, "forGrant", at.caller,
			"why", short.why, "maxProcesses", s.options.MaxProcesses)
	}
	s.leases[spare].heir = &at
	s.retireLocked(spare)
	return spare, nil
}

// logRefusalLocked logs one refusal a second at most, since a loop may cause them.
func (s *Server) logRefusalLocked(caller string, short *shortage) {
	if time.Since(s.lastRefusal) >= time.Second {
		s.lastRefusal = time.Now()
		s.options.Log.Warn("a request got no process", "grant", caller, "why", short.why, "maxProcesses", s.options.MaxProcesses)
	}
}

// disclaim gives up the place of a process that was waited for.
func (s *Server) disclaim(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[p]; l != nil {
		l.heir = nil
		s.vacateLocked(p)
	}
}

func (s *Server) vacateLocked(p *process) {
	if l := s.leases[p]; l.ended && l.heir == nil {
		delete(s.leases, p)
	}
}

func (s *Server) startLocked(at seat) (*process, error) {
	child, err := startChild(s.command, s.options.Grace)
	if err != nil {
		s.options.Log.Error("the server's command did not start", "error", err)
		return nil, fmt.Errorf("%w: %w", problem.Upstream.Errorf("its command did not start"), err)
	}
	p := newProcess(child, at, s.options.Memory)
	p.noRoots, s.serving[at] = s.command.NoRoots, p
	s.leases[p] = &lease{idle: time.AfterFunc(s.options.Idle, func() { s.retireIfLeft(p) })}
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
	s.leases[p].ended = true
	s.vacateLocked(p)
	close(p.done)
}

func (s *Server) release(p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[p]; l != nil {
		l.requests--
		l.lastUse = time.Now()
		l.idle.Reset(s.options.Idle)
	}
}

// retireIfLeft ends an idle process, unless its client is still connected.
func (s *Server) retireIfLeft(p *process) {
	if !p.hasListener() {
		s.retireIfIdle(p)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.leases[p]; l != nil {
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
