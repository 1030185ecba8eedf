package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

func key() store.Key { return store.Key{Partition: "p", Sort: "count"} }

func increment(it *store.Item[int]) error { it.Value++; return nil }

// withCount returns a store in which the count is 1.
func withCount(t *testing.T) store.Docs {
	t.Helper()
	docs := storetest.Local(t, time.Now).Docs
	if _, err := store.Update(t.Context(), docs, key(), increment); err != nil {
		t.Fatal(err)
	}
	return docs
}

// contended has another writer raise the count after each of the first reads.
type contended struct {
	store.Docs
	reads int
}

func (c *contended) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	docs, err := c.Docs.Get(ctx, keys...)
	c.reads--
	if err == nil && c.reads >= 0 {
		_, err = store.Update(ctx, c.Docs, key(), increment)
	}
	return docs, err
}

func TestAnUpdateLosesNoOtherWrite(t *testing.T) {
	if it, err := store.Update(t.Context(), &contended{withCount(t), 2}, key(), increment); err != nil || it.Value != 4 {
		t.Errorf("got %+v, %v", it, err)
	}
}

func TestARemovalOutlastsOtherWriters(t *testing.T) {
	docs := withCount(t)
	// The second finds nothing to remove.
	for _, otherWrites := range []int{2, 0} {
		err := store.Remove(t.Context(), &contended{docs, otherWrites}, key())
		if it, loadErr := store.Load[int](t.Context(), docs, key()); err != nil || loadErr != nil || it.Exists() {
			t.Fatalf("left %+v, %v, %v", it, err, loadErr)
		}
	}
}

func TestAChangeThatDeclinesWritesNothing(t *testing.T) {
	docs, refusal := withCount(t), errors.New("refused")
	for returned, want := range map[error]error{store.ErrUnchanged: nil, refusal: refusal} {
		_, err := store.Update(t.Context(), docs, key(), func(it *store.Item[int]) error { it.Value = 9; return returned })
		if it, _ := store.Load[int](t.Context(), docs, key()); !errors.Is(err, want) || it.Value != 1 {
			t.Errorf("after %q: %v, and the count is %d", returned, err, it.Value)
		}
	}
}

// failingWrites holds a count that every write fails to change.
type failingWrites struct {
	store.Docs
	err    error
	writes int
}

func (*failingWrites) Get(context.Context, ...store.Key) ([]store.Doc, error) {
	return []store.Doc{{Key: key(), Rev: 1, Body: []byte("1")}}, nil
}

func (f *failingWrites) Put(context.Context, store.Doc) (store.Rev, error) {
	f.writes++
	return store.Absent, f.err
}

func (f *failingWrites) Delete(context.Context, store.Key, store.Rev) error {
	f.writes++
	return f.err
}

// After any failure but a conflict the write may have been applied.
func TestOnlyAConflictIsTriedAgainAndNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for failure, want := range map[error]int{store.ErrConflict: 40, errors.New("no answer"): 1} {
			updated, removed := &failingWrites{err: failure}, &failingWrites{err: failure}
			_, updateErr := store.Update(t.Context(), updated, key(), increment)
			removeErr := store.Remove(t.Context(), removed, key())
			if !errors.Is(updateErr, failure) || !errors.Is(removeErr, failure) || updated.writes != want || removed.writes != want {
				t.Errorf("%d updates, %v; %d removals, %v; want %d of each", updated.writes, updateErr, removed.writes, removeErr, want)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := store.Update(ctx, &failingWrites{err: store.ErrConflict}, key(), increment); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("past its deadline: %v", err)
		}
	})
}

func TestADocumentThatCannotBeDecodedIsNamedAndLeftAlone(t *testing.T) {
	docs := withCount(t)
	_, listErr := store.List[string](t.Context(), docs, store.Listing{Partition: "p", Limit: 10})
	_, updateErr := store.Update(t.Context(), docs, key(), func(*store.Item[string]) error { return nil })
	for _, err := range []error{listErr, updateErr} {
		if err == nil || !strings.Contains(err.Error(), "document count in p") {
			t.Errorf("got %v", err)
		}
	}
	if it, err := store.Load[int](t.Context(), docs, key()); err != nil || it.Value != 1 {
		t.Errorf("the document became %+v, %v", it, err)
	}
}
