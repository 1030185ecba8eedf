package front

import (
	"bytes"
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// A header of many fields takes some twenty times its size in memory. So beyond
	// freeBytes, each bytesPerPlace of a header that is on its way counts as one more connection.
	freeBytes     = 6 << 10
	bytesPerPlace = 2 << 10
	// lineBytes is what each line adds, where TLS does not hide it.
	lineBytes = 30
)

// connection is a client's, and knows whether it is being used.
type connection struct {
	net.Conn
	all *connections
	// served is set from when a key is shown until the connection is idle again.
	served atomic.Bool
	// spent is set by a request that has no key or no place, or whose body is refused.
	spent            atomic.Bool
	reading, writing atomic.Bool
	// pastHeader is set from the end of a header until the connection is idle again.
	pastHeader atomic.Bool
	// sent is the size of the header so far.
	sent atomic.Int64

	// The rest is under all.mu. A connection in no group is being served, or closed.
	counts int
	group  *group
	entry  *list.Element
	since  time.Time
}

// place moves c to the end of a group, or with nil out of all, and sets what it counts as.
func (c *connection) place(to *group, counts int) {
	c.count(0)
	if c.group != nil {
		c.group.Remove(c.entry)
	}
	if c.group = to; to != nil {
		c.entry, c.since = to.PushBack(c), time.Now()
	}
	c.count(counts)
}

func (c *connection) count(counts int) {
	c.all.taken += counts - c.counts
	if c.group != nil {
		c.group.taken += counts - c.counts
	}
	c.counts = counts
}

// move is place for a connection that may have been closed.
func (c *connection) move(to *group) {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	if c.counts > 0 {
		c.place(to, 1)
	}
}

func (c *connection) Read(p []byte) (int, error) {
	if c.inLongHeader() {
		c.all.grow(c, 1+int(c.sent.Load()-freeBytes)/bytesPerPlace)
	}
	c.reading.Store(true)
	n, err := c.Conn.Read(p)
	c.reading.Store(false)
	if !c.pastHeader.Load() {
		c.sent.Add(int64(n + lineBytes*bytes.Count(p[:n], []byte("\n"))))
	}
	return n, err
}

func (c *connection) inLongHeader() bool { return c.sent.Load() > freeBytes && !c.pastHeader.Load() }

func (c *connection) Write(p []byte) (int, error) {
	c.writing.Store(true)
	defer c.writing.Store(false)
	return c.Conn.Write(p)
}

// awaitsServer reports whether the next step is the server's. On a busy machine that can
// last longer than graceTime, and is not the client's fault.
func (c *connection) awaitsServer() bool {
	if c.spent.Load() || c.group == &c.all.long || c.writing.Load() {
		return false
	}
	return c.served.Load() || hasInput(c.Conn) || !c.reading.Load()
}

func (c *connection) Close() error {
	c.all.mu.Lock()
	c.place(nil, 0)
	c.all.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite lets net/http end a connection without losing its last answer.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// protect keeps the connection open until release, and for graceTime more, in which
// the end of the answer is written.
func (c *connection) protect() {
	c.served.Store(true)
	c.move(nil)
}

func (c *connection) release() { c.move(&c.all.unproven) }

// followState notes when a connection waits for its next request. A stranger's keeps
// its age, or asking for anything now and then would hold it open for good.
func followState(conn net.Conn, state http.ConnState) {
	if state != http.StateIdle {
		return
	}
	c := unwrap(conn)
	c.sent.Store(0)
	c.pastHeader.Store(false)
	if c.served.Swap(false) {
		c.move(&c.all.idle)
	}
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, unwrap(conn))
}

func connectionOf(ctx context.Context) *connection {
	c, _ := ctx.Value(connectionKey{}).(*connection)
	return c
}

func unwrap(conn net.Conn) *connection {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	c, _ := conn.(*connection)
	return c
}
