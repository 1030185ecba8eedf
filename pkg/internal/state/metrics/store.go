package metrics

import (
	"context"
	"errors"
	"io"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// ReportFailures returns backend, with each of its failures reported to sink
// and marked as store.ErrFailed.
func ReportFailures(backend store.Backend, sink Sink) store.Backend {
	w := watcher{sink}
	return store.Backend{Docs: docs{backend.Docs, w}, Calls: calls{backend.Calls, w}, Marks: marks{backend.Marks, w}, Blobs: blobs{backend.Blobs, w}}
}

type watcher struct{ sink Sink }

// note passes over a store's ordinary answers, and a caller that has given up.
func (w watcher) note(ctx context.Context, operation string, err error) error {
	if err != nil && ctx.Err() == nil &&
		!errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrTooLarge) {
		w.sink.StoreFailure(ctx, operation, err)
		return failure{err}
	}
	return err
}

// failure keeps the text of the error that it marks.
type failure struct{ error }

func (f failure) Unwrap() []error { return []error{f.error, store.ErrFailed} }

type docs struct {
	next store.Docs
	watcher
}

func (d docs) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	found, err := d.next.Get(ctx, keys...)
	return found, d.note(ctx, "get documents", err)
}

func (d docs) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	rev, err := d.next.Put(ctx, doc)
	return rev, d.note(ctx, "put a document", err)
}

func (d docs) Delete(ctx context.Context, key store.Key, rev store.Rev) error {
	return d.note(ctx, "delete a document", d.next.Delete(ctx, key, rev))
}

func (d docs) List(ctx context.Context, page store.Listing) ([]store.Doc, error) {
	found, err := d.next.List(ctx, page)
	return found, d.note(ctx, "list documents", err)
}

type calls struct {
	next store.Calls
	watcher
}

func (c calls) Admit(ctx context.Context, record store.Record, charges []store.Charge) (store.Admission, error) {
	admission, err := c.next.Admit(ctx, record, charges)
	return admission, c.note(ctx, "admit", err)
}

func (c calls) Settle(ctx context.Context, record store.Record, refunds []store.Refund) error {
	return c.note(ctx, "settle", c.next.Settle(ctx, record, refunds))
}

func (c calls) Used(ctx context.Context, counters []store.Counter) ([]int64, error) {
	used, err := c.next.Used(ctx, counters)
	return used, c.note(ctx, "read counters", err)
}

func (c calls) Logs(ctx context.Context, counters []store.Counter) ([]store.Log, error) {
	logs, err := c.next.Logs(ctx, counters)
	return logs, c.note(ctx, "read counters", err)
}

func (c calls) Forget(ctx context.Context, tenant, owner string, limit int) (bool, error) {
	more, err := c.next.Forget(ctx, tenant, owner, limit)
	return more, c.note(ctx, "delete counters", err)
}

func (c calls) Records(ctx context.Context, span store.Span) ([]store.Record, error) {
	records, err := c.next.Records(ctx, span)
	return records, c.note(ctx, "read records", err)
}

type blobs struct {
	next store.Blobs
	watcher
}

func (b blobs) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	return b.note(ctx, "put a blob", b.next.Put(ctx, key, content))
}

func (b blobs) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	content, err := b.next.Open(ctx, key)
	return content, b.note(ctx, "open a blob", err)
}

func (b blobs) List(ctx context.Context, prefix, after string, limit int) ([]string, error) {
	keys, err := b.next.List(ctx, prefix, after, limit)
	return keys, b.note(ctx, "list blobs", err)
}

func (b blobs) Delete(ctx context.Context, key string) error {
	return b.note(ctx, "delete a blob", b.next.Delete(ctx, key))
}

type marks struct {
	next store.Marks
	watcher
}

func (m marks) ReadMarks(ctx context.Context, queries []store.MarkQuery) ([]store.MarkAnswer, error) {
	answers, err := m.next.ReadMarks(ctx, queries)
	return answers, m.note(ctx, "read marks", err)
}

func (m marks) ChangeMarks(ctx context.Context, changes []store.MarkChange) ([]int64, error) {
	generations, err := m.next.ChangeMarks(ctx, changes)
	return generations, m.note(ctx, "change marks", err)
}
