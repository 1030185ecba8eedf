// Package stdio makes a command that speaks MCP on its standard input and output
// look like a Streamable HTTP server, so that the relay treats it as any other.
//
// No process serves two callers, so no caller can be given another's messages.
// Each legacy session has a process, and a caller's requests outside sessions
// share one, under ids made here. A message is written once, as one line. Processes
// and their unread messages are bounded, and no caller can have all of either.
// Idle processes are ended, and none outlives the gateway or sees its
// environment. When a process ends, its open requests fail and the end of its
// standard error is logged, without its credentials. Its messages are passed on
// as they are: a transport is a [mask.Holder], which tells its user what to hide
// in them.
package stdio

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

const (
	// DefaultProcesses is how many processes a server runs at most, unless it is told.
	DefaultProcesses = 100
	// MostProcesses is the most that it may be told. Each takes threads and open files.
	MostProcesses = 1000
)

// Options tune a Server. The zero value works.
type Options struct {
	// MaxProcesses bounds the processes that run at once. The default is DefaultProcesses.
	MaxProcesses int
	// Idle is how long a process may go without a request. The default is 30 minutes.
	Idle time.Duration
	// Grace is how long a process gets at each step of being stopped. The
	// default is 2 seconds.
	Grace time.Duration
	// Memory is shared with other Servers. By default a Server has its own.
	Memory *Memory
	// Log receives the failures of processes, and names each caller as a grant.
	Log *slog.Logger
}

// Server runs one command, as many times as its callers need. It starts nothing
// before the first request.
type Server struct {
	command Command
	options Options
	secrets mask.Secrets

	mu     sync.Mutex
	closed bool
	// leases holds every process until it has ended; serving, those that take requests.
	leases  map[*process]*lease
	serving map[seat]*process
	// lastRefusal is when a refusal was last logged.
	lastRefusal time.Time
}

var (
	errClosed    = problem.Upstream.Errorf("its command is being stopped")
	errNotEnding = problem.Upstream.Errorf("the process that was to make room has not ended")
	errNoSession = errors.New("the session has ended")
)

// New returns a Server for a command. It must be closed.
func New(command Command, options Options) *Server {
	options.MaxProcesses = cmp.Or(options.MaxProcesses, DefaultProcesses)
	options.Idle = cmp.Or(options.Idle, 30*time.Minute)
	options.Grace = cmp.Or(options.Grace, 2*time.Second)
	options.Memory = cmp.Or(options.Memory, NewMemory())
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Server{command: command, options: options, secrets: command.secrets(), leases: map[*process]*lease{}, serving: map[seat]*process{}}
}

// For returns the transport of one caller, such as a grant. It ignores the
// request's URL. An error wraps mcp.ErrNotSent if nothing was written.
func (s *Server) For(caller string) http.RoundTripper { return transport{server: s, caller: caller} }

// RoundTrip serves the caller that has no name.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) { return s.For("").RoundTrip(r) }

// Secrets returns the credentials in the command's arguments and variables.
func (s *Server) Secrets() mask.Secrets { return s.secrets }

// Grow raises MaxProcesses to most. It reports false, and changes nothing, if
// that would lower it.
func (s *Server) Grow(most int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	most = cmp.Or(most, DefaultProcesses)
	if most < s.options.MaxProcesses {
		return false
	}
	s.options.MaxProcesses = most
	return true
}

// Close stops every process and waits until all have ended.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	var running []*process
	for p := range s.leases {
		s.retireLocked(p)
		running = append(running, p)
	}
	s.mu.Unlock()
	for _, p := range running {
		<-p.done
	}
}
