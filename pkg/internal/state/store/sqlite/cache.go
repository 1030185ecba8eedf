package sqlite

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// The cache holds at most cacheBytes, each document counted as its key and
// body plus entrySize.
const (
	cacheBytes = 4 << 20
	entrySize  = 320
)

// docCache remembers documents, and their absence, and is never stale: a read
// is kept only if no write of its key overlapped it.
type docCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[store.Key, *entry]
	bytes   int
	writing store.Key
}

// entry is placed before its read starts, so that a write can remove it.
type entry struct {
	doc   store.Doc
	ready bool
	bytes int
}

func newDocCache() *docCache {
	c := &docCache{}
	// It fails only for a size below 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ store.Key, e *entry) { c.bytes -= e.bytes })
	return c
}

func (c *docCache) get(key store.Key, read func() (store.Doc, error)) (store.Doc, error) {
	c.mu.Lock()
	e, ok := c.entries.Get(key)
	if ok && e.ready {
		c.mu.Unlock()
		return e.doc, nil
	}
	if !ok && key != c.writing {
		e = &entry{}
		c.entries.Add(key, e)
		c.grow(e, entrySize+len(key.Partition)+len(key.Sort))
	}
	c.mu.Unlock()

	doc, err := read()
	if err != nil {
		return store.Doc{}, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if current, ok := c.entries.Peek(key); ok && current == e && !e.ready {
		e.doc, e.ready = doc, true
		c.grow(e, len(doc.Body))
	}
	return doc, nil
}

func (c *docCache) grow(e *entry, bytes int) {
	e.bytes += bytes
	c.bytes += bytes
	for c.bytes > cacheBytes {
		c.entries.RemoveOldest()
	}
}

// exclude keeps key out of the cache until done is called. Only the holder of
// the writer calls it, so there is one such key at a time.
func (c *docCache) exclude(key store.Key) (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = key
	c.entries.Remove(key)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.writing = store.Key{}
	}
}

func (c *docCache) purge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}
