// Package sqlite keeps documents, counters and records in one SQLite file.
//
// An admission is decided in memory and acknowledged once it is appended to a
// journal beside that file, so it survives the death of the process. One writer
// folds the journal into the database, many calls to a commit. A power loss may
// undo the latest admissions, but never an acknowledged document. On a full disk
// nothing is admitted that cannot be journaled, and all works again as soon as
// there is room.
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
	recent  *recent
	wake    chan struct{} // asks for a fold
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
	recent, err := openRecent(ctx, path)
	if err != nil {
		return nil, errors.Join(err, readers.Close(), writer.close())
	}
	db := &DB{now: now, readers: readers, writer: writer, recent: recent, wake: make(chan struct{}, 1), docs: newDocCache()}
	db.start()
	return db, nil
}

func (db *DB) start() {
	stop := make(chan struct{})
	var folder sync.WaitGroup
	folder.Go(func() { db.foldUntilStopped(stop) })
	db.close = sync.OnceValue(func() error {
		db.recent.locked(func() { db.recent.closed = true })
		close(stop)
		folder.Wait()
		err := db.fold()
		db.recent.locked(func() { db.recent.journal.rotate() })
		// The last connection to close tidies up SQLite's log, which only the writer may.
		return errors.Join(err, db.recent.lookups.Close(), db.readers.Close(), db.writer.close())
	})
}

// Close folds the journal and closes the file. Later calls fail.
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
