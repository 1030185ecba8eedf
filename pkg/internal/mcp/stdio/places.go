package stdio

import (
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

// sessionKept is how long after its last request a caller's only session is safe from others.
const sessionKept = 5 * time.Minute

// shortage is why a caller cannot simply start a process.
type shortage struct {
	// why is for the log, and refusal for a caller for whom no process can be ended.
	why     string
	refusal error
}

func newShortage(why string) *shortage {
	const advice = "end a session or wait for a call, or ask the operator to raise maxProcesses"
	return &shortage{why: why, refusal: problem.Upstream.Errorf("%s, and no process can be ended to make room; %s", why, advice)}
}

var (
	atShare   = newShortage("the grant has as many processes as one grant may")
	atReserve = newShortage("the remaining processes are kept for grants that have none")
	atMost    = newShortage("the server has as many processes as it may")
)

// census counts each caller's places, and its sessions that still run.
type census struct{ places, sessions map[string]int }

func (s *Server) censusLocked() census {
	c := census{places: map[string]int{}, sessions: map[string]int{}}
	for p, l := range s.leases {
		c.places[l.holder(p)]++
		if p.seat.mode == inSession && !p.stopped() {
			c.sessions[p.seat.caller]++
		}
	}
	return c
}

// shortageLocked returns nil if a caller that holds so many places may take a free
// one. One caller gets half of them, and the last quarter is for those with none.
func (s *Server) shortageLocked(held int) *shortage {
	most := s.options.MaxProcesses
	switch free := most - len(s.leases); {
	case held >= (most+1)/2:
		return atShare
	case free <= 0:
		return atMost
	case held > 0 && free <= (most+3)/4:
		return atReserve
	}
	return nil
}

// spareLocked picks the process whose place a newcomer gets, or nil. Most clients
// never end their sessions, so it is the longest idle one of the caller that has
// most. A caller that opens sessions in a loop therefore displaces its own.
func (s *Server) spareLocked(newcomer string, c census, short *shortage) *process {
	var spare *process
	for p, l := range s.leases {
		stopped := p.stopped()
		if l.heir != nil || !stopped && l.requests > 0 || !c.mayDisplace(newcomer, p.seat, stopped || time.Since(l.lastUse) >= sessionKept, short) {
			continue
		}
		if stopped {
			return p
		}
		if spare == nil {
			spare = p
		}
		n, most := c.places[p.seat.caller], c.places[spare.seat.caller]
		if n > most || n == most && s.missedLessLocked(p, spare) {
			spare = p
		}
	}
	return spare
}

// missedLessLocked prefers a process whose client has gone to one whose client is connected.
func (s *Server) missedLessLocked(p, other *process) bool {
	if connected := p.hasListener(); connected != other.hasListener() {
		return !connected
	}
	return s.leases[p].lastUse.Before(s.leases[other].lastUse)
}

// mayDisplace reports whether a newcomer may have the place of a process that has
// no work. It gets another caller's only session only if that is abandoned.
func (c census) mayDisplace(newcomer string, at seat, abandoned bool, short *shortage) bool {
	switch mine := c.places[newcomer]; {
	case at.caller == newcomer:
		return true
	case short == atShare, at.mode == inSession && !abandoned && c.sessions[at.caller] == 1:
		return false
	default:
		return mine == 0 || c.places[at.caller] > mine+1
	}
}
