package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Copy writes the database at from, as it is at one moment, to a new file at to.
// It only reads, so another process may be serving from it. It refuses a path
// that exists, and leaves nothing behind when it fails. Open opens the copy.
func Copy(ctx context.Context, from, to string) error {
	// SQLite would read a relative path that starts with "file:" as a URI.
	source, sourceErr := filepath.Abs(from)
	target, targetErr := filepath.Abs(to)
	err := errors.Join(sourceErr, targetErr)
	if err == nil {
		err = vacuumInto(ctx, source, target)
	}
	if err != nil {
		return fmt.Errorf("copying the database %s: %w", from, err)
	}
	return nil
}

func vacuumInto(ctx context.Context, from, to string) error {
	pool, err := connect(from, readerParams)
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := createPrivate(to); err != nil {
		return err
	}
	if _, err := pool.ExecContext(ctx, `VACUUM INTO ?`, to); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	return nil
}
