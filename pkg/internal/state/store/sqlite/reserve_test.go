package sqlite

import (
	"log/slog"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestReserveIsSpentInPiecesAndTakenBack(t *testing.T) {
	t.Parallel()
	const size = 2 * piecesAtOnce * reservePiece
	r := newReserve(tempPath(t), size)
	ok(t, r.refill())
	needs := func(room int64) func() error {
		return func() error {
			if size-sizeOf(r.path) < room {
				return &os.PathError{Op: "write", Err: syscall.ENOSPC}
			}
			return nil
		}
	}
	if err := r.spend(func() error { return os.ErrPermission }); err == nil || sizeOf(r.path) != size {
		t.Errorf("another failure gave %v and left %d bytes", err, sizeOf(r.path))
	}
	if err := r.spend(needs(reservePiece + 1)); err != nil || sizeOf(r.path) != size-2*reservePiece {
		t.Errorf("a small write gave %v and left %d bytes", err, sizeOf(r.path))
	}
	ok(t, r.refill())
	if err := r.spend(needs(size)); !IsFull(err) || sizeOf(r.path) != size/2 {
		t.Errorf("a hopeless write gave %v and left %d bytes", err, sizeOf(r.path))
	}
}

func TestOnlyAdministratorsWriteWhileTheReserveIsShort(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	ok(t, Create(t.Context(), path))
	ok(t, os.Mkdir(reservePath(path), 0o700)) // It keeps the reserve from being made.
	db, err := OpenExisting(t.Context(), path, Options{Now: time.Now, Log: slog.New(slog.DiscardHandler), Reserve: reservePiece})
	ok(t, err)
	doc := store.Doc{Key: store.Key{Partition: "p", Sort: "a"}}
	_, admitErr := db.Admit(t.Context(), newRecord(), one("a"))
	_, putErr := db.Put(t.Context(), doc)
	if admitErr == nil || putErr == nil || db.fold() == nil {
		t.Errorf("a call gave %v, and a document %v", admitErr, putErr)
	}
	doc.Rev, err = Reserved{db}.Put(t.Context(), doc)
	ok(t, err)

	ok(t, os.Remove(reservePath(path)))
	_, admitErr = db.Admit(t.Context(), newRecord(), one("a"))
	_, putErr = db.Put(t.Context(), doc)
	if admitErr != nil || putErr != nil || sizeOf(reservePath(path)) != reservePiece {
		t.Errorf("with room, a call gave %v, and a document %v", admitErr, putErr)
	}
	ok(t, db.Close())
}
