// Package front stands between serve's port and its handlers. It bounds the
// connections, and gives each request an account with the process's budget, so that
// neither a stranger nor one agent can keep the others out.
//
// A request that finds no room is answered 503 before any handler has seen it.
package front

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"time"

	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// roomTime is how long a request waits for room.
	roomTime = 15 * time.Second
	// adminTime is how long an administrator's request has, until its answer is read.
	adminTime = 2 * time.Minute
	// connectionsPerMB makes the number of connections follow the budget.
	connectionsPerMB = 5
	// fieldBytes is what a header's field takes beside its text.
	fieldBytes = 100
	// complaintInterval keeps a loop of refused requests from filling the process log.
	complaintInterval = 10 * time.Second
)

// Role says how a request is rationed.
type Role int

// The roles. A stranger has no place: its connection is closed when another needs it.
const (
	Stranger Role = iota
	Agent
	Member
	// Operator never waits, so that a full gateway can still be administered.
	Operator
)

// Sender is whom a request comes from.
type Sender struct {
	Role Role
	// Owner is zero for all strangers alike.
	Owner budget.Owner
}

// Front rations one server's connections and memory.
type Front struct {
	budget      *budget.Budget
	connections *connections
	log         *slog.Logger

	complaints rate.Sometimes
}

// New returns the front of a process that may take so many megabytes.
func New(megabytes int, log *slog.Logger) *Front {
	// A request also takes a file for its upstream, and the store and commands need some.
	return newFront(megabytes, min(connectionsPerMB*megabytes, openFiles()*3/8), log)
}

func newFront(megabytes, most int, log *slog.Logger) *Front {
	return &Front{
		// Requests leave a fifth of the connections to those who have yet to show a key.
		budget:      budget.New(budget.Options{MB: megabytes, Requests: most * 4 / 5, Cores: runtime.GOMAXPROCS(0)}),
		connections: newConnections(most, log), log: log, complaints: rate.Sometimes{Interval: complaintInterval},
	}
}

// Listen bounds a listener's connections. TLS goes around what it returns.
func (f *Front) Listen(l net.Listener) net.Listener { return listener{l, f.connections} }

// Ration puts the front before the handler of a server that takes its connections from
// Listen. senderOf must read no body. refuse writes the 503, with the text that it is given.
func (f *Front) Ration(server *http.Server, senderOf func(*http.Request) Sender, refuse func(http.ResponseWriter, *http.Request, string)) {
	next := server.Handler
	server.ConnContext, server.ConnState = withConnection, followState
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, from, c := watchBody(r), senderOf(r), connectionOf(r.Context())
		c.pastHeader.Store(true)
		c.spent.Store(from.Role == Stranger)
		if why := f.serve(w, r, body, from, next); why != "" {
			w.Header().Set("Retry-After", "5")
			refuse(w, r, why)
		}
		if !c.served.Load() || body.unread() {
			c.spent.Store(true)
		}
		if body.unread() {
			body.discardRest(w)
		}
	})
}

// serve returns why the request was not served, or "".
func (f *Front) serve(w http.ResponseWriter, r *http.Request, body *body, from Sender, next http.Handler) string {
	ctx := r.Context()
	if from.Role != Operator {
		account := f.budget.Open(from.Owner)
		defer f.close(account, from)
		ctx = budget.With(ctx, account)
		if from.Role != Stranger && !account.TakePlace(placeBytes(r)) {
			f.complain(from, "too many requests in flight")
			return "This key or its account has too many requests in flight, so nothing was run. Wait for some to end, and retry."
		}
	}
	if from.Role != Stranger {
		c := connectionOf(ctx)
		c.protect()
		defer c.release()
	}
	if from.Role == Member {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(adminTime)) // The server's own deadline stays.
	}
	if from.Role != Operator && awaitRoom(ctx, from.Role, body) != nil {
		return "The gateway is busy with other large requests, so nothing was run. Send fewer at once, and retry in a few seconds."
	}
	r = r.WithContext(ctx)
	r.Body = body
	next.ServeHTTP(w, r)
	return ""
}

// placeBytes is what a request holds without asking: its header, and the start of its body.
func placeBytes(r *http.Request) int64 {
	bytes := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			bytes += len(name) + len(value) + fieldBytes
		}
	}
	if r.ContentLength < 0 {
		return int64(bytes) + mcp.SmallRequestBytes
	}
	return int64(bytes) + min(r.ContentLength, mcp.SmallRequestBytes)
}

// awaitRoom waits for the memory that a request needs beyond its place.
func awaitRoom(ctx context.Context, role Role, body *body) error {
	size := body.mostHeld()
	if role != Member && size <= mcp.SmallRequestBytes {
		return nil
	}
	account := budget.From(ctx)
	ctx, cancel := context.WithTimeout(ctx, roomTime)
	defer cancel()
	if role == Member {
		return account.Administer(ctx, size)
	}
	body.account = account
	return account.HoldBody(ctx, size)
}

func (f *Front) close(account *budget.Account, from Sender) {
	account.Close()
	if account.WaitedInVain() {
		f.complain(from, "no room for a request")
	}
}

func (f *Front) complain(from Sender, what string) {
	f.complaints.Do(func() { f.log.Warn(what, "tenant", from.Owner.Tenant, "caller", from.Owner.Caller) })
}
