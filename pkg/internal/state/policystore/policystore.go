// Package policystore keeps policies as blobs named by their content, and the
// compiled ones in a bounded cache. Content is checked against its name when it
// is read, so a blob that was altered is an error and never another policy.
package policystore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	// maxBlob is far above any policy that can be pushed.
	maxBlob = 16 << 20
	// The cache is bounded in policies, and in the bytes they were compiled from.
	cachedPolicies = 1024
	cachedBytes    = 8 << 20
	readTime       = 10 * time.Second
)

// Store reads and writes one deployment's policies.
type Store struct {
	blobs   store.Blobs
	reading singleflight.Group

	mu    sync.Mutex
	cache *simplelru.LRU[name, compiled]
	bytes int
}

type name struct{ tenant, hash string }

func (n name) key() string { return n.tenant + "/policies/" + n.hash }

type compiled struct {
	policy *policy.Policy
	size   int
}

// New returns a store over blobs.
func New(blobs store.Blobs) *Store {
	s := &Store{blobs: blobs}
	s.cache, _ = simplelru.NewLRU(cachedPolicies, func(_ name, c compiled) { s.bytes -= c.size }) // It fails only for a size below 1.
	return s
}

// Hash returns the name of content.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Put stores a policy's JSON or its author's text, and returns its hash.
func (s *Store) Put(ctx context.Context, tenant string, content []byte) (string, error) {
	hash := Hash(content)
	if err := s.blobs.Put(ctx, name{tenant, hash}.key(), bytes.NewReader(content)); err != nil {
		return "", fmt.Errorf("storing a policy: %w", err)
	}
	return hash, nil
}

// Read returns what Put stored.
func (s *Store) Read(ctx context.Context, tenant, hash string) ([]byte, error) {
	blob, err := s.blobs.Open(ctx, name{tenant, hash}.key())
	if err != nil {
		return nil, fmt.Errorf("reading policy %s: %w", hash, err)
	}
	defer blob.Close()
	content, err := io.ReadAll(io.LimitReader(blob, maxBlob))
	if err != nil {
		return nil, fmt.Errorf("reading policy %s: %w", hash, err)
	}
	if Hash(content) != hash {
		return nil, fmt.Errorf("policy %s was altered in storage", hash)
	}
	return content, nil
}

// Compiled returns the policy with this hash. It reads the blob only the first
// time, and once for all who wait.
func (s *Store) Compiled(ctx context.Context, tenant, hash string) (*policy.Policy, error) {
	n := name{tenant, hash}
	s.mu.Lock()
	known, ok := s.cache.Get(n)
	s.mu.Unlock()
	if ok {
		return known.policy, nil
	}
	loaded, err, _ := s.reading.Do(n.key(), func() (any, error) { return s.load(ctx, n) })
	if p, ok := loaded.(*policy.Policy); ok && err == nil {
		return p, nil
	}
	return nil, err
}

func (s *Store) load(ctx context.Context, n name) (*policy.Policy, error) {
	// Others wait for this read, so it outlives a caller that goes away.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTime)
	defer cancel()
	content, err := s.Read(ctx, n.tenant, n.hash)
	if err != nil {
		return nil, err
	}
	p, err := policy.Compile(content)
	if err != nil {
		return nil, fmt.Errorf("compiling policy %s: %w", n.hash, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache.Remove(n)
	s.cache.Add(n, compiled{policy: p, size: len(content)})
	s.bytes += len(content)
	for s.bytes > cachedBytes && s.cache.Len() > 1 {
		s.cache.RemoveOldest()
	}
	return p, nil
}
