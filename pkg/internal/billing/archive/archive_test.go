package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"
)

var period = time.Date(2100, 1, 31, 23, 5, 0, 0, time.UTC)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newArchive(t *testing.T) Archive {
	t.Parallel()
	return Archive{Blobs: storetest.Local(t, time.Now).Blobs}
}

func id(n int) string { return fmt.Sprintf("%06d", n) }

// write archives the records numbered 1 to count.
func write(t *testing.T, a Archive, count int) []Part {
	t.Helper()
	w := a.NewWriter("acme", period)
	for n := 1; n <= count; n++ {
		ok(t, w.Add(t.Context(), store.Record{ID: id(n), Body: []byte(`{"id":"` + id(n) + `"}`)}))
	}
	parts, err := w.Finish(t.Context())
	ok(t, err)
	return parts
}

func content(t *testing.T, a Archive, key string) []byte {
	t.Helper()
	blob, err := a.Blobs.Open(t.Context(), key)
	ok(t, err)
	defer blob.Close()
	all, err := io.ReadAll(blob)
	ok(t, err)
	return all
}

func TestBlobsArePlainFilesNamedAfterTheirContent(t *testing.T) {
	a := newArchive(t)
	if parts := write(t, a, 0); len(parts) != 0 {
		t.Errorf("no records make the parts %+v", parts)
	}
	parts := write(t, a, 2)
	zipped := content(t, a, parts[0].Key)
	want := []Part{{Key: fmt.Sprintf("acme/archive/date=2100-01-31/2305-0001-%x.jsonl.gz", sha256.Sum256(zipped)), Records: 2, First: id(1), Last: id(2)}}
	if diff := cmp.Diff(want, parts) + cmp.Diff(want, write(t, a, 2)); diff != "" {
		t.Error(diff)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	ok(t, err)
	if lines, err := io.ReadAll(unzipped); err != nil || string(lines) != "{\"id\":\"000001\"}\n{\"id\":\"000002\"}\n" {
		t.Errorf("the part holds %q, %v", lines, err)
	}

	key, err := a.PutManifest(t.Context(), "acme", period, []byte("{}"))
	ok(t, err)
	manifest, err := a.Manifest(t.Context(), key)
	if err != nil || string(manifest) != "{}" || key != fmt.Sprintf("acme/periods/date=2100-01-31/2305-%x.json", sha256.Sum256(manifest)) {
		t.Errorf("the manifest %s is %q, %v", key, manifest, err)
	}
}

func TestALargePeriodIsSplitAndSelectedAcrossItsParts(t *testing.T) {
	a := newArchive(t)
	const edge = partRecords
	parts := write(t, a, edge+3)
	if len(parts) != 2 || parts[0].Last != id(edge) || parts[1].Records != 3 {
		t.Fatalf("the parts are %+v", parts)
	}
	check := func(span store.Span, want ...string) {
		t.Helper()
		records, err := a.Select(t.Context(), parts, span)
		ok(t, err)
		var got []string
		for _, record := range records {
			got = append(got, record.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v selects %v, want %v", span, got, want)
		}
	}
	check(store.Span{After: id(edge - 2), Before: id(edge + 9), Limit: 3}, id(edge-1), id(edge), id(edge+1))
	check(store.Span{Before: id(edge + 2), Limit: 3, Reverse: true}, id(edge+1), id(edge), id(edge-1))

	// These need only the second part.
	ok(t, a.Blobs.Delete(t.Context(), parts[0].Key))
	check(store.Span{After: id(edge), Before: id(edge + 3), Limit: 9}, id(edge+1), id(edge+2))
	check(store.Span{Before: id(edge + 9), Limit: 2, Reverse: true}, id(edge+3), id(edge+2))
}

// brokenDownloads fails each blob after its first bytes.
type brokenDownloads struct{ store.Blobs }

func (b brokenDownloads) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	blob, err := b.Blobs.Open(ctx, key)
	return struct {
		io.Reader
		io.Closer
	}{iotest.TimeoutReader(iotest.OneByteReader(blob)), blob}, err
}

func TestAChangedAMissingAndAnUnreadableBlobAreToldApart(t *testing.T) {
	a, ctx := newArchive(t), t.Context()
	manifest, err := a.PutManifest(ctx, "acme", period, []byte(`{"format":1}`))
	ok(t, err)
	part := write(t, a, 2)[0].Key
	// Each replacement is itself well formed.
	for key, replacement := range map[string][]byte{manifest: []byte(`{"format":2}`), part: content(t, a, write(t, a, 1)[0].Key)} {
		fails := func(from Archive, want error) {
			t.Helper()
			_, err := from.SelectPart(ctx, key, store.Span{Before: id(9), Limit: 1})
			if key == manifest {
				_, err = from.Manifest(ctx, key)
			}
			if !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", key, err, want)
			}
		}
		fails(Archive{Blobs: brokenDownloads{a.Blobs}}, iotest.ErrTimeout)
		ok(t, a.Blobs.Delete(ctx, key))
		fails(a, store.ErrNotFound)
		for _, changed := range [][]byte{replacement, replacement[:5]} {
			ok(t, a.Blobs.Put(ctx, key, bytes.NewReader(changed)))
			fails(a, ErrAltered)
			ok(t, a.Blobs.Delete(ctx, key))
		}
	}
}
