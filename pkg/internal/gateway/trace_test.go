package gateway

import (
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

var errBroken = errors.New("the store is broken")

// trace notes, in order, what a request does that others can see, and breaks the
// store's operations on demand.
//
//	admit    a record was stored beside charges
//	record   a record was stored alone
//	count    charges were made alone
//	look     marks were read
//	mark     marks were set or cleared
//	relay    the upstream got a request
//	settle   the record was stored whole
//	refund   the same, with refunds
//	answer   the agent was written to
//
// Reads and writes of documents are not noted, but can be broken, as "get" and
// "put PART-OF-KEY". Reading a blob is "open".
type trace struct {
	mu     sync.Mutex
	events []string
	broken []string
}

// breaks makes the named operations, and no others, fail from now on.
func (t *trace) breaks(operations ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.broken = operations
}

func (t *trace) fault(operation, key string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, broken := range t.broken {
		if name, part, _ := strings.Cut(broken, " "); name == operation && strings.Contains(key, part) {
			return errBroken
		}
	}
	return nil
}

func (t *trace) note(event string) error {
	t.mu.Lock()
	t.events = append(t.events, event)
	t.mu.Unlock()
	return t.fault(event, "")
}

// take returns what was noted since the last take, a run of one event as one.
func (t *trace) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	events := slices.Compact(t.events)
	t.events = nil
	return strings.Join(events, " ")
}

func (t *trace) watch(b store.Backend) store.Backend {
	return store.Backend{Docs: tracedDocs{b.Docs, t}, Calls: tracedCalls{b.Calls, t}, Blobs: tracedBlobs{b.Blobs, t}, Marks: tracedMarks{b.Marks, t}}
}

type tracedMarks struct {
	store.Marks
	trace *trace
}

func (m tracedMarks) ReadMarks(ctx context.Context, queries []store.MarkQuery) ([]store.MarkAnswer, error) {
	if err := m.trace.note("look"); err != nil {
		return nil, err
	}
	return m.Marks.ReadMarks(ctx, queries)
}

func (m tracedMarks) ChangeMarks(ctx context.Context, changes []store.MarkChange) ([]int64, error) {
	if err := m.trace.note("mark"); err != nil {
		return nil, err
	}
	return m.Marks.ChangeMarks(ctx, changes)
}

type tracedCalls struct {
	store.Calls
	trace *trace
}

func (c tracedCalls) Admit(ctx context.Context, record store.Record, charges []store.Charge) (store.Admission, error) {
	event := "admit"
	if record.ID == "" {
		event = "count"
	} else if len(charges) == 0 {
		event = "record"
	}
	if err := c.trace.note(event); err != nil {
		return store.Admission{}, err
	}
	return c.Calls.Admit(ctx, record, charges)
}

func (c tracedCalls) Settle(ctx context.Context, record store.Record, refunds []store.Refund) error {
	event := "settle"
	if len(refunds) > 0 {
		event = "refund"
	}
	if err := c.trace.note(event); err != nil {
		return err
	}
	return c.Calls.Settle(ctx, record, refunds)
}

type tracedDocs struct {
	store.Docs
	trace *trace
}

func (d tracedDocs) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	if err := d.trace.fault("get", keys[0].Sort); err != nil {
		return nil, err
	}
	return d.Docs.Get(ctx, keys...)
}

func (d tracedDocs) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	if err := d.trace.fault("put", doc.Key.Sort); err != nil {
		return store.Absent, err
	}
	return d.Docs.Put(ctx, doc)
}

type tracedBlobs struct {
	store.Blobs
	trace *trace
}

func (b tracedBlobs) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := b.trace.fault("open", key); err != nil {
		return nil, err
	}
	return b.Blobs.Open(ctx, key)
}

// agent is the client's end of a request.
type agent struct {
	*httptest.ResponseRecorder
	trace *trace
}

func (a *agent) WriteHeader(status int) {
	_ = a.trace.note("answer")
	a.ResponseRecorder.WriteHeader(status)
}

func (a *agent) Write(p []byte) (int, error) {
	_ = a.trace.note("answer")
	return a.ResponseRecorder.Write(p)
}
