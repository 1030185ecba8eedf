package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	driver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	reservePiece = 16 << 10
	// piecesAtOnce bounds what one write may take, which is far above a document.
	piecesAtOnce = 64
)

func reservePath(database string) string { return database + "-reserve" }

func resultCode(err error) int {
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		return failure.Code()
	}
	return sqlite3.SQLITE_OK
}

// IsFull reports whether a write failed for want of room. SQLite reports a quota
// as it does any other failure to write, so those count too.
func IsFull(err error) bool {
	const diskFullOnWindows = syscall.Errno(112)
	switch resultCode(err) {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMOPEN:
		return true
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) ||
		runtime.GOOS == "windows" && errors.Is(err, diskFullOnWindows)
}

// reserve is a file that holds room on the disk. It is given up a piece at a time,
// so that little is left over for other writers to take.
type reserve struct {
	path string
	size int64
	// short is set while the file may be smaller than size. Changing the file needs mu.
	short atomic.Bool
	mu    sync.Mutex
}

func newReserve(database string, size int64) *reserve {
	r := &reserve{path: reservePath(database), size: size}
	r.short.Store(size > 0)
	return r
}

// spend runs write, and again with more room for as long as it finds the disk full.
func (r *reserve) spend(write func() error) error {
	err := write()
	if !IsFull(err) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for range piecesAtOnce {
		left := sizeOf(r.path)
		if left == 0 {
			break
		}
		r.short.Store(true)
		if os.Truncate(r.path, max(left-reservePiece, 0)) != nil {
			break
		}
		if err = write(); !IsFull(err) {
			break
		}
	}
	return err
}

// spare runs write unless the reserve is short: room that was given up for an
// administrator, on the disk or within SQLite's files, is for nobody else.
func (r *reserve) spare(write func() error) error {
	if err := r.refill(); err != nil {
		return err
	}
	return write()
}

// refill takes back what was spent, and fails unless the reserve is then whole.
func (r *reserve) refill() error {
	if !r.short.Load() {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.grow(); err != nil {
		return fmt.Errorf("keeping %d KiB of the disk in reserve: %w", r.size>>10, err)
	}
	r.short.Store(false)
	return nil
}

func (r *reserve) grow() error {
	file, err := os.OpenFile(r.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// Zeros would hold no room on a file system that compresses. The first write is
	// small, since on a full disk every call comes here.
	for size, n := sizeOf(r.path), int64(4<<10); size < r.size && err == nil; size, n = size+n, reservePiece {
		noise := make([]byte, min(n, r.size-size))
		_, _ = rand.Read(noise) // It never fails.
		_, err = file.Write(noise)
	}
	return errors.Join(err, file.Close())
}

// Reserved is the documents of a DB, for writers that may use its reserve.
type Reserved struct{ *DB }

// Put implements store.Docs.
func (r Reserved) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	return r.put(ctx, doc, r.reserve.spend)
}

// Delete implements store.Docs.
func (r Reserved) Delete(ctx context.Context, key store.Key, rev store.Rev) error {
	return r.delete(ctx, key, rev, r.reserve.spend)
}

// Write runs write, which writes to the database's disk and can be repeated.
func (r Reserved) Write(write func() error) error { return r.reserve.spend(write) }
