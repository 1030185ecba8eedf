package policystore

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

// countedBlobs counts the reads, and like S3 gives up when the context has ended.
type countedBlobs struct {
	store.Blobs
	reads int
}

func (c *countedBlobs) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	c.reads++
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return c.Blobs.Open(ctx, key)
}

func newCounted(t *testing.T) (*Store, *countedBlobs) {
	t.Helper()
	blobs := &countedBlobs{Blobs: storetest.Local(t, time.Now).Blobs}
	return New(blobs), blobs
}

func put(t *testing.T, s *Store, content string) string {
	t.Helper()
	hash, err := s.Put(t.Context(), "t", []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

const shadowPolicy = `{"version":"1","default":"deny","mode":"shadow"}`

func TestAPolicyIsReadOnceAndOnlyForItsTenant(t *testing.T) {
	s, blobs := newCounted(t)
	hash := put(t, s, shadowPolicy)
	// Others may be waiting for the read of a caller that has gone.
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, ctx := range []context.Context{gone, t.Context()} {
		if p, err := s.Compiled(ctx, "t", hash); err != nil || !p.Shadow() || blobs.reads != 1 {
			t.Errorf("got %v, %v after %d reads", p, err, blobs.reads)
		}
	}
	if p, err := s.Compiled(t.Context(), "other", hash); p != nil || !errors.Is(err, store.ErrNotFound) {
		t.Errorf("another tenant got %v, %v", p, err)
	}
}

func TestAFailureIsNotRemembered(t *testing.T) {
	s, _ := newCounted(t)
	if p, err := s.Compiled(t.Context(), "t", Hash([]byte(shadowPolicy))); p != nil || err == nil {
		t.Errorf("a missing policy is %v, %v", p, err)
	}
	if _, err := s.Compiled(t.Context(), "t", put(t, s, shadowPolicy)); err != nil {
		t.Error(err)
	}
}

func TestAnAuthorsTextIsKeptButIsNoPolicy(t *testing.T) {
	const text = "default: deny # as typed\r\n"
	s, _ := newCounted(t)
	hash := put(t, s, text)
	if got, err := s.Read(t.Context(), "t", hash); err != nil || string(got) != text {
		t.Errorf("read %q, %v", got, err)
	}
	if p, err := s.Compiled(t.Context(), "t", hash); p != nil || err == nil {
		t.Errorf("compiled to %v, %v", p, err)
	}
}

func TestTheCacheGivesUpTheOldestWhenItHoldsTooManyBytes(t *testing.T) {
	s, blobs := newCounted(t)
	large := shadowPolicy + strings.Repeat(" ", cachedBytes/2)
	first, second, small := put(t, s, large), put(t, s, large+" "), put(t, s, shadowPolicy)
	for i, step := range []struct {
		hash  string
		reads int
	}{{first, 1}, {small, 2}, {second, 3}, {small, 3}, {second, 3}, {first, 4}} {
		if _, err := s.Compiled(t.Context(), "t", step.hash); err != nil || blobs.reads != step.reads {
			t.Fatalf("step %d: %d reads, %v; want %d", i, blobs.reads, err, step.reads)
		}
	}
}
