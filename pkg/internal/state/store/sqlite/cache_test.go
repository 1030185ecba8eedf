package sqlite

import (
	"strconv"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// revOf reads through the cache from a database that holds rev, and runs
// during in the middle of that read.
func revOf(t *testing.T, c *docCache, key store.Key, rev store.Rev, during func()) store.Rev {
	t.Helper()
	doc, err := c.get(key, func() (store.Doc, error) {
		during()
		return store.Doc{Key: key, Rev: rev, Body: make([]byte, 1000)}, nil
	})
	ok(t, err)
	return doc.Rev
}

func TestCacheKeepsNoReadThatAWriteOverlapped(t *testing.T) {
	key, nothing := store.Key{Partition: "p", Sort: "a"}, func() {}
	for name, overlap := range map[string]func(*docCache){
		"write inside the read":  func(c *docCache) { revOf(t, c, key, 1, func() { c.exclude(key)() }) },
		"write ends in the read": func(c *docCache) { revOf(t, c, key, 1, c.exclude(key)) },
		"read inside the write": func(c *docCache) {
			defer c.exclude(key)()
			revOf(t, c, key, 1, nothing)
		},
		"a later read ends first": func(c *docCache) {
			revOf(t, c, key, 1, func() {
				c.exclude(key)()
				revOf(t, c, key, 2, nothing)
			})
		},
	} {
		c := newDocCache()
		overlap(c)
		if rev := revOf(t, c, key, 2, nothing); rev != 2 {
			t.Errorf("%s: read revision %d after 2 was written", name, rev)
		}
	}
}

func TestCacheRemembersAbsenceAndStaysBounded(t *testing.T) {
	c := newDocCache()
	for i := range 10_000 {
		key := store.Key{Partition: "p", Sort: strconv.Itoa(i)}
		revOf(t, c, key, store.Absent, func() {})
		revOf(t, c, key, store.Absent, func() { t.Fatal("read twice") })
	}
	if held := c.entries.Len() * 1000; held > cacheBytes || held < cacheBytes/2 {
		t.Errorf("the cache holds %d bytes of bodies", held)
	}
}
