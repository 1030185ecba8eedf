package relay

import (
	"errors"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
)

// The pause before a stream is opened again grows between these with the time since it last worked.
const (
	leastPause = 25 * time.Millisecond
	mostPause  = 30 * time.Second
	// steadyTime is how long a stream has to last to count as having worked.
	steadyTime = time.Second
	// conflictTime is how long a call waits for a stream that another instance has. A short
	// call that has it would end just as this one is asked. A longer one takes the question.
	conflictTime = 400 * time.Millisecond
	// mostConflictPause bounds the time in which nobody listens after such a call.
	mostConflictPause = time.Second
)

// These stand in for the status of a request for the stream.
const (
	noStatusYet = iota
	noResponse
)

// listen keeps the stream of Streamable HTTP open, while the feed lasts and the server allows it.
func (f *feed) listen() {
	w, events := f.latestWay(), client.NewStream(http.NoBody, nil)
	// Outside a session the stream would be that of all who share the server's credential.
	if w.session.ID == "" || !f.listenOnce(w, events) {
		f.markOpened()
		<-f.ctx.Done() // The agent's GET may stay, for the gateway's own notifications.
		return
	}
	for again := true; again; {
		again = f.pause(events.Retry) && f.renew(&w) && f.listenOnce(w, events)
	}
}

// listenOnce reports whether the stream is worth asking for again.
func (f *feed) listenOnce(w way, events client.Stream) bool {
	header := w.NewHeader(w.session)
	resuming := events.LastID != ""
	if resuming {
		header.Set("Last-Event-ID", events.LastID)
	}
	response, err := w.Listen(f.ctx, header)
	defer response.Close()
	body, notEvents := response.Events()
	status := response.Status
	switch {
	case err != nil:
		status = noResponse
	case resuming && status == http.StatusBadRequest:
		status, events.LastID = noResponse, "" // The server has forgotten the event.
	case status == http.StatusOK && notEvents != nil:
		status = http.StatusMethodNotAllowed // It is a page for people.
	}
	f.status.Store(int32(status)) //nolint:gosec // A status has three digits.
	if status != http.StatusConflict || time.Since(f.worked) >= conflictTime {
		f.markOpened()
	}
	if status == http.StatusOK {
		began := time.Now()
		f.room.multiplexed = response.Multiplexed
		events.Resume(f.room.meter(body))
		if errors.Is(f.read(events), mcp.ErrTooLarge) {
			events.LastID = "" // Resuming would bring it again.
		}
		if time.Since(began) >= steadyTime {
			f.worked = time.Now()
		}
	}
	return !refuses(status) && status != http.StatusBadRequest
}

// refuses reports whether this status says that the session has no standalone stream. Some
// servers answer 400 only until the handshake has ended.
func refuses(status int) bool {
	switch status {
	case noStatusYet, noResponse, http.StatusOK, http.StatusBadRequest, http.StatusConflict, http.StatusTooManyRequests:
		return false
	}
	return status < http.StatusInternalServerError || status == http.StatusNotImplemented
}

// pause reports whether the feed outlived the pause before the next try.
func (f *feed) pause(asked time.Duration) bool {
	pause := time.Since(f.worked)
	if f.status.Load() == http.StatusConflict {
		pause = min(pause/16, mostConflictPause) // Nothing says when the other instance lets go.
	}
	return sleep(f.ctx, max(min(pause, mostPause), leastPause, asked))
}

// renew gives w the server's present credentials, and reports whether it may still be reached.
func (f *feed) renew(w *way) bool {
	*w = f.latestWay()
	if w.reopen == nil {
		return true
	}
	up, err := w.reopen(f.ctx)
	if err != nil || up.URL.String() != f.key.address {
		return false
	}
	w.Upstream = up
	f.feeds.mu.Lock()
	defer f.feeds.mu.Unlock()
	f.connected = up.Secrets
	return true
}
