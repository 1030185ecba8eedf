package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup writes the database as it is at one moment to a new file at path,
// while calls go on. It refuses a path that exists, and leaves nothing behind
// when it fails. Open opens the copy.
func (db *DB) Backup(ctx context.Context, path string) error {
	if err := db.backup(ctx, path); err != nil {
		return fmt.Errorf("copying the database to %s: %w", path, err)
	}
	return nil
}

func (db *DB) backup(ctx context.Context, path string) error {
	// SQLite would read a relative path that starts with "file:" as a URI.
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := db.fold(); err != nil {
		return err
	}
	if err := createPrivate(path); err != nil {
		return err
	}
	if _, err = db.readers.ExecContext(ctx, `VACUUM INTO ?`, path); err == nil {
		err = syncFile(path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func syncFile(path string) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
