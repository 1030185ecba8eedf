// Package sqlite keeps documents, counters and records in one SQLite file.
//
// An admission is decided in memory and acknowledged once it is appended to a
// journal beside that file, so it survives the death of the process. One writer
// folds the journal into the database, many calls to a commit. A power loss may
// undo the latest admissions, but never an acknowledged document. On a full disk
// nothing is admitted that cannot be journaled, and all works again as soon as
// there is room.
//
// Of damaged files only the journal's torn last frame is passed over. Anything
// else that is found is a DamageError, which leaves them as they are for a Repair.
//
// Documents, counters and logs are cached in bounded memory, so the caller must
// see to it that only one DB has a file open.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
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
	reserve *reserve
	close   func() error

	log     *slog.Logger
	failing bool // whether the background writer's last round failed
}

// Options say how a database is run.
type Options struct {
	Now func() time.Time
	Log *slog.Logger
	// Reserve is how many bytes of the disk are held back for Reserved. Nothing
	// else is written while they cannot be.
	Reserve int64
}

// Open opens the database at path, or makes it, with no log and no reserve.
func Open(path string, now func() time.Time) (*DB, error) {
	ctx := context.Background()
	if err := Create(ctx, path); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("making the database %s: %w", path, err)
	}
	return OpenExisting(ctx, path, Options{Now: now, Log: slog.New(slog.DiscardHandler)})
}

// OpenExisting opens the database at path. One that is damaged is left as it is, with
// a DamageError, and so is one written by a later version, with store.ErrNewerFormat.
func OpenExisting(ctx context.Context, path string, opts Options) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db := &DB{now: opts.Now, log: opts.Log, reserve: newReserve(path, opts.Reserve), wake: make(chan struct{}, 1), docs: newDocCache()}
	if err := db.reserve.spend(func() error { return db.open(ctx, path) }); err != nil {
		return nil, fmt.Errorf("opening the database %s: %w", path, err)
	}
	if _, err := db.writer.conn.ExecContext(ctx, addIndexes); err != nil {
		db.log.WarnContext(ctx, "could not index the database by expiry, so deleting what has expired is slow until a later start can", "error", err)
	}
	db.upkeep()
	db.start()
	return db, nil
}

func (db *DB) open(ctx context.Context, path string) error {
	s, err := examine(ctx, path, checkedAtOpen)
	if err == nil {
		err = s.refusal()
	}
	if err != nil {
		return err
	}
	if db.writer, err = openWriter(ctx, path); err != nil {
		return err
	}
	if db.readers, err = connect(path, readerParams); err != nil {
		return errors.Join(err, db.writer.close())
	}
	if db.recent, err = openRecent(ctx, s, db.reserve, db.now); err != nil {
		return errors.Join(err, db.readers.Close(), db.writer.close())
	}
	if s.torn > 0 {
		db.log.WarnContext(ctx, "dropped the torn last frame of the journal, which held one change", "file", segmentPath(path, s.last), "bytes", s.torn)
	}
	if s.markBroken {
		db.log.WarnContext(ctx, "the journal's mark was damaged, so a journal or a database that has lost its end was not looked for", "file", markPath(path))
	}
	return nil
}

func (db *DB) start() {
	stop := make(chan struct{})
	var folder sync.WaitGroup
	folder.Go(func() { db.foldUntilStopped(stop) })
	db.close = sync.OnceValue(func() error {
		db.recent.locked(func() { db.recent.closed = true })
		close(stop)
		folder.Wait()
		err := db.foldRegardless()
		db.recent.locked(func() { err = errors.Join(err, db.recent.journal.close(err == nil)) })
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
