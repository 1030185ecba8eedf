package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	// sweepBatch bounds the rows that one step looks at, and so the time for
	// which it holds the writer.
	sweepBatch = 500
	// idleBatches is how far each sweep goes on with its slow round.
	idleBatches = 20

	sweepDocs = `DELETE FROM docs WHERE rowid IN
		(SELECT rowid FROM docs WHERE expires > 0 AND expires <= ? LIMIT ?)`
	sweepRecords  = `DELETE FROM records WHERE rowid >= ? AND rowid < ? AND expires BETWEEN 1 AND ?`
	sweepCounters = `DELETE FROM counters
		WHERE (tenant, name) > (?, ?) AND (tenant, name) <= (?, ?) AND expires BETWEEN 1 AND ?`
	nextCounters = `SELECT tenant, name FROM counters WHERE (tenant, name) > (?, ?) ORDER BY tenant, name LIMIT ?`
)

// Sweep deletes expired rows in small batches, between which calls go on.
// It only frees room: an expired document or record is absent already.
func (db *DB) Sweep(ctx context.Context) error {
	db.sweeping.Lock()
	defer db.sweeping.Unlock()
	_ = db.fold() // On a full disk this fails, and sweeping may be the cure.
	for _, sweep := range []func(context.Context, int64) error{db.sweepRecords, db.sweepCounters, db.sweepDocs} {
		if err := sweep(ctx, db.now().Unix()); err != nil {
			return fmt.Errorf("deleting expired rows: %w", err)
		}
	}
	return nil
}

func (db *DB) remove(ctx context.Context, query string, args ...any) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	db.writer.mu.Lock()
	defer db.writer.mu.Unlock()
	removed, err := db.writer.exec(query, args...)
	if removed > 0 && query == sweepCounters {
		db.recent.locked(db.recent.known.Purge)
	}
	return removed, err
}

func (db *DB) sweepDocs(ctx context.Context, now int64) error {
	for {
		if removed, err := db.remove(ctx, sweepDocs, now, sweepBatch); err != nil || removed < sweepBatch {
			return err
		}
	}
}

func (db *DB) sweepCounters(ctx context.Context, now int64) error {
	scan := func(rows *sql.Rows) (c store.Counter, err error) {
		err = rows.Scan(&c.Tenant, &c.Name)
		return c, err
	}
	var after store.Counter
	for {
		next, err := collect(ctx, db, scan, nextCounters, after.Tenant, after.Name, sweepBatch)
		if err != nil || len(next) == 0 {
			return err
		}
		last := next[len(next)-1]
		if _, err := db.remove(ctx, sweepCounters, after.Tenant, after.Name, last.Tenant, last.Name, now); err != nil {
			return err
		}
		after = last
	}
}

// sweepRecords starts with the oldest rows, which expire first unless the
// retention was shortened. For that case it also goes slowly round them all.
func (db *DB) sweepRecords(ctx context.Context, now int64) (err error) {
	if _, err := db.sweepRecordsFrom(ctx, now, math.MinInt64, 1); err != nil {
		return err
	}
	db.sweptUpTo, err = db.sweepRecordsFrom(ctx, now, db.sweptUpTo, idleBatches)
	return err
}

// sweepRecordsFrom stops once idle batches have held nothing expired, and
// returns the row to go on from: 0 after the last.
func (db *DB) sweepRecordsFrom(ctx context.Context, now, row int64, idle int) (int64, error) {
	for idle > 0 {
		var first sql.NullInt64
		err := db.readers.QueryRowContext(ctx, `SELECT min(rowid) FROM records WHERE rowid >= ?`, row).Scan(&first)
		if err != nil || !first.Valid {
			return 0, err
		}
		row = first.Int64 + sweepBatch
		removed, err := db.remove(ctx, sweepRecords, first.Int64, row, now)
		if err != nil {
			return 0, err
		}
		if removed == 0 {
			idle--
		}
	}
	return row, nil
}
