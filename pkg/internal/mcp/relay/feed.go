package relay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

// feed reads one session's standalone stream, one message at a time. While a request is slow
// to take one, the rest stay with the server.
type feed struct {
	feeds  *Feeds
	key    feedKey
	ctx    context.Context //nolint:containedctx // It is the feed's life.
	cancel context.CancelFunc
	room   room
	// post is where messages go in the HTTP+SSE transport, and nil in any other.
	post *url.URL
	// done is closed when the feed has let go of the server. broken then says why.
	done   chan struct{}
	broken *failure
	// status is that of the latest request for the stream.
	status atomic.Int32
	// worked is when the stream was last open, as far as the reader knows.
	worked time.Time

	// The rest is under the lock of feeds.
	taps    []*tap
	waiting backlog
	way     way
	// connected is what the open stream was asked for with, which may be older than way's.
	connected mask.Secrets
	lastUse   time.Time
	idle      *time.Timer
	// opening is closed, by endOpening, when waiting longer for the stream will not help.
	opening    <-chan struct{}
	endOpening context.CancelFunc
	// tryNow ends the pause after a try that has failed. It is nil after one that has not.
	tryNow context.CancelFunc
}

// way is how the session's latest request reached the server.
type way struct {
	Upstream
	session client.Session
	options FeedOptions
}

func (x *Exchange) way() way {
	w := way{Upstream: x.call.Upstream, session: x.call.Session.upstream(), options: x.call.Feed}
	w.session.Version = x.call.Header.Get(mcp.HeaderVersion)
	return w
}

func newFeed(feeds *Feeds, key feedKey, x *Exchange, account *budget.Account) *feed {
	f := &feed{feeds: feeds, key: key, worked: time.Now(), way: x.way(), connected: x.call.Upstream.Secrets, done: make(chan struct{})}
	f.ctx, f.cancel = context.WithCancel(context.Background()) //nolint:gosec // closeLocked calls it.
	f.room = room{ctx: f.ctx, account: account}
	f.idle = time.AfterFunc(idleTime, f.checkIdle)
	f.beginOpeningLocked(x.call.Session.Stream)
	return f
}

// beginOpeningLocked makes requests wait for the next try of the stream.
func (f *feed) beginOpeningLocked(use StreamUse) {
	patience := openTime
	if use == Late {
		patience = lateTime
	}
	opening, end := context.WithTimeout(f.ctx, patience)
	f.opening, f.endOpening = opening.Done(), end
}

// tried lets the waiting requests go on.
func (f *feed) tried(tryNow context.CancelFunc) {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	f.endOpening()
	f.tryNow = tryNow
}

// run reads until the feed ends, or ends it.
func (f *feed) run(read func()) {
	read()
	f.feeds.mu.Lock()
	f.closeLocked()
	f.feeds.mu.Unlock()
	f.room.account.Close()
	close(f.done)
}

// checkIdle ends a feed without a request when its time is up, or its latest key has ended.
func (f *feed) checkIdle() {
	err := f.latestWay().options.Check(f.ctx)
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	most := idleTime
	if f.post != nil {
		most = idleSSETime
	}
	switch {
	case len(f.taps) > 0:
	case err != nil, f.ctx.Err() != nil, time.Since(f.lastUse) >= most:
		f.closeLocked()
	default:
		f.idle.Reset(f.way.options.CheckPause)
	}
}

func (f *feed) closeLocked() {
	if f.feeds.open[f.key] == f {
		delete(f.feeds.open, f.key)
	}
	f.idle.Stop()
	f.cancel()
}

func (f *feed) latestWay() way {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	return f.way
}

// presentWay is latestWay with the credentials that the server has now. It reports false
// if the key or the server's settings no longer lead there.
func (f *feed) presentWay() (_ way, ok bool) {
	w := f.latestWay()
	up, err := w.options.Reopen(f.ctx)
	if err != nil || up.URL.String() != f.key.address {
		return way{}, false
	}
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	w.Upstream, f.way.Upstream = up, up
	return w, true
}

// connectWith notes what the stream is asked for with. A waiting message may repeat what
// the one before it was.
func (f *feed) connectWith(secrets mask.Secrets) {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	if len(f.waiting) > 0 {
		secrets = secrets.With(f.connected)
	}
	f.connected = secrets
}

// secrets returns every credential that the server may repeat on the stream.
func (f *feed) secrets() mask.Secrets {
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	return f.connected.With(f.way.Secrets)
}

func (f *feed) readSSE(sse *client.SSE) {
	defer sse.Close()
	defer context.AfterFunc(f.ctx, sse.Close)()
	f.tried(nil)
	f.room.multiplexed = sse.Multiplexed
	err := f.read(sse.Stream(f.room.meter, nil))
	f.broken = &failure{class: Broken, what: "ended its stream before it answered", cause: err}
	if errors.Is(err, mcp.ErrTooLarge) {
		f.broken = unreadable(err)
	}
}

// read routes a stream's messages until it ends.
func (f *feed) read(events client.Stream) error {
	for {
		f.room.clear()
		reply, err := events.Next()
		switch {
		case errors.Is(err, mcp.ErrNotMessage):
		case err != nil:
			f.room.clear()
			if broke := f.latestWay().options.Broke; broke != nil && f.ctx.Err() == nil {
				broke()
			}
			return err
		default:
			f.room.account.KeepAnswer(int64(cap(reply.Data)))
			f.route(reply)
		}
	}
}

// tell gives the server the gateway's own answer to one of its requests.
func (f *feed) tell(answer []byte) {
	const tellTime = 10 * time.Second
	ctx, cancel := context.WithTimeout(f.ctx, tellTime)
	defer cancel()
	w, ok := f.presentWay()
	if !ok {
		return
	}
	w.URL = cmp.Or(f.post, w.URL)
	response, _ := w.Send(ctx, http.MethodPost, w.NewHeader(w.session), answer) // If it is lost, the server's wait ends in time.
	response.Close()
}
