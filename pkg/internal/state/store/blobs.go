package store

import (
	"context"
	"io"
)

// Blobs stores immutable content of any size. A key is a path of segments made
// of letters, digits and "._=-", joined by "/", none starting with a dot. It
// starts with the tenant's id and names the content's hash, so one key never
// stands for two contents.
type Blobs interface {
	// Put stores content under key, whole or not at all. A key that exists is
	// left as it is, and that is no error.
	Put(ctx context.Context, key string, content io.ReadSeeker) error
	// Open streams a blob, or returns ErrNotFound.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns up to limit keys that start with prefix and sort behind
	// after, in byte order. A shorter page is the last.
	List(ctx context.Context, prefix, after string, limit int) ([]string, error)
	// Delete removes a blob. One that does not exist is no error.
	Delete(ctx context.Context, key string) error
}
