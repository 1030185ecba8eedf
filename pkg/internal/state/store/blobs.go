package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
)

// Blobs stores immutable content of any size. A key is a path of segments made
// of letters, digits and "._=-", joined by "/", none starting with a dot. It
// starts with the tenant's id and names the content's hash, so one key never
// stands for two contents.
type Blobs interface {
	// Put stores content under key, whole or not at all. A key that holds this
	// content is left as it is. Other content can only be damage, and is replaced.
	Put(ctx context.Context, key string, content io.ReadSeeker) error
	// Open streams a blob, or returns ErrNotFound.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns up to limit keys that start with prefix and sort behind
	// after, in byte order. A shorter page is the last.
	List(ctx context.Context, prefix, after string, limit int) ([]string, error)
	// Delete removes a blob. One that does not exist is no error.
	Delete(ctx context.Context, key string) error
}

// ErrAlteredBlob reports a blob whose content does not have the hash that names it.
var ErrAlteredBlob = errors.New("it was altered in storage")

// maxWholeBlob is far above any blob that is read whole.
const maxWholeBlob = 64 << 20

// ReadBlob returns a blob whose SHA-256 is hash, in hexadecimal. It fails with
// ErrNotFound or ErrAlteredBlob if the store answers and does not have that.
func ReadBlob(ctx context.Context, blobs Blobs, key, hash string) ([]byte, error) {
	blob, err := blobs.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	content, err := io.ReadAll(io.LimitReader(blob, maxWholeBlob))
	if err != nil {
		return nil, fmt.Errorf("reading the blob %s: %w", key, err)
	}
	if sum := sha256.Sum256(content); hex.EncodeToString(sum[:]) != hash {
		return nil, fmt.Errorf("blob %s: %w", key, ErrAlteredBlob)
	}
	return content, nil
}

// IsLost reports whether an error of ReadBlob is about the blob, and not the store.
func IsLost(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrAlteredBlob) }
