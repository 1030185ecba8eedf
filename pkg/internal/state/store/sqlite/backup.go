package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// Backup writes the database at from, with its journal, as it is at one moment
// to a single new file at to, which Open opens. It only reads, so any process
// may be serving from it. It refuses damaged files and a path that exists, and
// leaves nothing behind when it fails.
func Backup(ctx context.Context, from, to string) error {
	// SQLite would read a relative path that starts with "file:" as a URI.
	source, sourceErr := filepath.Abs(from)
	target, targetErr := filepath.Abs(to)
	err := errors.Join(sourceErr, targetErr)
	if err == nil {
		err = createPrivate(target)
	}
	if err == nil {
		if err = copyInto(ctx, source, target); err != nil {
			discard(target)
		}
	}
	if err != nil {
		return fmt.Errorf("copying the database %s: %w", from, err)
	}
	return nil
}

// copyInto takes the journal first: whatever of it is gone by then is in the
// database that is copied next.
func copyInto(ctx context.Context, from, to string) error {
	files, err := readJournalFiles(from)
	if err != nil {
		return err
	}
	if _, err := files.examine(ctx, from, math.MaxInt64); err != nil {
		return err
	}
	err = readOnly(from, func(pool *sql.DB) error {
		_, err := pool.ExecContext(ctx, `VACUUM INTO ?`, to)
		return err
	})
	if err != nil {
		return err
	}
	s, err := files.examine(ctx, to, 0)
	if err == nil {
		err = s.refusal()
	}
	if err != nil {
		return err
	}
	return errors.Join(s.commit(ctx, to, s.batch()), syncFile(to))
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func discard(path string) {
	names, _ := SideFiles(path) // The first error is the one to report.
	for _, name := range append(names, filepath.Base(path)) {
		_ = os.Remove(filepath.Join(filepath.Dir(path), name))
	}
}

// SideFiles names the files that may lie beside the database at path and belong
// to it. Whoever moves a database that was not closed must move them too.
func SideFiles(path string) ([]string, error) {
	base := filepath.Base(path)
	names := []string{base + "-wal", base + "-shm", markPath(base)}
	segments, err := listSegments(path)
	for _, segment := range segments {
		names = append(names, segmentPath(base, segment))
	}
	return names, err
}
