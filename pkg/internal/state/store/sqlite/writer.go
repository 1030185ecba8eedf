package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// writer is the one connection that writes. Whoever holds mu may use it.
// Its statements take no deadline: an interrupted commit has no known outcome.
type writer struct {
	mu    sync.Mutex
	pool  *sql.DB
	conn  *sql.Conn
	stmts map[string]*sql.Stmt
}

func openWriter(ctx context.Context, path string) (*writer, error) {
	pool, err := connect(path, writerParams)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	w := &writer{pool: pool, conn: conn, stmts: map[string]*sql.Stmt{}}
	if _, err := conn.ExecContext(ctx, addWritten); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var errs []error
	for _, stmt := range w.stmts {
		errs = append(errs, stmt.Close())
	}
	clear(w.stmts)
	return errors.Join(append(errs, w.conn.Close(), w.pool.Close())...)
}

// prepared compiles each statement once.
func (w *writer) prepared(query string) (*sql.Stmt, error) {
	if stmt, ok := w.stmts[query]; ok {
		return stmt, nil
	}
	stmt, err := w.conn.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	w.stmts[query] = stmt
	return stmt, nil
}

// exec runs a statement and returns the number of rows that it changed.
func (w *writer) exec(query string, args ...any) (int64, error) {
	stmt, err := w.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// transact commits all that do writes, or none of it, and flushes that to the disk:
// a power loss must not bring back a revoked key, or undo a fold whose segments are
// gone. The pragma acts when it is compiled, so it is not kept prepared.
func (w *writer) transact(do func() error) error {
	if _, err := w.conn.ExecContext(context.Background(), "PRAGMA synchronous = FULL"); err != nil {
		return err
	}
	// Should this fail, sweeping is slower and no less safe.
	defer func() { _, _ = w.conn.ExecContext(context.Background(), "PRAGMA synchronous = NORMAL") }()
	_, err := w.exec("BEGIN IMMEDIATE")
	if err == nil {
		err = do()
	}
	if err == nil {
		_, err = w.exec("COMMIT")
	}
	if err != nil {
		// After some errors SQLite has rolled back already, and says so.
		_, _ = w.exec("ROLLBACK")
	}
	return err
}

// thriftily runs write, and if that finds the disk full, once more in the room that
// SQLite's log holds already.
func (w *writer) thriftily(write func() error) error {
	err := write()
	if !IsFull(err) {
		return err
	}
	var busy, logged, copied int
	row := w.conn.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(PASSIVE)")
	if row.Scan(&busy, &logged, &copied) != nil || logged == 0 || copied < logged {
		return err
	}
	return write()
}
