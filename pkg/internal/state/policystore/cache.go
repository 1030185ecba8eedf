package policystore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	// cachedBytes bounds the compiled policies. None counts as less than leastBytes,
	// which bounds their number too.
	cachedBytes = 2 * policy.MaxSize
	leastBytes  = 16 << 10
	// idleTime is how long a policy goes unused before it is the first to make room.
	idleTime = 10 * time.Minute
	// compilers is how many policies are compiled at once, each of another tenant.
	compilers = 2
	readTime  = 10 * time.Second
)

// ErrBusy says that a policy's turn to be compiled did not come in time. The store is not at fault.
var ErrBusy = errors.New("too many policies are waiting to be compiled")

// cache holds compiled policies. The tenant that holds most makes room for the others.
type cache struct {
	reading   singleflight.Group
	compiling chan struct{}

	mu       sync.Mutex
	policies map[name]*compiled
	bytes    int
	// held is the bytes of each tenant.
	held map[string]int
	// loading holds, for a tenant whose policy is being loaded, what is closed at the end.
	loading map[string]chan struct{}
}

type compiled struct {
	policy *policy.Policy
	size   int
	used   time.Time
}

func newCache() *cache {
	return &cache{
		compiling: make(chan struct{}, compilers),
		policies:  map[name]*compiled{}, held: map[string]int{}, loading: map[string]chan struct{}{},
	}
}

// Compiled returns the policy with this hash. It reads the blob only the first
// time, and once for all who wait.
func (s *Store) Compiled(ctx context.Context, tenant, hash string) (*policy.Policy, error) {
	n := name{tenant, hash}
	if known := s.cache.get(n); known != nil {
		return known, nil
	}
	loaded, err, _ := s.cache.reading.Do(n.key(), func() (any, error) { return s.load(ctx, n) })
	if p, ok := loaded.(*policy.Policy); ok && err == nil {
		return p, nil
	}
	return nil, err
}

func (s *Store) load(ctx context.Context, n name) (*policy.Policy, error) {
	// Others wait for this read, so it outlives a caller that goes away.
	ctx = context.WithoutCancel(ctx)
	waiting, stop := context.WithTimeout(ctx, readTime)
	defer stop()
	if !s.cache.beginLoad(waiting, n.tenant) {
		return nil, ErrBusy
	}
	defer s.cache.endLoad(n.tenant)

	reading, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	content, err := s.Read(reading, n.tenant, n.hash)
	if err != nil {
		return nil, err
	}
	select {
	case s.cache.compiling <- struct{}{}:
		defer func() { <-s.cache.compiling }()
	case <-reading.Done():
		return nil, ErrBusy
	}
	p, err := policy.Compile(content)
	if err != nil {
		return nil, fmt.Errorf("compiling policy %s: %w", n.hash, err)
	}
	s.cache.add(n, p)
	return p, nil
}

// beginLoad waits until no other policy of the tenant is being loaded, or ctx ends.
func (c *cache) beginLoad(ctx context.Context, tenant string) bool {
	for {
		c.mu.Lock()
		other := c.loading[tenant]
		if other == nil {
			c.loading[tenant] = make(chan struct{})
		}
		c.mu.Unlock()
		if other == nil {
			return true
		}
		select {
		case <-other:
		case <-ctx.Done():
			return false
		}
	}
}

func (c *cache) endLoad(tenant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.loading[tenant])
	delete(c.loading, tenant)
}

func (c *cache) get(n name) *policy.Policy {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.policies[n]
	if known == nil {
		return nil
	}
	known.used = time.Now()
	return known.policy
}

func (c *cache) add(n name, p *policy.Policy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(n)
	added := &compiled{policy: p, size: max(p.Size(), leastBytes), used: time.Now()}
	c.policies[n], c.bytes, c.held[n.tenant] = added, c.bytes+added.size, c.held[n.tenant]+added.size
	for c.bytes > cachedBytes {
		c.remove(c.leastDeserving(added.used))
	}
}

// leastDeserving returns an idle policy, or else the one that was used least lately
// by the tenant that holds most. That may be the one that has just been added.
func (c *cache) leastDeserving(now time.Time) (worst name) {
	for n, p := range c.policies {
		if now.Sub(p.used) > idleTime {
			return n
		}
		other, more := c.policies[worst], c.held[n.tenant]-c.held[worst.tenant]
		if other == nil || more > 0 || more == 0 && p.used.Before(other.used) {
			worst = n
		}
	}
	return worst
}

func (c *cache) remove(n name) {
	gone := c.policies[n]
	if gone == nil {
		return
	}
	delete(c.policies, n)
	c.bytes, c.held[n.tenant] = c.bytes-gone.size, c.held[n.tenant]-gone.size
	if c.held[n.tenant] == 0 {
		delete(c.held, n.tenant)
	}
}
