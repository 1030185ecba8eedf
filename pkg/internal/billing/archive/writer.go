package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Part is one blob of a period's records. First and Last are ids.
type Part struct {
	Key     string `json:"key"`
	Records int    `json:"records"`
	First   string `json:"first"`
	Last    string `json:"last"`
}

// Writer writes a period's records, and holds one compressed part at a time.
type Writer struct {
	archive Archive
	prefix  string
	parts   []Part

	open    Part
	content bytes.Buffer
	zipped  *gzip.Writer
}

// NewWriter begins the period of a tenant that starts at from.
func (a Archive) NewWriter(tenant string, from time.Time) *Writer {
	w := &Writer{archive: a, prefix: blobPrefix(tenant, "archive", from)}
	w.zipped = gzip.NewWriter(&w.content)
	return w
}

// Add appends a record. They must come in the order of their ids.
func (w *Writer) Add(ctx context.Context, record store.Record) error {
	if w.open.Records == 0 {
		w.open.First = record.ID
	}
	w.open.Records++
	w.open.Last = record.ID
	// Writes to memory do not fail.
	_, _ = w.zipped.Write(record.Body)
	_, _ = w.zipped.Write([]byte{'\n'})
	if w.open.Records == partRecords {
		return w.flush(ctx)
	}
	return nil
}

// Finish stores what is left, and returns all the period's parts in order.
func (w *Writer) Finish(ctx context.Context) ([]Part, error) {
	if err := w.flush(ctx); err != nil {
		return nil, err
	}
	return w.parts, nil
}

func (w *Writer) flush(ctx context.Context) (err error) {
	if w.open.Records == 0 {
		return nil
	}
	if err := w.zipped.Close(); err != nil {
		return err
	}
	prefix := fmt.Sprintf("%s%04d-", w.prefix, len(w.parts)+1)
	if w.open.Key, err = w.archive.putBlob(ctx, prefix, w.content.Bytes(), partSuffix); err != nil {
		return err
	}
	w.parts, w.open = append(w.parts, w.open), Part{}
	w.content.Reset()
	w.zipped.Reset(&w.content)
	return nil
}
