package metrics_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// failures keeps what is reported, by operation.
type failures struct {
	metrics.Discard
	reported map[string]error
}

func (f failures) StoreFailure(_ context.Context, operation string, err error) {
	f.reported[operation] = err
}

// unreadableCounters fails the one operation that no argument makes fail.
type unreadableCounters struct{ store.Calls }

func (unreadableCounters) Used(context.Context, []store.Counter) ([]int64, error) {
	return nil, errors.New("down")
}

func watched(t *testing.T) (store.Backend, map[string]error) {
	t.Helper()
	sink := failures{reported: map[string]error{}}
	backend := storetest.Local(t, time.Now)
	backend.Calls = unreadableCounters{backend.Calls}
	return metrics.ReportFailures(backend, sink), sink.reported
}

func errorOf[T any](_ T, err error) error { return err }

// Each operation is given what no backend takes.
func TestEachFailureOfTheStoreIsReportedAndReturned(t *testing.T) {
	b, reported := watched(t)
	ctx := t.Context()
	returned := map[string]error{
		"get documents":     errorOf(b.Docs.Get(ctx, store.Key{})),
		"put a document":    errorOf(b.Docs.Put(ctx, store.Doc{})),
		"delete a document": b.Docs.Delete(ctx, store.Key{}, 1),
		"list documents":    errorOf(b.Docs.List(ctx, store.Listing{})),
		"admit":             errorOf(b.Calls.Admit(ctx, store.Record{}, []store.Charge{{Amount: -1}})),
		"settle":            b.Calls.Settle(ctx, store.Record{}, []store.Refund{{Amount: -1}}),
		"read counters":     errorOf(b.Calls.Used(ctx, nil)),
		"delete counters":   errorOf(b.Calls.Forget(ctx, "", "", 0)),
		"read records":      errorOf(b.Calls.Records(ctx, store.Span{})),
		"read marks":        errorOf(b.Marks.ReadMarks(ctx, []store.MarkQuery{{}})),
		"change marks":      errorOf(b.Marks.ChangeMarks(ctx, []store.MarkChange{{}})),
		"put a blob":        b.Blobs.Put(ctx, "", strings.NewReader("")),
		"open a blob":       errorOf(b.Blobs.Open(ctx, "")),
		"list blobs":        errorOf(b.Blobs.List(ctx, "", "", 0)),
		"delete a blob":     b.Blobs.Delete(ctx, ""),
	}
	if diff := cmp.Diff(returned, reported, cmp.Comparer(func(a, b error) bool { return errors.Is(a, b) || errors.Is(b, a) })); diff != "" {
		t.Errorf("(-returned +reported):\n%s", diff)
	}
	for operation, err := range returned {
		if !errors.Is(err, store.ErrFailed) {
			t.Errorf("%s: %v is not marked as the store's", operation, err)
		}
	}
}

func TestAStoresOrdinaryAnswersAreNoFailures(t *testing.T) {
	b, reported := watched(t)
	ctx, key := t.Context(), store.Key{Partition: "p", Sort: "s"}
	gone, cancel := context.WithCancel(ctx)
	cancel()
	for i, test := range []struct{ got, want error }{
		{errorOf(b.Docs.Put(ctx, store.Doc{Key: key, Body: []byte("1")})), nil},
		{errorOf(b.Docs.Put(ctx, store.Doc{Key: key, Body: []byte("2")})), store.ErrConflict},
		{errorOf(b.Docs.Put(ctx, store.Doc{Key: key, Body: make([]byte, store.MaxBody+1)})), store.ErrTooLarge},
		{errorOf(b.Blobs.Open(ctx, "t/none")), store.ErrNotFound},
		{errorOf(b.Docs.List(gone, store.Listing{Partition: "p", Limit: 1})), context.Canceled},
	} {
		if !errors.Is(test.got, test.want) || errors.Is(test.got, store.ErrFailed) {
			t.Errorf("answer %d is %v, want %v", i, test.got, test.want)
		}
	}
	if len(reported) > 0 {
		t.Errorf("reported %v", reported)
	}
}
