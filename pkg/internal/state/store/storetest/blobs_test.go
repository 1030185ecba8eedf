package storetest_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func (s *subject) read(t *testing.T, key string) string {
	t.Helper()
	blob, err := s.Blobs.Open(t.Context(), key)
	ok(t, err)
	defer blob.Close()
	content, err := io.ReadAll(blob)
	ok(t, err)
	return string(content)
}

func (s *subject) lacks(t *testing.T, key string) {
	t.Helper()
	if _, err := s.Blobs.Open(t.Context(), key); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("opening %s: %v, want ErrNotFound", key, err)
	}
}

func TestWritingABlobAgainMendsIt(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		const key = "t/archive/date=2100-01-01/a_b.jsonl.gz"
		content := strings.Repeat("\x00\xff\r\n", 100_000)
		s.lacks(t, key)
		for _, before := range []string{content, "", content[1:], content + "x", content[:9] + "x" + content[10:]} {
			ok(t, s.Blobs.Put(t.Context(), key, strings.NewReader(before)))
			ok(t, s.Blobs.Put(t.Context(), key, strings.NewReader(content)))
			same(t, "content is the last", s.read(t, key) == content, true)
			ok(t, s.Blobs.Delete(t.Context(), key))
		}
		ok(t, s.Blobs.Put(t.Context(), key, strings.NewReader(content)))
		s.lacks(t, "t/archive")

		ok(t, s.Blobs.Delete(t.Context(), key))
		ok(t, s.Blobs.Delete(t.Context(), key))
		s.lacks(t, key)
		ok(t, s.Blobs.Put(t.Context(), key, strings.NewReader("")))
		same(t, "empty blob", s.read(t, key), "")
	})
}

// brokenReader fails once its content has been read.
type brokenReader struct{ io.ReadSeeker }

func (r brokenReader) Read(p []byte) (int, error) {
	n, err := r.ReadSeeker.Read(p)
	if err != nil {
		err = errors.New("the source broke")
	}
	return n, err
}

func TestBlobIsWholeOrAbsent(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		if s.Blobs.Put(t.Context(), "t/a", brokenReader{strings.NewReader("half")}) == nil {
			t.Error("a broken source was stored")
		}
		s.lacks(t, "t/a")
	})
}

func TestBlobsAreListedInByteOrder(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		all := []string{"t/a-b", "t/a.b", "t/a/1", "t/a/2/x", "t/a/3", "t/a0", "t/b/1", "t2/a"}
		for _, key := range all {
			ok(t, s.Blobs.Put(t.Context(), key, strings.NewReader(key)))
		}
		for _, prefix := range []string{"", "t/", "t/a", "t/a/", "t/a/2/x", "u"} {
			for _, after := range []string{"", "t/a.b", "t/a/2", "t/a/2/x", "z"} {
				for _, limit := range []int{2, 99} {
					page := store.Listing{Prefix: prefix, After: after, Limit: limit}
					got, err := s.Blobs.List(t.Context(), prefix, after, limit)
					ok(t, err)
					same(t, fmt.Sprintf("%+v", page), got, expectedPage(all, page))
				}
			}
		}
	})
}

func TestBlobKeysCannotNameOtherPlaces(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		for _, key := range []string{"", "/a", "a/", "a//b", "../a", "a/../b", "a/.b", `a\b`, "c:a", "a b", "a%2Fb", "é"} {
			_, openErr := s.Blobs.Open(t.Context(), key)
			if s.Blobs.Put(t.Context(), key, strings.NewReader("x")) == nil || s.Blobs.Delete(t.Context(), key) == nil ||
				openErr == nil || errors.Is(openErr, store.ErrNotFound) {
				t.Errorf("key %q was accepted", key)
			}
		}
	})
}
