// Package archive keeps the records of sealed periods as blobs: gzipped parts of
// one record a line, and for each period a manifest, whose content is the
// ledger's to define.
//
// A blob's key ends in the hash of its content, so writing one twice changes
// nothing, and every read checks it: a blob that was changed fails with
// ErrAltered, and a missing one with store.ErrNotFound.
package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	partRecords    = 50_000
	partSuffix     = ".jsonl.gz"
	manifestSuffix = ".json"
	maxManifest    = 16 << 20
)

// ErrAltered reports a blob whose content does not have the hash in its key.
var ErrAltered = errors.New("its content has been changed")

// Archive is the sealed records of all tenants.
type Archive struct {
	Blobs store.Blobs
}

// PutManifest stores the manifest of the period that starts at from, and
// returns its key.
func (a Archive) PutManifest(ctx context.Context, tenant string, from time.Time, content []byte) (string, error) {
	return a.putBlob(ctx, blobPrefix(tenant, "periods", from), content, manifestSuffix)
}

// Manifest returns what PutManifest stored under key.
func (a Archive) Manifest(ctx context.Context, key string) ([]byte, error) {
	var content []byte
	err := a.readBlob(ctx, key, manifestSuffix, func(r io.Reader) (err error) {
		content, err = io.ReadAll(io.LimitReader(r, maxManifest))
		return err
	})
	if err != nil {
		return nil, err
	}
	return content, nil
}

// blobPrefix keeps manifests out of the archives' folder, so that a query
// engine can read that folder as one table.
func blobPrefix(tenant, folder string, from time.Time) string {
	return tenant + "/" + folder + "/date=" + from.UTC().Format("2006-01-02/1504") + "-"
}

func (a Archive) putBlob(ctx context.Context, prefix string, content []byte, suffix string) (string, error) {
	sum := sha256.Sum256(content)
	name := prefix + hex.EncodeToString(sum[:]) + suffix
	return name, a.Blobs.Put(ctx, name, bytes.NewReader(content))
}

// readBlob streams a blob to read, and then checks it against its key.
func (a Archive) readBlob(ctx context.Context, name, suffix string, read func(io.Reader) error) error {
	blob, err := a.Blobs.Open(ctx, name)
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
		return fmt.Errorf("blob %s: %w", name, ErrAltered)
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
