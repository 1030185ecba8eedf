package policystore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	// The cache is bounded in policies, and in the bytes they were compiled from.
	cachedPolicies = 1024
	cachedBytes    = 8 << 20
	readTime       = 10 * time.Second
)

// cache holds the compiled policies that were used last.
type cache struct {
	reading singleflight.Group

	mu       sync.Mutex
	policies *simplelru.LRU[name, compiled]
	bytes    int
}

type compiled struct {
	policy *policy.Policy
	size   int
}

func newCache() *cache {
	c := new(cache)
	c.policies, _ = simplelru.NewLRU(cachedPolicies, func(_ name, gone compiled) { c.bytes -= gone.size }) // It fails only for a size below 1.
	return c
}

// Compiled returns the policy with this hash. It reads the blob only the first
// time, and once for all who wait.
func (s *Store) Compiled(ctx context.Context, tenant, hash string) (*policy.Policy, error) {
	n := name{tenant, hash}
	s.cache.mu.Lock()
	known, ok := s.cache.policies.Get(n)
	s.cache.mu.Unlock()
	if ok {
		return known.policy, nil
	}
	loaded, err, _ := s.cache.reading.Do(n.key(), func() (any, error) { return s.load(ctx, n) })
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
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.policies.Remove(n)
	s.cache.policies.Add(n, compiled{policy: p, size: len(content)})
	s.cache.bytes += len(content)
	for s.cache.bytes > cachedBytes && s.cache.policies.Len() > 1 {
		s.cache.policies.RemoveOldest()
	}
	return p, nil
}
