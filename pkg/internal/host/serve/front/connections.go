package front

import (
	"container/list"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// graceTime is how long a connection has to show a key before it can be closed for room.
	graceTime = 500 * time.Millisecond
	// lookAgain is the pause of a connection that waits for room.
	lookAgain = 10 * time.Millisecond
)

// connections keeps the open connections within a bound. To make room it closes first those
// that have shown no key, and then idle ones. It never closes one whose call is being served.
type connections struct {
	most int
	log  *slog.Logger

	mu    sync.Mutex
	taken int
	// Each has the oldest first. Those in long are in the middle of a long header.
	unproven, long, idle group
	complaints           rate.Sometimes
}

// group is a list of *connection, and how many they count as.
type group struct {
	list.List
	taken int
}

func newConnections(most int, log *slog.Logger) *connections {
	return &connections{most: most, log: log, complaints: rate.Sometimes{Interval: complaintInterval}}
}

type listener struct {
	net.Listener
	all *connections
}

// Accept leaves further connections in the system's queue until there is room for this one.
func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: accepted, all: l.all}
	for !l.all.add(c) {
		time.Sleep(lookAgain)
	}
	return c, nil
}

func (all *connections) add(c *connection) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !all.makeRoom(1) {
		return false
	}
	c.place(&all.unproven, 1)
	return true
}

// grow makes c count as so many. It may be the one to be closed for that.
func (all *connections) grow(c *connection, counts int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c.group != nil && counts > c.counts {
		c.place(&all.long, counts)
		all.makeRoom(0)
	}
}

func (all *connections) makeRoom(n int) bool {
	for all.taken+n > all.most {
		spare := all.spare()
		if spare == nil {
			return false
		}
		all.complaints.Do(func() { all.log.Warn("closing unused connections to make room", "most", all.most) })
		spare.place(nil, 0)
		_ = spare.Conn.Close()
	}
	return true
}

// spare returns the connection that is missed least. While many have yet to show a key, it
// is one of those or none, so that a flood of them closes no agent's.
func (all *connections) spare() *connection {
	if c := all.unproven.unused(graceTime); c != nil {
		return c
	}
	if c := all.long.unused(0); c != nil || all.unproven.taken >= all.most/5 {
		return c
	}
	return all.idle.unused(0)
}

// unused returns the oldest connection that has been in g for so long, and is not one that
// the server is behind with. Those go to the end.
func (g *group) unused(age time.Duration) *connection {
	for range g.Len() {
		c, _ := g.Front().Value.(*connection)
		if time.Since(c.since) < age {
			break
		}
		if !c.awaitsServer() {
			return c
		}
		c.place(g, c.counts)
	}
	return nil
}
