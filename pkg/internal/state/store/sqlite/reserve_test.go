package sqlite

import (
	"os"
	"syscall"
	"testing"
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
