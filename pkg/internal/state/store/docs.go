package store

import (
	"context"
	"time"
)

// Key locates a document. Documents of one partition are listed in the byte
// order of Sort. Neither part is empty, and each is at most 512 bytes of UTF-8.
type Key struct {
	Partition string
	Sort      string
}

// Rev identifies one state of a document. Backends draw it at random, so a
// document that was deleted and made again never has a revision it had before.
type Rev uint64

// Absent is the revision of a document that does not exist or has expired.
const Absent Rev = 0

// Doc is a stored document. Callers must not modify a Body that they have read
// or written: a backend may cache it.
type Doc struct {
	Key  Key
	Rev  Rev
	Body []byte
	// Expires, unless zero, is the second from which the document counts as
	// absent in every operation, by the backend's clock, whether or not it has
	// been deleted yet.
	Expires time.Time
}

// Listing selects one page of a partition.
type Listing struct {
	Partition string
	Prefix    string
	// After, unless empty, is a sort key; the page starts behind it in the
	// direction of the listing. No document needs to have that key.
	After   string
	Reverse bool
	// Limit is positive. A shorter page is the last.
	Limit int
}

// Docs stores small documents under compare-and-swap.
type Docs interface {
	// Get returns one Doc for each key, in the keys' order, with Rev Absent
	// for those that do not exist. Up to 100 keys take one round trip.
	Get(ctx context.Context, keys ...Key) ([]Doc, error)
	// Put stores doc if the stored revision is doc.Rev, and returns the new
	// revision. Otherwise it returns ErrConflict.
	Put(ctx context.Context, doc Doc) (Rev, error)
	// Delete removes the document if its revision is rev. Otherwise it
	// returns ErrConflict.
	Delete(ctx context.Context, key Key, rev Rev) error
	List(ctx context.Context, page Listing) ([]Doc, error)
}
