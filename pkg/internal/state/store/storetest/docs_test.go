package storetest_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func key(sort string) store.Key { return store.Key{Partition: "t#config", Sort: sort} }

func (s *subject) put(t *testing.T, doc store.Doc) store.Doc {
	t.Helper()
	var err error
	doc.Rev, err = s.Docs.Put(t.Context(), doc)
	ok(t, err)
	return doc
}

func (s *subject) get(t *testing.T, keys ...store.Key) []store.Doc {
	t.Helper()
	docs, err := s.Docs.Get(t.Context(), keys...)
	ok(t, err)
	return docs
}

func (s *subject) list(t *testing.T, page store.Listing) []string {
	t.Helper()
	page.Partition = key("").Partition
	docs, err := s.Docs.List(t.Context(), page)
	ok(t, err)
	var sorts []string
	for _, doc := range docs {
		sorts = append(sorts, doc.Key.Sort)
	}
	return sorts
}

func (s *subject) refuses(t *testing.T, k store.Key, rev store.Rev) {
	t.Helper()
	if _, err := s.Docs.Put(t.Context(), store.Doc{Key: k, Rev: rev, Body: []byte("lost")}); !errors.Is(err, store.ErrConflict) {
		t.Errorf("Put at revision %d: %v, want a conflict", rev, err)
	}
	if err := s.Docs.Delete(t.Context(), k, rev); !errors.Is(err, store.ErrConflict) {
		t.Errorf("Delete at revision %d: %v, want a conflict", rev, err)
	}
}

func TestDocumentChangesOnlyAtItsRevision(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		k := key("a")
		same(t, "before", s.get(t, k), []store.Doc{{Key: k}})
		s.refuses(t, k, 7)
		ok(t, s.Docs.Delete(t.Context(), k, store.Absent))

		first := s.put(t, store.Doc{Key: k, Body: []byte{0, 0xff, 'x'}})
		s.refuses(t, k, store.Absent)
		same(t, "created", s.get(t, k), []store.Doc{first})

		second := s.put(t, store.Doc{Key: k, Rev: first.Rev})
		s.refuses(t, k, first.Rev)
		same(t, "emptied", s.get(t, k), []store.Doc{second})

		ok(t, s.Docs.Delete(t.Context(), k, second.Rev))
		s.refuses(t, k, second.Rev)
		same(t, "deleted", s.get(t, k), []store.Doc{{Key: k}})

		s.put(t, store.Doc{Key: k, Body: first.Body})
		s.refuses(t, k, first.Rev)
	})
}

func TestExpiredDocumentIsAbsent(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		doc := s.put(t, store.Doc{Key: key("a"), Body: []byte("x"), Expires: s.now().Add(time.Minute)})
		s.seconds.Add(59)
		same(t, "a second before", s.get(t, doc.Key), []store.Doc{doc})
		doc = s.put(t, doc)
		same(t, "rewritten", s.get(t, doc.Key), []store.Doc{doc})

		s.seconds.Add(1)
		same(t, "at its second", s.get(t, doc.Key), []store.Doc{{Key: doc.Key}})
		same(t, "listed", s.list(t, store.Listing{Limit: 5}), nil)
		s.refuses(t, doc.Key, doc.Rev)

		again := s.put(t, store.Doc{Key: doc.Key, Body: []byte("y")})
		s.seconds.Add(1e6)
		same(t, "made again without expiry", s.get(t, doc.Key), []store.Doc{again})
	})
}

func TestGetKeepsTheOrderOfManyAndRepeatedKeys(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		var keys []store.Key
		var want []store.Doc
		for i := range 230 {
			doc := store.Doc{Key: key(strconv.Itoa(i))}
			if i%25 == 0 {
				doc = s.put(t, store.Doc{Key: doc.Key, Body: []byte(doc.Key.Sort)})
			}
			keys, want = append(keys, doc.Key, doc.Key), append(want, doc, doc)
		}
		same(t, "documents", s.get(t, keys...), want)
		same(t, "no keys", s.get(t), nil)
	})
}

func TestListAgreesWithASortedSlice(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		all := []string{"A", "a", "a%", "a/", "a/1", "a/10", "a/2", "a/é", "a/😀", "a0", "a_", "b"}
		for _, sort := range all {
			s.put(t, store.Doc{Key: key(sort)})
		}
		s.put(t, store.Doc{Key: store.Key{Partition: "t#config2", Sort: "a/3"}})
		for i := range 12 {
			s.put(t, store.Doc{Key: key(fmt.Sprint("a/1.", i)), Expires: s.now()})
		}
		for _, prefix := range []string{"", "a/", "a%", "c"} {
			for _, after := range []string{"", "0", "a/", "a/1", "a/15", "z"} {
				for _, page := range []store.Listing{{Limit: 1}, {Limit: 99}, {Limit: 3, Reverse: true}} {
					page.Prefix, page.After = prefix, after
					same(t, fmt.Sprintf("%+v", page), s.list(t, page), expectedPage(all, page))
				}
			}
		}
	})
}

func expectedPage(all []string, page store.Listing) []string {
	want := slices.DeleteFunc(slices.Clone(all), func(sort string) bool {
		behind := page.After == "" || page.Reverse && sort < page.After || !page.Reverse && sort > page.After
		return !behind || !strings.HasPrefix(sort, page.Prefix)
	})
	if page.Reverse {
		slices.Reverse(want)
	}
	return want[:min(len(want), page.Limit)]
}

func TestLargestDocumentsFillAPage(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		body := bytes.Repeat([]byte("x"), store.MaxBody)
		want := []string{"a", "b", "c", strings.Repeat("d", 512)}
		for _, sort := range want {
			s.put(t, store.Doc{Key: key(sort), Body: body})
		}
		same(t, "a page above a megabyte", s.list(t, store.Listing{Limit: 10}), want)
		if _, err := s.Docs.Put(t.Context(), store.Doc{Key: key("e"), Body: append(body, 'x')}); !errors.Is(err, store.ErrTooLarge) {
			t.Errorf("one byte more: %v, want ErrTooLarge", err)
		}
	})
}

func TestBadKeysAndLimitsAreRefused(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		for _, k := range []store.Key{{Sort: "a"}, key(""), key("\xff"), key(strings.Repeat("x", 513))} {
			_, getErr := s.Docs.Get(t.Context(), k)
			_, putErr := s.Docs.Put(t.Context(), store.Doc{Key: k})
			if getErr == nil || putErr == nil || s.Docs.Delete(t.Context(), k, store.Absent) == nil {
				t.Errorf("key %.20q was accepted", k)
			}
		}
		_, docsErr := s.Docs.List(t.Context(), store.Listing{Partition: "p", Limit: -1})
		_, recordsErr := s.Calls.Records(t.Context(), store.Span{Tenant: "t"})
		_, blobsErr := s.Blobs.List(t.Context(), "", "", 0)
		if docsErr == nil || recordsErr == nil || blobsErr == nil {
			t.Errorf("limits below 1: %v, %v, %v; want three errors", docsErr, recordsErr, blobsErr)
		}
	})
}

func TestConcurrentWritersLoseNoUpdateAndReadNoStaleOne(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		const writers, each = 5, 8
		var running sync.WaitGroup
		for range writers {
			running.Go(func() {
				for done, written := 0, 0; done < each; {
					docs, err := s.Docs.Get(t.Context(), key("n"))
					if err != nil || len(docs[0].Body) < written {
						t.Errorf("after writing %d bytes, read %v, %v", written, docs, err)
						return
					}
					docs[0].Body = append(slices.Clone(docs[0].Body), 'x')
					if _, err := s.Docs.Put(t.Context(), docs[0]); err == nil {
						done, written = done+1, len(docs[0].Body)
					} else if !errors.Is(err, store.ErrConflict) {
						t.Error(err)
						return
					}
				}
			})
		}
		running.Wait()
		same(t, "updates", len(s.get(t, key("n"))[0].Body), writers*each)
	})
}
