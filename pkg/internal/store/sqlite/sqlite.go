// Package sqlite keeps documents, counters and records in one SQLite file.
//
// One connection writes. It commits all waiting admissions together, and an
// admission is acknowledged only after its commit, so it survives the death of
// the process; a power loss may undo the latest admissions, but never an
// acknowledged document. When the disk is full, writes fail and nothing is
// admitted; they work again as soon as there is room.
//
// Documents and counters are cached in bounded memory, so the caller must see
// to it that only one DB has a file open.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	_ "modernc.org/sqlite" // The driver.
)

const (
	maxReaders   = 4
	readerParams = "mode=ro&_pragma=busy_timeout(10000)&_pragma=cache_size(-1024)"
	writerParams = "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)" +
		"&_pragma=cache_size(-4096)&_pragma=wal_autocheckpoint(4096)&_pragma=journal_size_limit(33554432)"
)

var errClosed = errors.New("the database is closed")

// DB is an open database. It is a store.Docs and a store.Calls.
type DB struct {
	now     func() time.Time
	readers *sql.DB
	writer  *writer
	queue   *queue
	docs    *docCache
	close   func() error

	sweeping  sync.Mutex
	sweptUpTo int64 // the row at which Sweep's slow round of the records goes on
}

// Open opens the database at path, or makes it, readable by its owner alone.
// One written by a later version is left as it is, with store.ErrNewerFormat.
func Open(path string, now func() time.Time) (*DB, error) {
	db, err := open(context.Background(), path, now)
	if err != nil {
		return nil, fmt.Errorf("opening the database %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, now func() time.Time) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of the main one.
	if err := createPrivate(path); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	fresh, err := inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	writer, err := openWriter(ctx, path, fresh)
	if err != nil {
		return nil, err
	}
	readers, err := connect(path, readerParams)
	if err != nil {
		return nil, errors.Join(err, writer.close())
	}
	db := &DB{now: now, readers: readers, writer: writer, queue: startQueue(writer), docs: newDocCache()}
	// The last connection to close folds the log into the main file, which
	// only the writer may do.
	db.close = sync.OnceValue(func() error { return errors.Join(db.queue.close(), readers.Close(), writer.close()) })
	return db, nil
}

// Close writes what is still queued and closes the file. Later calls fail.
func (db *DB) Close() error {
	defer db.docs.purge()
	return db.close()
}

func createPrivate(path string) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// connect names the file by URI, so that "?" and "%" in its path stay text.
func connect(path, params string) (*sql.DB, error) {
	uri := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: params}
	if !strings.HasPrefix(uri.Path, "/") {
		uri.Path = "/" + uri.Path
	}
	pool, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(maxReaders)
	pool.SetMaxIdleConns(maxReaders)
	return pool, nil
}

// collect reads every row of a query on one of the reading connections.
func collect[T any](ctx context.Context, db *DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.readers.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func direction(reverse bool) string {
	if reverse {
		return "DESC"
	}
	return "ASC"
}
