package billing

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	partRecords    = 50_000
	partSuffix     = ".jsonl.gz"
	manifestSuffix = ".json"
	maxManifest    = 16 << 20
)

// errAltered reports a blob whose content does not have the hash in its key.
var errAltered = errors.New("its content has been changed")

// manifest describes a sealed period, with all that is needed to price it again.
type manifest struct {
	Format int       `json:"format"`
	Tenant string    `json:"tenant"`
	From   time.Time `json:"from"`
	// Previous is the key of the manifest of the period sealed before.
	Previous string `json:"previous,omitzero"`
	Tariff   tariff `json:"tariff"`
	Parts    []part `json:"parts"`
	Totals   Totals `json:"totals"`
}

type part struct {
	Key     string `json:"key"`
	Records int    `json:"records"`
	First   string `json:"first"`
	Last    string `json:"last"`
}

func (m manifest) onlyPart() string {
	if len(m.Parts) != 1 {
		return ""
	}
	return m.Parts[0].Key
}

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// blobPrefix keeps manifests out of the archives' folder, so that a query
// engine can read that folder as one table.
func blobPrefix(tenant, folder string, from time.Time) string {
	return tenant + "/" + folder + "/date=" + from.UTC().Format("2006-01-02/1504") + "-"
}

func (b Books) putBlob(ctx context.Context, prefix string, content []byte, suffix string) (string, error) {
	name := prefix + hashOf(content) + suffix
	return name, b.Store.Blobs.Put(ctx, name, bytes.NewReader(content))
}

// readBlob streams a blob to read, and then checks it against its key.
func (b Books) readBlob(ctx context.Context, name, suffix string, read func(io.Reader) error) error {
	blob, err := b.Store.Blobs.Open(ctx, name)
	if err != nil {
		return err
	}
	defer blob.Close()
	hash := sha256.New()
	source := &stickyReader{from: io.TeeReader(blob, hash)}
	readErr := read(source)
	if _, err := io.Copy(io.Discard, source); err != nil {
		return fmt.Errorf("reading the blob %s: %w", name, err)
	}
	if !strings.HasSuffix(name, "-"+hex.EncodeToString(hash.Sum(nil))+suffix) {
		return fmt.Errorf("blob %s: %w", name, errAltered)
	}
	return readErr
}

// stickyReader repeats its first error, so that a broken download is never
// taken for changed content.
type stickyReader struct {
	from io.Reader
	err  error
}

func (r *stickyReader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.from.Read(p)
	}
	return n, r.err
}

func (b Books) putManifest(ctx context.Context, m manifest) (string, error) {
	content, err := json.Marshal(m, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	return b.putBlob(ctx, blobPrefix(m.Tenant, "periods", m.From), content, manifestSuffix)
}

func (b Books) readManifest(ctx context.Context, name string) (manifest, error) {
	var m manifest
	err := b.readBlob(ctx, name, manifestSuffix, func(r io.Reader) error {
		return json.UnmarshalRead(io.LimitReader(r, maxManifest), &m)
	})
	if m.Format > store.Format && !errors.Is(err, errAltered) {
		err = fmt.Errorf("blob %s: %w", name, store.ErrNewerFormat)
	}
	return m, err
}

// readPart visits each line of an archive. A line is valid only during its
// visit, and to be trusted only once readPart has returned nil.
func (b Books) readPart(ctx context.Context, name string, visit func(line []byte) error) error {
	return b.readBlob(ctx, name, partSuffix, func(r io.Reader) error {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(unzipped)
		lines.Buffer(nil, store.MaxBody+1)
		for n := 1; lines.Scan(); n++ {
			if n > partRecords {
				return fmt.Errorf("blob %s has more than %d records", name, partRecords)
			}
			if err := visit(lines.Bytes()); err != nil {
				return err
			}
		}
		return lines.Err()
	})
}

// archiver writes a period's records, and holds one compressed part at a time.
type archiver struct {
	books  Books
	prefix string
	parts  []part

	open    part
	content bytes.Buffer
	zipped  *gzip.Writer
}

func (b Books) newArchiver(tenant string, from time.Time) *archiver {
	a := &archiver{books: b, prefix: blobPrefix(tenant, "archive", from)}
	a.zipped = gzip.NewWriter(&a.content)
	return a
}

func (a *archiver) add(ctx context.Context, record store.Record) error {
	if a.open.Records == 0 {
		a.open.First = record.ID
	}
	a.open.Records++
	a.open.Last = record.ID
	// Writes to memory do not fail.
	_, _ = a.zipped.Write(record.Body)
	_, _ = a.zipped.Write([]byte{'\n'})
	if a.open.Records == partRecords {
		return a.flush(ctx)
	}
	return nil
}

func (a *archiver) flush(ctx context.Context) (err error) {
	if a.open.Records == 0 {
		return nil
	}
	if err := a.zipped.Close(); err != nil {
		return err
	}
	prefix := fmt.Sprintf("%s%04d-", a.prefix, len(a.parts)+1)
	if a.open.Key, err = a.books.putBlob(ctx, prefix, a.content.Bytes(), partSuffix); err != nil {
		return err
	}
	a.parts, a.open = append(a.parts, a.open), part{}
	a.content.Reset()
	a.zipped.Reset(&a.content)
	return nil
}
