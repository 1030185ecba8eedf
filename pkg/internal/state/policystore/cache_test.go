package policystore

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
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

// heavy returns a policy of a few hundred bytes that takes about 10 MiB compiled.
func heavy(n int) string {
	return `{"version":"1","default":"deny","tools":{"t` + strconv.Itoa(n) + `":{"deny_if":[{"conditions":[{"path":"args.a","op":"regex","value":"(?:` +
		strings.Repeat("ab", 130) + `){1000}"}]}]}}}`
}

// user returns a function that uses a tenant's policy, and reports whether it had to be read.
func user(t *testing.T) (*Store, func(tenant, content string) bool) {
	s, blobs := newCounted(t)
	return s, func(tenant, content string) bool {
		t.Helper()
		hash, err := s.Put(t.Context(), tenant, []byte(content))
		before := blobs.reads
		if err == nil {
			_, err = s.Compiled(t.Context(), tenant, hash)
		}
		if err != nil || s.cache.bytes > cachedBytes {
			t.Fatalf("the cache holds %d bytes, %v", s.cache.bytes, err)
		}
		return blobs.reads > before
	}
}

func TestTheTenantThatHoldsMostGivesUpItsOldest(t *testing.T) {
	_, read := user(t)
	read("quiet", shadowPolicy)
	read("quiet", heavy(0))
	for n := range 6 {
		read("noisy", heavy(n))
	}
	if read("quiet", shadowPolicy) || read("quiet", heavy(0)) || read("noisy", heavy(5)) {
		t.Error("a policy of the quiet tenant, or the newest of the noisy one, was given up")
	}
	if !read("noisy", heavy(0)) {
		t.Error("eight policies, seven of them of 10 MiB, were all kept")
	}
}

func TestAnIdlePolicyIsTheFirstToMakeRoom(t *testing.T) {
	s, read := user(t)
	read("gone", heavy(0))
	s.cache.policies[name{"gone", Hash([]byte(heavy(0)))}].used = time.Now().Add(-idleTime - time.Second)
	for n := range 4 {
		read("busy", heavy(n))
	}
	if read("busy", heavy(0)) || len(s.cache.held) != 1 {
		t.Errorf("the cache holds %v", s.cache.held)
	}
}

// heldBlobs holds each read of the tenant "slow" until release is closed.
type heldBlobs struct {
	store.Blobs
	release chan struct{}
	held    atomic.Int32
}

func (h *heldBlobs) Open(_ context.Context, key string) (io.ReadCloser, error) {
	if strings.HasPrefix(key, "slow/") {
		h.held.Add(1)
		<-h.release
	}
	return io.NopCloser(strings.NewReader(shadowPolicy)), nil
}

func TestATenantLoadsOnePolicyAtATimeAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blobs := &heldBlobs{release: make(chan struct{})}
		s, results := New(blobs), make(chan error, 5)
		for n := range cap(results) {
			go func() {
				_, err := s.Compiled(t.Context(), "slow", strconv.Itoa(n))
				results <- err
			}()
		}
		synctest.Wait()
		if _, err := s.Compiled(t.Context(), "other", Hash([]byte(shadowPolicy))); err != nil || blobs.held.Load() != 1 {
			t.Errorf("%d are being loaded, and another tenant got %v", blobs.held.Load(), err)
		}
		for range cap(results) - 1 {
			if err := <-results; !errors.Is(err, ErrBusy) {
				t.Errorf("a wait ended with %v", err)
			}
		}
		close(blobs.release)
	})
}

func TestAWaitForACompilerEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(new(heldBlobs))
		for range compilers {
			s.cache.compiling <- struct{}{}
		}
		if _, err := s.Compiled(t.Context(), "t", Hash([]byte(shadowPolicy))); !errors.Is(err, ErrBusy) {
			t.Errorf("got %v", err)
		}
	})
}
